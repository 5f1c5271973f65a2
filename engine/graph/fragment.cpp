#include "engine/graph/fragment.hpp"

#include <ranges>

#include "engine/plan/reorder.hpp"
#include "engine/plan/view_node.hpp"

namespace whilst {
namespace {

using Readers = std::vector<std::vector<std::size_t>>;

Readers readers_of(std::span<const PlannedNode> nodes) {
  Readers readers(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    // A view only names its stream.
    if (nodes[i].node->as<ViewNode>() != nullptr) continue;
    for (const std::size_t input : nodes[i].inputs) readers[input].push_back(i);
  }
  return readers;
}

/// Whether a partition that has all the rows of some keys can do the node's work on them.
bool has_same_key(std::span<const PlannedNode> nodes, const PlannedNode& planned) {
  return planned.inputs.size() == 1 && !why_not_partitioned(*planned.node) &&
         planned.node->needs(0).distribution == nodes[planned.inputs[0]].gives.distribution;
}

/// Up to the last node that computes something.
std::vector<std::size_t> tail_of(std::span<const PlannedNode> nodes, const Readers& readers,
                                 std::size_t head, std::size_t stream) {
  const bool is_keyed = !why_not_partitioned(*nodes[head].node);
  // Partitions' states can be saved as one only if they have come equally far.
  bool are_in_step =
      is_keyed && nodes[head].gives.branches.empty() && !nodes[head].node->has_cti_by_key();
  const auto can_follow = [&](const PlannedNode& next) {
    if (const RowWork work = next.node->row_work(); work != RowWork::none)
      return is_keyed || work != RowWork::sets_ends;
    return are_in_step && (is_reorder(*next.node) || has_same_key(nodes, next));
  };
  std::vector<std::size_t> next = readers[head];
  std::erase_if(next, [&](std::size_t i) {
    const std::optional<std::size_t> branch = nodes[i].node->branch();
    return (branch ? *branch + 1 : 0) != stream;
  });
  std::vector<std::size_t> tail;
  for (; next.size() == 1 && can_follow(nodes[next[0]]); next = readers[tail.back()]) {
    tail.push_back(next[0]);
    are_in_step &= !nodes[next[0]].node->has_cti_by_key();
  }
  const auto is_idle = [](const PlanNode& node) {
    return is_reorder(node) || node.row_work() == RowWork::picks_columns;
  };
  while (!tail.empty() && is_idle(*nodes[tail.back()].node)) tail.pop_back();
  return tail;
}

}  // namespace

std::vector<const PlannedNode*> FragmentPlan::stages() const {
  std::vector all = {head};
  for (const auto& tail : tails) all.insert(all.end(), tail.begin(), tail.end());
  return all;
}

Fragments find_fragments(std::span<const PlannedNode> nodes, bool has_tails) {
  const Readers readers = readers_of(nodes);
  Fragments found{std::vector<FragmentPlan>(nodes.size()),
                  std::vector<std::optional<Stage>>(nodes.size())};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const PlanNode& node = *nodes[i].node;
    if (found.stages[i] || (why_not_partitioned(node) && node.row_work() != RowWork::heavy))
      continue;
    FragmentPlan& plan = found.plans[i];
    plan.head = &nodes[i];
    ++found.count;
    plan.tails.resize(nodes[i].gives.branches.size() + 1);
    std::vector stages = {i};
    for (std::size_t stream = 0; has_tails && stream < plan.tails.size(); ++stream) {
      for (const std::size_t next : tail_of(nodes, readers, i, stream)) {
        plan.tails[stream].push_back(&nodes[next]);
        stages.push_back(next);
      }
    }
    for (std::size_t number = 0; number < stages.size(); ++number)
      found.stages[stages[number]] = {i, number,
                                      plan.tails.size() > 1 ? stages[number] : stages.back()};
  }
  return found;
}

Output& stream_of(Output& out, std::size_t stream) {
  return stream == 0 ? out : out.branch(stream - 1);
}

void Fragment::Collector::on_batch(Port stream, const Batch& batch, Output& /*out*/) {
  results.items.push_back({stream, batch});
}

void Fragment::Collector::on_closes(Port stream, const Closes& closes, Output& /*out*/) {
  results.items.push_back({stream, closes});
}

Fragment::Fragment(const FragmentPlan& plan, OperatorContext context) {
  context.report_faults = [this](const Batch& batch, const Faults& faults) {
    collector_.results.items.push_back({0, FragmentResults::BadRows{batch, faults}});
  };
  const auto add = [&](const PlannedNode& planned) -> Link& {
    Link& link = stages_.emplace_back(
        Link{planned.node->make_operator(context), Output(context.batch_size, context.is_eager)});
    context.inputs = {planned.gives};
    return link;
  };
  Output& first = add(*plan.head).out;
  for (std::size_t stream = 0; stream < plan.tails.size(); ++stream) {
    Output* last = &stream_of(first, stream);
    for (const PlannedNode* planned : plan.tails[stream]) {
      Link& link = add(*planned);
      std::exchange(last, &link.out)->connect(*link.op, 0, link.out);
    }
    last->connect(collector_, stream, first);
  }
}

bool Fragment::has_work() const {
  return std::ranges::any_of(stages_, [](const Link& link) { return link.op->has_work(); });
}

void Fragment::work() {
  for (Link& link : std::views::reverse(stages_)) {
    if (!link.op->has_work()) continue;
    link.op->work(link.out);
    return;
  }
}

FragmentResults Fragment::run(const std::function<void()>& work) noexcept {
  try {
    work();
  } catch (...) {
    collector_.results.error = std::current_exception();
  }
  return std::exchange(collector_.results, {});
}

}  // namespace whilst
