#include <fmt/core.h>

#include <whilst/query.hpp>

#include "engine/plan/output_node.hpp"
#include "engine/plan/planner.hpp"
#include "engine/text/wording.hpp"
#include "operators/rules/rules.hpp"

namespace whilst {

Stream<> Query::input(std::string name, Schema schema, InputOptions options) {
  for (const auto& input : inputs_) {
    if (same_name(input->name, name)) {
      throw QueryError(fmt::format("there is already an input {}", quote(name)));
    }
  }
  const ColumnSet all(schema.size(), true);
  inputs_.push_back(InputSpec::checked({std::move(name), std::move(schema), std::move(options)}));
  return Stream<>(detail::UntypedStream(std::make_shared<InputNode>(inputs_.back(), members(all))));
}

void Query::add_output(Output output) {
  std::vector<NodePtr> streams = {output.stream.untyped().node()};
  for (const Output& other : outputs_) {
    if (same_name(other.name, output.name)) {
      throw QueryError(fmt::format("there is already an output {}", quote(output.name)));
    }
    streams.push_back(other.stream.untyped().node());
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

Plan Query::plan(PlanOptions options) const {
  if (outputs_.empty()) throw QueryError("the query has no output");
  Roots roots;
  for (const Output& output : outputs_) {
    roots.push_back(std::make_shared<OutputNode>(output.stream.untyped().node(),
                                                 output.stream.schema(), output.name,
                                                 output.options, output.subscriber));
  }
  return make_plan(inputs_, std::move(roots),
                   options.optimize ? optimizer_rules() : std::span<const Rule>());
}

}  // namespace whilst
