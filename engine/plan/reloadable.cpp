#include "engine/plan/reloadable.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "engine/plan/input_node.hpp"
#include "engine/plan/output_node.hpp"

namespace whilst {
namespace {

/// Among the rewrites, this is followed by a number, a space and the name of an output.
constexpr std::string_view kGeneration = "generation ";

const std::string& name_of(const NodePtr& output) { return output->as<OutputNode>()->name(); }

std::uint64_t generation_of(const std::string& output, const Generations& generations) {
  return generations.contains(output) ? generations.at(output) : 0;
}

/// The outputs that are planned together, since they share code that must run once for a row.
std::vector<std::vector<std::size_t>> groups_of(const Roots& outputs) {
  std::vector<std::size_t> leaders(outputs.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  std::map<NodePtr, std::size_t> first_readers;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (const NodePtr& node : in_order({outputs[i]})) {
      if (node->is_repeatable() && !node->runs_user_code()) continue;
      const std::size_t other = first_readers.try_emplace(node, i).first->second;
      std::ranges::replace(leaders, std::size_t{leaders[i]}, std::size_t{leaders[other]});
    }
  }
  std::vector<std::vector<std::size_t>> groups(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) groups[leaders[i]].push_back(i);
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

Roots plan_alone(Recipe& recipe, Roots written) {
  Recipe part{recipe.inputs, std::move(written), recipe.optimizer};
  part.allowed = recipe.allowed;
  part.choose_edition(recipe.edition);
  part.time_kind = recipe.time_kind;
  const Plan plan = follow(std::move(part));
  recipe.applied.merge(std::set(plan.internals().recipe.applied));
  return make_live(plan.internals().roots, recipe.time_kind);
}

Roots with_shared_inputs(const Roots& roots) {
  std::map<std::string, NodePtr> inputs;
  return transform(roots, [&](const NodePtr& node, const PlanNode& /*original*/) {
    if (node->as<InputNode>() == nullptr) return node;
    return inputs.try_emplace(node->meaning(), node).first->second;
  });
}

/// For each node, the names of the outputs that it feeds.
std::vector<std::set<std::string>> outputs_fed_by(std::span<const PlannedNode> nodes) {
  std::vector<std::set<std::string>> readers(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (nodes[i].node->as<OutputNode>() != nullptr) readers[i] = {name_of(nodes[i].node)};
    for (const std::size_t input : nodes[i].inputs)
      readers[input].insert(readers[i].begin(), readers[i].end());
  }
  return readers;
}

}  // namespace

Generations generations_of(const std::set<std::string>& rewrites) {
  Generations generations;
  for (const std::string& name : rewrites) {
    if (!name.starts_with(kGeneration)) continue;
    const std::size_t space = name.find(' ', kGeneration.size());
    generations[name.substr(space + 1)] = std::stoull(name.substr(kGeneration.size()));
  }
  return generations;
}

Plan reloadable(const Plan& plan, const Generations& generations) {
  Recipe recipe = plan.internals().recipe;
  std::erase_if(recipe.allowed,
                [](const std::string& name) { return name.starts_with(kGeneration); });
  recipe.allowed.emplace(kPlanningApart);
  for (const Rule& rule : recipe.optimizer.rules) {
    if (rule.moves_state) recipe.allowed.erase(std::string(rule.name));
  }
  for (const NodePtr& output : recipe.written) {
    if (const std::uint64_t generation = generation_of(name_of(output), generations))
      recipe.allowed.insert(fmt::format("{}{} {}", kGeneration, generation, name_of(output)));
  }
  return follow(std::move(recipe)).live();
}

Roots plan_apart(Recipe& recipe) {
  const Generations generations = generations_of(recipe.allowed);
  std::map<std::uint64_t, Roots> by_generation;
  for (const std::vector<std::size_t>& group : groups_of(recipe.outputs)) {
    Roots written;
    for (const std::size_t output : group) written.push_back(recipe.written[output]);
    Roots& roots = by_generation[generation_of(name_of(written[0]), generations)];
    std::ranges::copy(plan_alone(recipe, written), std::back_inserter(roots));
  }
  std::map<std::string, NodePtr> planned;
  for (const auto& [generation, roots] : by_generation) {
    for (const NodePtr& root : share_equal_nodes(with_shared_inputs(roots)))
      planned[name_of(root)] = root;
  }
  for (const std::string& name : recipe.allowed) {
    if (name == kPlanningApart || name.starts_with(kGeneration)) recipe.applied.insert(name);
  }
  Roots roots;
  for (const NodePtr& output : recipe.written) roots.push_back(planned.at(name_of(output)));
  return roots;
}

Plan part_of(const PlannedQuery& plan, Roots roots) {
  PlannedQuery part = lay_out(plan.specs, std::move(roots), plan.time_kind);
  part.is_live = true;
  part.recipe = plan.recipe;
  part.identities = identities_of(part.nodes);
  return Plan(std::make_shared<PlannedQuery>(std::move(part)));
}

std::vector<std::optional<std::size_t>> match_nodes(
    const PlannedQuery& old, const PlannedQuery& plan,
    const std::function<bool(std::size_t)>& is_lost) {
  struct Side {
    const PlannedQuery& query;
    Generations generations = generations_of(query.recipe.allowed);
    std::vector<std::set<std::string>> readers = outputs_fed_by(query.nodes);

    std::string key(std::size_t i, const std::vector<std::size_t>& inputs) const {
      return fmt::format("{} {} {} {} {}", query.nodes[i].node->kind(), query.identities[i].events,
                         query.identities[i].columns, inputs,
                         generation_of(*readers[i].begin(), generations));
    }
  };
  const Side before{old};
  const Side after{plan};
  std::map<std::string, std::vector<std::size_t>> candidates;
  for (std::size_t i = 0; i < old.nodes.size(); ++i) {
    if (!is_lost(i)) candidates[before.key(i, old.nodes[i].inputs)].push_back(i);
  }
  std::vector<std::optional<std::size_t>> matches(plan.nodes.size());
  std::vector<bool> is_taken(old.nodes.size());
  for (std::size_t i = 0; i < matches.size(); ++i) {
    std::vector<std::size_t> inputs;
    for (const std::size_t input : plan.nodes[i].inputs)
      inputs.push_back(matches[input].value_or(SIZE_MAX));
    const auto alike = candidates.find(after.key(i, inputs));
    if (alike == candidates.end()) continue;
    // Nodes that are alike and not shared, such as calls of user code, keep to their outputs and
    // their order.
    const std::size_t best = std::ranges::max(alike->second, {}, [&](std::size_t candidate) {
      const auto is_common = [&](const std::string& reader) {
        return before.readers[candidate].contains(reader);
      };
      return std::pair(std::ranges::count_if(after.readers[i], is_common), !is_taken[candidate]);
    });
    matches[i] = best;
    is_taken[best] = true;
  }
  return matches;
}

bool is_same_query(const PlannedQuery& one, const PlannedQuery& other) {
  const auto outputs_of = [](const PlannedQuery& plan) {
    // There `observed()` does not depend on which inputs are declared.
    const Roots live = make_live(plan.recipe.outputs, plan.time_kind);
    Identities identities;
    std::set<std::string> outputs;
    for (const NodePtr& root : live) {
      if (root->as<OutputNode>() == nullptr) continue;
      const Identity& identity = identities.of(*root);
      outputs.insert(fmt::format("{} {}", identity.events, identity.columns));
    }
    return outputs;
  };
  return outputs_of(one) == outputs_of(other);
}

}  // namespace whilst
