#include "adapters/server/views.hpp"

#include <fmt/ranges.h>

#include "adapters/formats/json/json_encoders.hpp"
#include "adapters/live/streaming_sink.hpp"
#include "engine/data/order.hpp"
#include "engine/plan/output_node.hpp"
#include "engine/runtime/between_steps.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

constexpr std::int64_t kUsualRowsOfView = 10'000;

Stream<> with_columns(const Stream<>& stream, const std::vector<std::size_t>& columns) {
  return stream.select([&](const Row& row) {
    Row picked;
    for (const std::size_t column : columns)
      picked.add(stream.schema()[column].name, row.at(column));
    return picked;
  });
}

}  // namespace

/// False if a reload has changed the inputs since the question came.
bool Views::with_graph(const std::function<void(const Graph&)>& action) const {
  bool has_run = false;
  detail::between_steps(runtime_, [&](const QueryRun& run) {
    has_run = std::ranges::equal(run.graph().plan().inputs, job_.plan().inputs(), {},
                                 &InputUse::name, &InputUse::name);
    if (has_run) action(run.graph());
  });
  return has_run;
}

Plan Views::plan_of(const Stream<>& stream) const {
  return reloadable(detail::plan_of_stream(job_.query(), stream));
}

/// Those that its subscribers know to be open.
std::optional<Views::Rows> Views::of_output(const std::string& name) const {
  std::optional<Rows> rows;
  with_graph([&](const Graph& graph) {
    Stats stats;
    graph.update(stats);
    const auto own = std::ranges::find(stats.outputs, name, &OutputStats::name);
    if (own == stats.outputs.end()) return;
    const auto number = static_cast<std::size_t>(own - stats.outputs.begin());
    const PlanNode& output = *graph.plan().roots[number];
    const EventBatch open = graph.sink(number).open_events();
    rows = {output.schema(),
            output.time_kind(),
            {{open.starts, open.ends, {}, {}, open.columns}, {}, own->cti}};
  });
  return rows;
}

std::optional<Views::Rows> Views::from_state(const Stream<>& stream) const {
  const Plan plan = plan_of(stream);
  std::optional<Rows> rows;
  with_graph([&](const Graph& graph) {
    if (graph.can_peek(plan.internals()))
      rows = {stream.schema(), stream.time_kind(), graph.peek(plan.internals())};
  });
  return rows;
}

std::optional<Views::Rows> Views::from_recording(const Stream<>& stream) const {
  const Plan plan = plan_of(stream);
  record::Lifetimes longest;
  Time reached = kForever;
  const bool has_run = with_graph([&](const Graph& graph) {
    store_ticks_();
    longest = record::longest_lifetimes(graph);
    for (std::size_t i = 0; i < plan.inputs().size(); ++i) {
      const Time cti = graph.input(i).live()->cti();
      if (plan.inputs()[i].used && cti != kAlways) reached = std::min(reached, cti);
    }
  });
  if (!has_run) return std::nullopt;
  recorder_->writer().sync();
  const record::Recording recording(recorder_->folder());
  const record::History history = recording.history_before(recording.segments().size());
  const Time from =
      reached == kForever ? kAlways : looks_back_to(plan.internals().roots[0], reached - 1);
  // The rows of a window are those of the last one that has ended.
  const Time earlier = from == kAlways ? from : looks_back_to(plan.internals().roots[0], from - 1);
  const record::FillRange range =
      record::range_from(earlier, plan.internals(), longest, recording, history);
  const auto is_missing = [&](const InputUse& input) {
    return input.used && !range.arrivals_from.contains(input.name);
  };
  if (std::ranges::any_of(plan.inputs(), is_missing)) return std::nullopt;
  record::Backfill fill(job_, plan, range, recording, filling_);
  fill.read(recording, history, UINT64_MAX);
  const LiveStream live = fill.graph().peek(plan.internals());
  const WarmUp& warm_up = fill.graph().vertex(plan.internals().nodes.size() - 1).warm_up;
  if (warm_up.history_from != kAlways || warm_up.until() > live.cti) return std::nullopt;
  return Rows{stream.schema(), stream.time_kind(), live};
}

/// With only the columns that the running query computes.
std::optional<Views::Rows> Views::in_part(const Stream<>& stream) const {
  std::vector<Plan> plans;
  for (std::size_t i = 0; i < stream.schema().size(); ++i)
    plans.push_back(plan_of(with_columns(stream, {i})));
  std::vector<std::size_t> known;
  std::vector<std::string> missing;
  with_graph([&](const Graph& graph) {
    for (std::size_t i = 0; i < plans.size(); ++i)
      graph.can_peek(plans[i].internals()) ? known.push_back(i)
                                           : missing.push_back(stream.schema()[i].name);
  });
  std::optional<Rows> rows = known.empty() ? std::nullopt : from_state(with_columns(stream, known));
  if (rows) rows->missing = std::move(missing);
  return rows;
}

std::optional<Views::Rows> Views::of_stream(const Stream<>& stream) const {
  std::optional<Rows> rows = from_state(stream);
  if (!rows && recorder_ != nullptr) rows = from_recording(stream);
  return rows ? rows : in_part(stream);
}

std::string Views::json_of(const std::string& name, const Rows& rows, std::size_t limit) {
  const Batch all = sort_fully(rows.stream.events);
  const Batch shown = all.slice(0, std::min(all.size(), limit));
  Buffer<char> lines;
  if (!shown.empty())
    make_jsonl_encoder({rows.columns, rows.time_kind})
        ->write({shown.starts, shown.ends, shown.columns}, lines);
  std::vector<std::string_view> records;
  for_each_line({lines.data(), lines.size()},
                [&](std::string_view line) { records.push_back(line); });
  std::string cti = "null";
  if (rows.stream.cti != kAlways && rows.stream.cti != kForever &&
      rows.time_kind != TimeKind::timeless) {
    cti = describe_time(rows.stream.cti, rows.time_kind);
    if (rows.time_kind == TimeKind::calendar) cti = json_string(cti);
  }
  std::vector<std::string> missing;
  for (const std::string& column : rows.missing) missing.push_back(json_string(column));
  return fmt::format(
      "{{\"name\":{},\"cti\":{},\"count\":{},\"missing_columns\":[{}],\"rows\":[\n{}\n]}}\n",
      json_string(name), cti, all.size(), fmt::join(missing, ","), fmt::join(records, ",\n"));
}

Reply Views::answer(const std::string& name, const Parameters& parameters) const {
  const std::optional<std::int64_t> limit =
      parameters.contains("limit") ? parse_integer(parameters.at("limit")) : kUsualRowsOfView;
  if (limit.value_or(-1) < 0 || parameters.size() > parameters.count("limit"))
    return error_reply(400, "the only parameter is `limit`, a number of rows");
  std::vector<std::string> names;
  const auto reply = [&](const std::optional<Rows>& rows) {
    if (rows) return Reply{200, json_of(names.back(), *rows, static_cast<std::size_t>(*limit))};
    return error_reply(
        409, fmt::format("no output computes {} as it stands, so its rows are not kept; give it "
                         "an output of its own, or --record for long enough",
                         quote(names.back())));
  };
  for (const Query::Output& output : job_.query().outputs()) {
    if (!same_name(names.emplace_back(output.name), name)) continue;
    const bool has_edges = output.options.shape == Shape::edge && !output.options.sorted;
    return reply(has_edges ? of_output(output.name) : of_stream(output.stream));
  }
  for (const auto& [view, stream] : job_.named_streams()) {
    if (same_name(names.emplace_back(view), name)) return reply(of_stream(stream));
  }
  return error_reply(
      404, fmt::format("no view or output {}{}", quote(name), suggest(name, names, "there is")));
}

}  // namespace whilst::serve
