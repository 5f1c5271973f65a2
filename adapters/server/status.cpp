#include "adapters/server/status.hpp"

#include <nlohmann/json.hpp>
#include <ranges>
#include <whilst/version.hpp>

#include "adapters/formats/reject_line.hpp"
#include "engine/text/times.hpp"

namespace whilst::serve {
namespace {

using Tree = nlohmann::ordered_json;

Tree text_or_null(const std::string& text) { return text.empty() ? Tree() : Tree(text); }

void add_figures(const Report& report, Tree& tree) {
  for (const Report::Figure& figure : report.figures) {
    const auto* text = std::get_if<std::string>(&figure.value);
    // By hand, since a pointer would take a key such as "200" for an index.
    Tree* place = &tree;
    for (const auto key : std::views::split(std::string_view(figure.path).substr(1), '/'))
      place = &(*place)[std::string(key.begin(), key.end())];
    *place = text != nullptr ? text_or_null(*text) : Tree(std::get<std::uint64_t>(figure.value));
  }
}

Tree time_of(Time time, const Status& status) {
  if (time == kAlways) return {};
  if (time == kForever) return "forever";
  return status.time_kind == TimeKind::calendar ? Tree(describe_time(time, TimeKind::calendar))
                                                : Tree(time);
}

Tree progress_of(Time cti, const Status& status) {
  const Tree time = time_of(cti == kForever ? kAlways : cti, status);
  const std::optional<double> lag = status.lag_seconds(cti);
  return {{"cti", time}, {"lag_seconds", lag ? Tree(*lag) : Tree()}, {"ended", cti == kForever}};
}

Tree inputs_of(const Status& status) {
  Tree inputs = Tree::object();
  for (const InputStats& input : status.stats.inputs) {
    inputs[input.name] = progress_of(input.cti, status);
    inputs[input.name].update({{"events", input.events},
                               {"late", input.late},
                               {"adjusted", input.adjusted},
                               {"bad", input.bad},
                               {"empty", input.empty},
                               {"state_bytes", input.state_bytes},
                               {"queued_bytes", input.queued_bytes},
                               {"idle", input.is_idle},
                               {"paused", input.is_paused}});
    add_figures(status.inputs.at(input.name), inputs[input.name]);
  }
  return inputs;
}

Tree outputs_of(const Status& status) {
  Tree outputs = Tree::object();
  for (const OutputStats& output : status.stats.outputs) {
    outputs[output.name] = progress_of(output.cti, status);
    outputs[output.name].update({{"events", output.events},
                                 {"open", output.open},
                                 {"state_bytes", output.state_bytes},
                                 {"waiting_for", output.waiting_for},
                                 {"stalled", status.stalled.contains(output.name)},
                                 {"suspended", !output.suspended.empty()},
                                 {"warming_until", time_of(output.warming_until, status)},
                                 {"history_from", time_of(output.history_from, status)}});
    add_figures(status.outputs.at(output.name), outputs[output.name]);
  }
  return outputs;
}

Tree problems_of(const Status& status) {
  Tree problems = Tree::array();
  for (const auto& [output, kind, reason] : status.problems)
    problems.push_back({{"output", text_or_null(output)}, {"kind", kind}, {"reason", reason}});
  return problems;
}

Tree rejects_of(const Status& status) {
  Tree rejects = Tree::array();
  for (const auto& [time, reject] : status.rejects) {
    rejects.push_back(Tree::parse(reject_line(reject)));
    rejects.back()["time"] = describe_time(to_time(time), TimeKind::calendar);
  }
  return rejects;
}

}  // namespace

std::optional<double> Status::lag_seconds(Time cti) const {
  if (time_kind != TimeKind::calendar || cti == kAlways || cti == kForever) return std::nullopt;
  constexpr Time kMillisecond = kSecond / 1000;
  const Time milliseconds = to_time(now) / kMillisecond - cti / kMillisecond;
  return static_cast<double>(milliseconds) / 1000;
}

std::string status_json(const Status& status) {
  Tree tree = {{"version", WHILST_VERSION},
               {"time", describe_time(to_time(status.now), TimeKind::calendar)},
               {"uptime_seconds", std::chrono::floor<std::chrono::seconds>(status.uptime).count()},
               {"healthy", status.problems.empty()},
               {"problems", problems_of(status)},
               {"state_bytes", status.stats.state_bytes},
               {"bad_rows", status.stats.bad_rows},
               {"inputs", inputs_of(status)},
               {"outputs", outputs_of(status)},
               {"rejects", rejects_of(status)}};
  if (status.state) {
    tree["checkpoints"] = {
        {"count", status.state->checkpoints},
        {"latest", describe_time(to_time(status.state->checkpoint_time), TimeKind::calendar)},
        {"bytes", status.state->checkpoint_bytes}};
  }
  add_figures(status.own, tree);
  return tree.dump(2, ' ', false, Tree::error_handler_t::replace) + '\n';
}

}  // namespace whilst::serve
