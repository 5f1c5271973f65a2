#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace whilst {

/// What a source or a sink says of itself, for /status, /metrics and the health signal.
struct Report {
  struct Metric {
    /// Without `whilst_`. One that ends in `_total` is a counter, and any other a gauge.
    std::string name{};
    std::string_view help{};
    /// Beside that of the input or the output.
    std::vector<std::pair<std::string_view, std::string>> labels{};
  };

  struct Figure {
    /// A JSON pointer, below the input or output. Counts with the same one are added up.
    std::string path;
    /// An empty text is null.
    std::variant<std::uint64_t, std::string> value;
    /// None for a text.
    Metric metric{};
  };

  /// A way in which results are being held, or have been lost.
  struct Trouble {
    /// One of a few fixed words.
    std::string_view kind;
    std::string reason;
    /// If it counts losses, it is trouble only for a while after that count has changed.
    std::optional<std::uint64_t> losses{};
  };

  std::vector<Figure> figures;
  std::vector<Trouble> troubles;

  void count(std::string path, std::uint64_t value, Metric metric) {
    for (Figure& known : figures) {
      if (known.path != path) continue;
      std::get<std::uint64_t>(known.value) += value;
      return;
    }
    figures.push_back({std::move(path), value, std::move(metric)});
  }
  void text(std::string path, std::string value) {
    figures.push_back({std::move(path), std::move(value)});
  }
};

inline void report_replaced_bytes(std::uint64_t count, Report& report) {
  report.count("/replaced_bytes", count,
               {"input_replaced_bytes_total", "Bytes that were not UTF-8, and became U+FFFD."});
}

}  // namespace whilst
