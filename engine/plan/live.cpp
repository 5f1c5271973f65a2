#include <fmt/core.h>

#include <algorithm>

#include "engine/plan/reloadable.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Specs = std::vector<std::shared_ptr<const InputSpec>>;

/// Each of the specs, or the one of its name that a node has. Of an input's readings, one whose
/// CTIs move speaks for it.
Specs specs_in(const Roots& roots, Specs specs) {
  for (const NodePtr& node : in_order(roots)) {
    const auto* input = node->as<InputNode>();
    if (input == nullptr) continue;
    const auto gives_way = [&](const auto& spec) {
      return spec->name == input->spec().name && !(spec->is_live && input->spec().lacks_ctis());
    };
    std::ranges::replace_if(specs, gives_way, input->shared_spec());
  }
  return specs;
}

[[noreturn]] void refuse_unstated(const InputSpec& input) {
  throw QueryError(fmt::format(
      "input {} is live and the query waits for its time to pass, so it must say how that "
      "happens:\n"
      "  delay = 5s, idle = 30s          by its events' own times, and by the clock when quiet\n"
      "  time = arrival()                by stamping each record on receipt\n"
      "  advance = 'clock', delay = 5s   by the clock, for events that are at most so old\n"
      "  advance = 'manual'              by the CTIs that its sender sends",
      quote(input.name)));
}

Warning stall_warning(const InputSpec& input) {
  const char* remedy = input.options.time == TimeKind::ticks
                           ? "have its sender send CTIs when it has no events"
                           : "`idle = 30s` would let the clock take over after that long";
  return {Warning::Kind::may_stall, fmt::format("a join waits for as long as input {} is quiet; {}",
                                                quote(input.name), remedy)};
}

void check_inputs(PlannedQuery& query) {
  const std::vector<bool> joined = feeding(query.nodes, [](const PlanNode& node) {
    return node.inputs().size() > 1 && node.waits_for_ctis();
  });
  const std::vector<bool> waited = feeding(query.nodes, &PlanNode::waits_for_ctis);
  const std::vector<bool> sorted = feeding(query.nodes, &PlanNode::waits_for_the_end);
  for (std::size_t i = 0; i < query.nodes.size(); ++i) {
    const auto* node = query.nodes[i].node->as<InputNode>();
    if (node == nullptr || !node->spec().is_live || node->spec().is_table()) continue;
    const InputSpec& input = node->spec();
    if (sorted[i]) {
      throw QueryError(
          fmt::format("ORDER BY and LIMIT answer when their inputs end, and input {} is live; the "
                      "output option "
                      "`sorted` orders results by time",
                      quote(input.name)));
    }
    if (input.lacks_ctis() && waited[i]) refuse_unstated(input);
    const Warning stall = stall_warning(input);
    if (joined[i] && !input.follows_clock() && std::ranges::count(query.warnings, stall) == 0)
      query.warnings.push_back(stall);
  }
}

}  // namespace

Plan Plan::live() const {
  if (query_->is_live) return *this;
  Recipe recipe = query_->recipe;
  if (!recipe.is_as_saved) {
    recipe.allow_readings(true);
    if (recipe.time_kind == TimeKind::calendar) recipe.allowed.emplace(kBridgingRestarts);
  }
  const Plan plan = recipe.allowed == query_->recipe.allowed ? *this : follow(recipe);
  const PlannedQuery& query = plan.internals();
  recipe = query.recipe;
  const Roots roots = recipe.allowed.contains(kPlanningApart)
                          ? plan_apart(recipe)
                          : make_live(query.roots, query.time_kind);
  PlannedQuery live = lay_out(specs_in(roots, query.specs), roots, query.time_kind);
  live.is_live = true;
  live.recipe = std::move(recipe);
  live.identities = identities_of(live.nodes);
  check_inputs(live);
  return Plan(std::make_shared<PlannedQuery>(std::move(live)));
}

}  // namespace whilst
