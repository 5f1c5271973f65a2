#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <whilst/version.hpp>

#include "adapters/server/status.hpp"

namespace whilst::serve {
namespace {

using Labels = std::vector<std::pair<std::string_view, std::string>>;

std::string escaped(std::string_view value) {
  std::string text;
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text;
}

/// The format wants the samples of each metric together, in whatever order they are added.
class Metrics {
 public:
  /// A name that ends in `_total` is a counter's, and any other a gauge's.
  template <class Number>
  void add(const std::string& name, std::string_view help, const Labels& labels, Number value) {
    std::string& text = families_[name];
    if (text.empty()) {
      text = fmt::format("# HELP whilst_{0} {1}\n# TYPE whilst_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    }
    std::vector<std::string> pairs;
    for (const auto& [label, of] : labels)
      pairs.push_back(fmt::format("{}=\"{}\"", label, escaped(of)));
    const std::string braces = pairs.empty() ? "" : fmt::format("{{{}}}", fmt::join(pairs, ","));
    text += fmt::format("whilst_{}{} {}\n", name, braces, +value);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

Labels with(Labels labels, std::string_view label, std::string_view value) {
  labels.emplace_back(label, value);
  return labels;
}

void add_input(Metrics& metrics, const InputStats& input, const Status& status) {
  const Labels own = {{"input", input.name}};
  metrics.add("input_events_total", "Events admitted.", own, input.events);
  for (const auto& [kind, count] : {std::pair("late", input.late),
                                    {"adjusted", input.adjusted},
                                    {"bad", input.bad},
                                    {"empty", input.empty}}) {
    metrics.add("input_rejects_total", "Records left out, or moved for being late.",
                with(own, "kind", kind), count);
  }
  metrics.add("input_queued_bytes", "Received, and not yet taken in.", own, input.queued_bytes);
  metrics.add("input_state_bytes", "Held to pair edges.", own, input.state_bytes);
  metrics.add("input_idle", "Whether the CTI follows the clock for want of events.", own,
              input.is_idle);
  metrics.add("input_paused", "Whether it is too far ahead of another input to be read.", own,
              input.is_paused);
  if (const auto lag = status.lag_seconds(input.cti))
    metrics.add("input_lag_seconds", "How far the CTI is behind the clock.", own, *lag);
}

void add_output(Metrics& metrics, const OutputStats& output, const Status& status) {
  const Labels own = {{"output", output.name}};
  metrics.add("output_events_total", "Events given.", own, output.events);
  metrics.add("output_open", "Results that have started, and not ended.", own, output.open);
  metrics.add("output_state_bytes", "Held by the operators that feed it.", own, output.state_bytes);
  metrics.add("output_warming", "Whether some part of it has seen too little since a reload.", own,
              output.warming_until != kAlways);
  metrics.add("output_stalled",
              "Whether results are held up, by an input that is not moving or a blocked write.",
              own, status.stalled.contains(output.name));
  for (const InputStats& input : status.stats.inputs) {
    metrics.add("output_waiting", "Whether it gives no more until that input's CTI moves.",
                with(own, "input", input.name), std::ranges::count(output.waiting_for, input.name));
  }
  if (const auto lag = status.lag_seconds(output.cti))
    metrics.add("output_lag_seconds", "How far the CTI is behind the clock.", own, *lag);
}

void add_report(Metrics& metrics, const Labels& own, const Report& report) {
  for (const auto& [path, value, metric] : report.figures) {
    if (metric.name.empty()) continue;
    Labels labels = own;
    labels.insert(labels.end(), metric.labels.begin(), metric.labels.end());
    metrics.add(metric.name, metric.help, labels, std::get<std::uint64_t>(value));
  }
}

}  // namespace

std::string metrics_text(const Status& status) {
  Metrics metrics;
  metrics.add("build_info", "The version, as a label.", {{"version", WHILST_VERSION}}, 1);
  metrics.add("uptime_seconds", "Since the server started.", {},
              std::chrono::duration<double>(status.uptime).count());
  metrics.add("healthy", "0 while results are held, and for five minutes after some are lost.", {},
              status.problems.empty());
  // Several inputs may have the same kind, and a series must not repeat.
  std::set<std::pair<std::string, std::string>> problems;
  for (const Problem& problem : status.problems) problems.emplace(problem.output, problem.kind);
  for (const auto& [output, kind] : problems)
    metrics.add("problem", "Why it is not healthy.", {{"output", output}, {"kind", kind}}, 1);
  metrics.add("state_bytes", "Held by all the operators.", {}, status.stats.state_bytes);
  metrics.add("bad_rows_total", "Rows that an expression failed on, past the inputs.", {},
              status.stats.bad_rows);
  for (const InputStats& input : status.stats.inputs) add_input(metrics, input, status);
  for (const OutputStats& output : status.stats.outputs) add_output(metrics, output, status);
  for (const auto& [name, report] : status.inputs) add_report(metrics, {{"input", name}}, report);
  for (const auto& [name, report] : status.outputs) add_report(metrics, {{"output", name}}, report);
  add_report(metrics, {}, status.own);
  if (status.state) {
    metrics.add("checkpoints_total", "Checkpoints written.", {}, status.state->checkpoints);
    metrics.add("checkpoint_bytes", "The size of the latest.", {}, status.state->checkpoint_bytes);
  }
  return metrics.text();
}

}  // namespace whilst::serve
