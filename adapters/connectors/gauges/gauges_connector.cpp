// `format = 'prometheus'` on an output: its live rows, as gauges under /metrics.

#include <fmt/core.h>

#include <cmath>
#include <mutex>

#include "adapters/formats/prometheus/sample.hpp"
#include "adapters/job/alerts.hpp"
#include "adapters/live/edge_record.hpp"
#include "adapters/live/streaming_sink.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace serve {
namespace {

bool is_measure(Type type) {
  return type == Type::integer || type == Type::real || type == Type::duration || is_decimal(type);
}

/// A length of time has been written in seconds.
std::string gauge_value(const EdgeRecord::Member& member) {
  const double value = parse_real(member.text()).value_or(NAN);
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return std::isnan(value) ? "NaN" : fmt::format("{}", value);
}

class GaugeSink : public StreamingSink {
 public:
  GaugeSink(sql::Declaration declared, const SinkContext& context)
      : StreamingSink(context.format, context.format.make_encoder()) {
    const RecordLayout& layout = context.format.layout();
    if (layout.shape != Shape::edge || layout.time_kind == TimeKind::timeless)
      name().at.fail("gauges need rows with times, and the shape 'edge'");
    if (name().text.starts_with("whilst_"))
      name().at.fail("the names that begin with `whilst_` are those of the server's own metrics");
    const auto key =
        columns_in(declared.settings, "key", layout.columns).value_or(std::vector<std::size_t>());
    for (std::size_t i = 0; i < layout.columns.size(); ++i) {
      const Field& column = layout.columns[i];
      if (is_measure(column.type) && std::ranges::count(key, i) == 0) measures_.insert(column.name);
    }
  }

  bool needs_open_events() const override { return true; }

  void connect(Context& context) override {
    StreamingSink::connect(context);
    if (!context.has_http)
      name().at.fail("its gauges are served under /metrics, so give --http PORT");
  }

  bool can_become(Endpoint& /*next*/) override { return true; }

  void become(Endpoint& next) override {
    StreamingSink::become(next);
    measures_ = dynamic_cast<GaugeSink&>(next).measures_;
  }

  void tick() override {
    if (std::exchange(has_asked_, true)) return;
    context().runtime->open_events(name().text, [this](const EventBatch& open) {
      is_following_ = true;
      hand_over(make_chunk(opening_text(open)));
    });
  }

  std::vector<std::string> gauge_names() const override {
    std::vector<std::string> names;
    for (const std::string& column : measures_) names.push_back(metric_of(column));
    return names.empty() ? std::vector{metric_of("value")} : names;
  }

  /// Of rows with the same labels, the one that began last counts.
  std::string gauges() const override {
    std::map<std::string, std::map<std::string, std::string>> families;
    std::map<std::string, std::size_t> counts;
    for (const auto& [values, row] : rows_in_order()) {
      const EdgeRecord record(values);
      if (measures_.empty()) {
        const std::string series = series_of(prometheus::as_name(name().text), record);
        families[prometheus::as_name(name().text)][series] =
            std::to_string(counts[series] += row.copies);
      }
      for (const EdgeRecord::Member& column : record.columns) {
        if (!measures_.contains(column.name) || column.is_null()) continue;
        const std::string metric = metric_of(column.name);
        families[metric][series_of(metric, record)] = gauge_value(column);
      }
    }
    std::string text;
    for (const auto& [metric, samples] : families) {
      text += fmt::format("# HELP {0} The live rows of an output.\n# TYPE {0} gauge\n", metric);
      for (const auto& [series, value] : samples) text += fmt::format("{} {}\n", series, value);
    }
    return text;
  }

 private:
  struct LiveRow {
    std::uint64_t number = 0;
    std::size_t copies = 0;
  };

  std::string metric_of(const std::string& column) const {
    return prometheus::as_name(name().text + (column == "value" ? "" : '_' + column));
  }

  bool is_wanted() const override { return is_following_; }

  void hand_over(Chunk text) override {
    const std::scoped_lock lock(mutex_);
    for_each_line(*text, [&](std::string_view line) {
      const EdgeRecord record(line);
      if (!record.is_event) return;
      LiveRow& row = rows_[record.values];
      if (!record.is_end) {
        row = {++last_number_, row.copies + 1};
      } else if (row.copies-- <= 1) {
        rows_.erase(record.values);
      }
    });
  }

  std::vector<std::pair<std::string, LiveRow>> rows_in_order() const {
    std::unique_lock lock(mutex_);
    std::vector<std::pair<std::string, LiveRow>> rows(rows_.begin(), rows_.end());
    lock.unlock();
    std::ranges::sort(rows, {}, [](const auto& row) { return row.second.number; });
    return rows;
  }

  std::string series_of(const std::string& metric, const EdgeRecord& record) const {
    std::map<std::string, std::string> pairs;
    for (const EdgeRecord::Member& column : record.columns) {
      if (!measures_.contains(column.name)) column.add_labels(pairs);
    }
    std::vector<prometheus::Label> labels;
    for (const auto& [label, value] : pairs) {
      if (label != "__name__") labels.push_back({label, value});
    }
    std::string series;
    prometheus::append_series(series, metric, labels);
    return series;
  }

  // For the network's thread.
  std::set<std::string> measures_;
  bool has_asked_ = false;
  // For the query's.
  bool is_following_ = false;
  std::uint64_t last_number_ = 0;

  mutable std::mutex mutex_;
  /// By their values.
  std::unordered_map<std::string, LiveRow> rows_;
};

}  // namespace
}  // namespace serve

Connector gauges_connector() {
  const auto claims = [](sql::Declaration& declared) {
    return !declared.place &&
           same_name(declared.settings.text("format").value_or(""), "prometheus");
  };
  return {.name = "gauges",
          .claims = claims,
          .make_sink = make_endpoint<serve::GaugeSink, SinkContext>,
          .is_placeless = true};
}

}  // namespace whilst
