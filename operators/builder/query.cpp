#include <fmt/core.h>

#include <whilst/query.hpp>

#include "engine/plan/output_node.hpp"
#include "engine/plan/planner.hpp"
#include "engine/plan/view_node.hpp"
#include "engine/text/wording.hpp"
#include "operators/lifetime/observed.hpp"
#include "operators/rows/stream_state.hpp"
#include "operators/rules/rules.hpp"

namespace whilst {

namespace {

NodePtr node_of(const std::shared_ptr<const InputSpec>& input) {
  return std::make_shared<InputNode>(input, detail::positions_from(0, input->number_column() + 1));
}

}  // namespace

Stream<> Query::input(std::string name, Schema schema, InputOptions options) {
  for (const auto& input : inputs_) {
    if (same_name(input->name, name)) {
      throw QueryError(fmt::format("there is already an input {}", quote(name)));
    }
  }
  if (has_observed_)
    throw QueryError("observed() covers all the inputs, so it must come after the last of them");
  inputs_.push_back(InputSpec::checked({std::move(name), std::move(schema), std::move(options)}));
  return Stream<>(detail::UntypedStream(detail::StreamState(node_of(inputs_.back()), {}, true)));
}

Stream<> Query::observed() {
  std::vector<NodePtr> timed;
  for (const auto& input : inputs_) {
    if (!input->is_table()) timed.push_back(node_of(input));
  }
  if (timed.empty())
    throw QueryError("observed() spans the times of the inputs, but no input has any");
  has_observed_ = true;
  return Stream<>(detail::UntypedStream(detail::StreamState(make_observed(std::move(timed)))));
}

void Query::add_output(Output output) {
  const detail::StreamState& state = output.stream.untyped().state();
  if (!state.groups.empty())
    throw QueryError("a group cannot be an output; return it from group_apply's function");
  if (output.stream.untyped().is_ordered()) output.options.sorted = false;
  std::vector<NodePtr> streams = {state.node};
  for (const Output& other : outputs_) {
    if (same_name(other.name, output.name)) {
      throw QueryError(fmt::format("there is already an output {}", quote(output.name)));
    }
    streams.push_back(other.stream.untyped().state().node);
  }
  common_time_kind(streams);
  outputs_.push_back(std::move(output));
}

Query::Output& Query::unsubscribed_output(std::string_view name) {
  std::vector<std::string> names;
  for (Output& output : outputs_) {
    names.push_back(output.name);
    if (!same_name(output.name, name)) continue;
    if (!output.subscriber.on_events && !output.subscriber.on_cti) return output;
    throw QueryError(fmt::format("output {} already has a subscriber", quote(name)));
  }
  throw QueryError(fmt::format("no output {}{}", quote(name), suggest(name, names, "there is")));
}

Plan Query::plan(PlanOptions options) const { return detail::plan_with_views(*this, options, {}); }

Plan detail::plan_of_stream(const Query& query, const Stream<>& stream) {
  Query alone = query;
  alone.outputs_.clear();
  alone.output("stream", stream, {Shape::edge});
  return alone.plan();
}

Plan detail::plan_with_views(const Query& query, PlanOptions options,
                             const std::vector<std::pair<std::string, Stream<>>>& views) {
  if (query.outputs_.empty()) throw QueryError("the query has no output");
  Roots roots;
  for (const Query::Output& output : query.outputs_) {
    roots.push_back(std::make_shared<OutputNode>(output.stream.untyped().state().unnumbered().node,
                                                 output.stream.schema(), output.name,
                                                 output.options, output.subscriber));
  }
  const std::vector<NodePtr> used = in_order(roots);
  for (const auto& [name, stream] : views) {
    const StreamState& state = stream.untyped().state();
    if (std::ranges::find(used, state.node) == used.end()) continue;
    roots.push_back(std::make_shared<ViewNode>(state.node, name, state.schema,
                                               positions_from(0, state.schema.size())));
  }
  return make_plan(query.inputs_, roots, optimizer(), options.optimize);
}

}  // namespace whilst
