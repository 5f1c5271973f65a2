#include "engine/plan/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "engine/plan/readings.hpp"
#include "engine/plan/reorder.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr const char* kTidyingUp = "share and prune between rules";

std::string name_of_separating(const InputSpec& input) {
  return "separate the readings of " + input.name;
}

std::set<std::string> inputs_separated_by(
    const std::set<std::string>& rewrites,
    std::span<const std::shared_ptr<const InputSpec>> inputs) {
  std::set<std::string> names;
  for (const auto& input : inputs) {
    if (rewrites.contains(name_of_separating(*input))) names.insert(input->name);
  }
  return names;
}

Roots with_separate_readings(Recipe& recipe) {
  std::set<std::string> names = inputs_separated_by(recipe.allowed, recipe.inputs);
  Roots roots = separate_readings(recipe.outputs, names);
  for (const auto& input : recipe.inputs) {
    if (names.contains(input->name)) recipe.applied.insert(name_of_separating(*input));
  }
  return roots;
}

/// Lists the nodes, with the reorders that they need.
class Layout {
 public:
  std::vector<PlannedNode> lay_out(const Roots& roots) && {
    for (const NodePtr& node : in_order(roots)) {
      std::vector<std::size_t> inputs;
      for (Port port = 0; port < node->inputs().size(); ++port) {
        const std::size_t input = positions_.at(node->inputs()[port].get());
        const Needs needs = node->needs(port);
        inputs.push_back(needs.order == Order::by_start ? ordered(input, needs.ties) : input);
      }
      positions_[node.get()] = add(node, std::move(inputs));
    }
    return std::move(nodes_);
  }

 private:
  std::size_t add(NodePtr node, std::vector<std::size_t> inputs) {
    Properties gives = node->gives(properties_of(nodes_, inputs));
    nodes_.push_back({std::move(node), std::move(inputs), std::move(gives)});
    return nodes_.size() - 1;
  }

  std::size_t ordered(std::size_t input, const std::vector<std::size_t>& ties) {
    if (nodes_[input].gives.order == Order::by_start && ties.empty()) return input;
    const auto [reorder, is_new] = reorders_.try_emplace({input, ties});
    if (is_new) reorder->second = add(make_reorder(nodes_[input].node, ties), {input});
    return reorder->second;
  }

  std::vector<PlannedNode> nodes_;
  std::unordered_map<const PlanNode*, std::size_t> positions_;
  std::map<std::pair<std::size_t, std::vector<std::size_t>>, std::size_t> reorders_;
};

std::vector<InputUse> input_uses(std::span<const std::shared_ptr<const InputSpec>> specs,
                                 std::span<const PlannedNode> nodes) {
  std::vector<InputUse> uses;
  for (const auto& spec : specs) {
    uses.push_back({spec->name, spec->schema, std::vector<bool>(spec->schema.size())});
  }
  const std::vector<bool> waited = feeding(nodes, &PlanNode::waits_for_ctis);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto* input = nodes[i].node->as<InputNode>();
    if (input == nullptr || input->spec().name == kObservedInput) continue;
    // In a live plan each reading has its own copy.
    const auto spec = std::ranges::find_if(specs, [&](const auto& each) {
      const bool is_copy = each->is_live || input->spec().is_live;
      return is_copy ? each->name == input->spec().name : each.get() == &input->spec();
    });
    if (spec == specs.end()) {
      throw QueryError(fmt::format("input {} belongs to another query", quote(input->spec().name)));
    }
    InputUse& use = uses[static_cast<std::size_t>(spec - specs.begin())];
    use.used = true;
    use.needs_ctis |= waited[i];
    ++use.readings;
    for (const std::size_t column : input->columns()) {
      if (column != input->spec().number_column()) use.reads[column] = true;
    }
  }
  return uses;
}

std::vector<Warning> warnings_of(std::span<const PlannedNode> nodes) {
  std::vector<Warning> warnings;
  for (const PlannedNode& planned : nodes) {
    const std::optional<Warning> warning =
        planned.node->warning(properties_of(nodes, planned.inputs));
    if (warning && std::ranges::count(warnings, *warning) == 0) warnings.push_back(*warning);
  }
  return warnings;
}

}  // namespace

std::vector<Properties> properties_of(std::span<const PlannedNode> nodes,
                                      std::span<const std::size_t> positions) {
  std::vector<Properties> given;
  for (const std::size_t position : positions) given.push_back(nodes[position].gives);
  return given;
}

std::vector<Identity> identities_of(std::span<const PlannedNode> nodes) {
  Identities identities;
  std::vector<Identity> all;
  for (const PlannedNode& planned : nodes) all.push_back(identities.of(*planned.node));
  return all;
}

std::vector<bool> feeding(std::span<const PlannedNode> nodes,
                          const std::function<bool(const PlanNode&)>& test) {
  std::vector<bool> found(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    found[i] = found[i] || test(*nodes[i].node);
    if (!found[i]) continue;
    for (const std::size_t input : nodes[i].inputs) found[input] = true;
  }
  return found;
}

std::size_t PlannedQuery::input_index(std::string_view name) const {
  std::vector<std::string> names;
  for (const InputUse& input : inputs) {
    if (same_name(input.name, name)) return names.size();
    names.push_back(input.name);
  }
  throw QueryError(fmt::format("no input {}{}", quote(name), suggest(name, names, "there is")));
}

PlannedQuery lay_out(std::span<const std::shared_ptr<const InputSpec>> specs, Roots roots,
                     TimeKind time_kind) {
  PlannedQuery query;
  query.nodes = Layout().lay_out(roots);
  query.inputs = input_uses(specs, query.nodes);
  query.warnings = warnings_of(query.nodes);
  query.time_kind = time_kind;
  query.specs.assign(specs.begin(), specs.end());
  query.roots = std::move(roots);
  return query;
}

void Recipe::choose_edition(Edition chosen) {
  edition = chosen;
  outputs = prune_columns(share_equal_nodes(in_edition(written, edition)), true);
  // An output may be a table that is made from events.
  time_kind = common_time_kind(in_order(outputs));
}

void Recipe::allow_readings(bool is_live) {
  for (const auto& input : inputs) {
    const bool skips_by_default = is_live && !input->options.never_stalls;
    if (input->options.on_error ? input->options.on_error == OnError::skip : skips_by_default)
      allowed.insert(name_of_separating(*input));
  }
}

std::set<std::string> Recipe::inputs_read_apart() const {
  return inputs_separated_by(applied, inputs);
}

Plan follow(Recipe recipe) {
  const Optimizer& optimizer = recipe.optimizer;
  recipe.applied.clear();
  Roots roots = with_separate_readings(recipe);
  if (recipe.allowed.contains(kBridgingRestarts)) {
    const Roots before = std::exchange(roots, optimizer.bridge_restarts(roots));
    if (roots != before) recipe.applied.emplace(kBridgingRestarts);
  }
  if (recipe.allowed.contains(kTidyingUp)) {
    std::vector<Rule> rules;
    std::ranges::copy_if(optimizer.rules, std::back_inserter(rules), [&](const Rule& rule) {
      return recipe.allowed.contains(std::string(rule.name));
    });
    // Pruning can leave a projection with nothing to do, hence the second round.
    roots = prune_columns(apply_rules(roots, rules, recipe.applied), false);
    roots = apply_rules(roots, rules, recipe.applied);
    recipe.applied.emplace(kTidyingUp);
  }
  if (recipe.allowed.contains(std::string(optimizer.finish_name))) {
    const Roots before = std::exchange(roots, optimizer.finish(roots));
    if (roots != before) recipe.applied.emplace(optimizer.finish_name);
  }
  const auto query =
      std::make_shared<PlannedQuery>(lay_out(recipe.inputs, roots, recipe.time_kind));
  query->recipe = std::move(recipe);
  return Plan(query);
}

Plan make_plan(std::span<const std::shared_ptr<const InputSpec>> inputs, const Roots& outputs,
               const Optimizer& optimizer, bool optimize) {
  Recipe recipe{{inputs.begin(), inputs.end()}, outputs, optimizer};
  recipe.choose_edition(Edition::present);
  if (optimize) {
    recipe.allowed = {kTidyingUp, std::string(optimizer.finish_name)};
    for (const Rule& rule : optimizer.rules) recipe.allowed.emplace(rule.name);
  }
  recipe.allow_readings(false);
  return follow(std::move(recipe));
}

const std::vector<InputUse>& Plan::inputs() const { return query_->inputs; }

const std::vector<Warning>& Plan::warnings() const { return query_->warnings; }

TimeKind Plan::time_kind() const { return query_->time_kind; }

}  // namespace whilst
