// Looks for a key of each input that brings together all the events which any operator needs
// together. Where there is none, it tries again with some of the tables copied to every group.

#include <fmt/core.h>

#include <algorithm>
#include <whilst/query.hpp>

#include "engine/plan/explain.hpp"
#include "engine/plan/key_grouping.hpp"
#include "engine/plan/output_node.hpp"
#include "engine/text/wording.hpp"
#include "operators/join/join_node.hpp"
#include "operators/key_groups/key_tracer.hpp"
#include "operators/rules/rules.hpp"

namespace whilst {
namespace {

constexpr std::size_t kMostKeyParts = 4;
constexpr std::size_t kMostSolutions = 256;
constexpr std::size_t kMostCopiedTables = 8;

/// One try, with given inputs copied.
class GroupingSearch {
 public:
  GroupingSearch(const PlannedQuery& plan, KeyTracer& tracer, std::vector<bool> copied_inputs)
      : plan_(plan), tracer_(tracer), copied_inputs_(std::move(copied_inputs)) {
    const std::vector<NodePtr> nodes = in_order(plan.roots);
    for (; nodes_passed_ < nodes.size(); ++nodes_passed_) {
      obstacle_ = consider(*nodes[nodes_passed_]);
      if (!obstacle_.empty()) break;
    }
  }

  /// Of two tries that fail, the one that got further has the better reason.
  std::size_t nodes_passed() const { return nodes_passed_; }

  KeyGrouping result() const {
    KeyGrouping grouping{std::vector<KeyGrouping::Input>(copied_inputs_.size()), {}, obstacle_};
    for (const NodePtr& root : plan_.roots)
      grouping.copied_outputs.push_back(obstacle_.empty() && copied_.contains(root.get()));
    if (!obstacle_.empty()) return grouping;
    for (std::size_t input = 0; input < copied_inputs_.size(); ++input)
      grouping.inputs[input].is_copied = copied_inputs_[input];
    // Each solution would do alone, and more of them spread the events more evenly.
    for (const InputKeys& solution :
         std::span(solutions_).first(std::min(solutions_.size(), kMostKeyParts))) {
      for (const auto& [input, key] : solution) grouping.inputs[input].key.push_back(key);
    }
    return grouping;
  }

 private:
  bool is_copied(const NodePtr& node) const { return copied_.contains(node.get()); }

  /// Returns why the node cannot run in each group, if it cannot.
  std::string consider(const PlanNode& node) {
    const auto is_copy = [this](const NodePtr& input) { return is_copied(input); };
    const auto* input = node.as<InputNode>();
    if (input != nullptr ? copied_inputs_[plan_.input_index(input->spec().name)]
                         : std::ranges::all_of(node.inputs(), is_copy)) {
      copied_.insert(&node);
      return node.is_repeatable() ? ""
                                  : fmt::format("`{}` would differ in each group", title(node));
    }
    if (input != nullptr) return {};
    if (const auto* output = node.as<OutputNode>())
      return output->options().sorted ? fmt::format("output {} is sorted", quote(output->name()))
                                      : "";
    if (std::ranges::any_of(node.inputs(), is_copy)) {
      const auto* join = node.as<JoinNode>();
      const bool is_fine = join != nullptr &&
                           (is_copied(node.inputs()[kRight]) || &join->join_kind() == &kInnerJoin);
      return is_fine ? ""
                     : fmt::format("`{}` would repeat a table's rows in each group", title(node));
    }
    const Distribution needed = node.needs(0).distribution;
    if (needed.kind == Distribution::Kind::any) return {};
    if (needed.key.empty())
      return fmt::format("`{}` needs all its events in one place", title(node));
    narrow_down(choices_for(node));
    if (!solutions_.empty()) return {};
    return fmt::format("no key of the inputs suits both `{}` and the steps before it", title(node));
  }

  /// One for each part of the node's key that the inputs settle.
  std::vector<InputKeys> choices_for(const PlanNode& node) {
    std::vector<InputKeys> choices;
    for (std::size_t part = 0; part < node.needs(0).distribution.key.size(); ++part) {
      std::optional<InputKeys> keys = InputKeys();
      for (Port port = 0; port < node.inputs().size(); ++port) {
        const PlanNode& input = *node.inputs()[port];
        const std::size_t column = node.needs(port).distribution.key[part];
        keys = joined(std::move(keys),
                      tracer_.trace(input, column_ref(column, input.schema()[column].type)));
      }
      const auto is_of_copy = [this](const auto& key) { return copied_inputs_[key.first]; };
      if (keys && std::ranges::none_of(*keys, is_of_copy)) choices.push_back(std::move(*keys));
    }
    return choices;
  }

  void narrow_down(std::span<const InputKeys> choices) {
    std::vector<InputKeys> narrowed;
    for (const InputKeys& solution : solutions_) {
      for (const InputKeys& choice : choices) {
        std::optional<InputKeys> both = joined(solution, choice);
        if (!both || narrowed.size() == kMostSolutions) continue;
        const bool adds_nothing = both->size() == solution.size();
        narrowed.push_back(std::move(*both));
        if (adds_nothing) break;
      }
    }
    solutions_ = std::move(narrowed);
  }

  const PlannedQuery& plan_;
  KeyTracer& tracer_;
  std::vector<bool> copied_inputs_;
  /// The nodes that give the same whole stream in every group.
  std::set<const PlanNode*> copied_;
  /// The keys that suit every node so far.
  std::vector<InputKeys> solutions_{InputKeys()};
  std::size_t nodes_passed_ = 0;
  std::string obstacle_;
};

/// Which inputs to copy: none, and then more and more of the tables, but never every input.
std::vector<std::vector<bool>> copyings_of(const PlannedQuery& plan) {
  std::vector<std::vector<bool>> all{std::vector<bool>(plan.inputs.size())};
  const auto used = std::ranges::count(plan.inputs, true, &InputUse::used);
  // From the last, since a script tends to name what it looks things up in after the rest.
  for (std::size_t input = plan.inputs.size(); input-- > 0;) {
    if (!plan.inputs[input].used || !plan.specs[input]->is_table()) continue;
    if (all.size() >= std::size_t{1} << kMostCopiedTables) break;
    for (std::vector<bool> more : std::vector(all)) {
      more[input] = true;
      if (std::ranges::count(more, true) < used) all.push_back(std::move(more));
    }
  }
  std::ranges::stable_sort(all, {},
                           [](const auto& each) { return std::ranges::count(each, true); });
  return all;
}

}  // namespace

KeyGrouping detail::find_key_grouping(const Plan& plan) {
  // With its rewrites, which find the keys of some joins, but with each join on its own.
  Recipe recipe = plan.internals().recipe;
  recipe.allowed.erase(std::string(recipe.optimizer.finish_name));
  for (const std::string& rule : rules_after_key_groups()) recipe.allowed.erase(rule);
  const Plan unshared = follow(std::move(recipe));
  KeyTracer tracer(unshared.internals());

  std::optional<KeyGrouping> best;
  std::size_t furthest = 0;
  for (std::vector<bool>& copied : copyings_of(unshared.internals())) {
    const GroupingSearch search(unshared.internals(), tracer, std::move(copied));
    if (best && search.nodes_passed() <= furthest) continue;
    best = search.result();
    furthest = search.nodes_passed();
    if (best->obstacle.empty()) break;
  }
  return *best;
}

}  // namespace whilst
