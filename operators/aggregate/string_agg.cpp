#include <set>

#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {
namespace {

/// Its arguments are a text, the separator that goes before it, and the key that orders it.
struct JoinedStrings {
  struct Part {
    std::string key;
    std::string text;
    std::string separator;

    auto operator<=>(const Part&) const = default;
    auto fields() { return std::tie(key, text, separator); }
  };
  struct Cell {
    std::multiset<Part> parts;
    std::size_t text_bytes = 0;

    auto fields() { return std::tie(parts, text_bytes); }
  };

  explicit JoinedStrings(const AccumulatorOptions& /*options*/) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    Part part{std::string(arguments[2].string(row)), std::string(arguments[0].string(row)),
              std::string(arguments[1].string(row))};
    const std::size_t bytes = part.text.size() + part.separator.size();
    if (weight > 0) {
      cell.text_bytes += bytes;
      cell.parts.insert(cell.parts.end(), std::move(part));
    } else {
      cell.text_bytes -= bytes;
      cell.parts.erase(cell.parts.find(part));
    }
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    if (cell.parts.empty()) {
      results.add_null();
    } else if (cell.text_bytes <= Column::kMaxStringBytes) {
      std::string text;
      for (const Part& part : cell.parts)
        text.append(&part == &*cell.parts.begin() ? "" : part.separator).append(part.text);
      results.add_string(text);
    }
  }

  static std::size_t bytes(const Cell& cell) {
    return cell.parts.size() * (sizeof(Part) + 2 * kBytesPerNode) + cell.text_bytes;
  }

  static constexpr const char* kFailure = "the result of `string_agg` is past the limit of 256 MiB";
};

}  // namespace

AggregateFunction string_agg_aggregate() {
  return {.signature = {"string_agg", "string_agg(value [, separator])", 3},
          .check = [](const Arguments& /*arguments*/) { return Type::string; },
          .make = make_accumulator<JoinedStrings>,
          .overflows = true};
}

}  // namespace whilst
