#include "engine/graph/fragment.hpp"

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

/// Up to the last node that computes something.
std::vector<std::size_t> tail_of(std::span<const PlannedNode> nodes, const Readers& readers,
                                 std::size_t head, std::size_t stream) {
  const auto work_of = [&](std::size_t i) { return nodes[i].node->row_work(); };
  std::vector<std::size_t> next = readers[head];
  std::erase_if(next, [&](std::size_t i) {
    const std::optional<std::size_t> branch = nodes[i].node->branch();
    return (branch ? *branch + 1 : 0) != stream;
  });
  std::vector<std::size_t> tail;
  for (; next.size() == 1 && work_of(next[0]) != RowWork::none; next = readers[tail.back()])
    tail.push_back(next[0]);
  while (!tail.empty() && work_of(tail.back()) == RowWork::picks_columns) tail.pop_back();
  return tail;
}

}  // namespace

Fragments find_fragments(std::span<const PlannedNode> nodes, bool has_tails) {
  const Readers readers = readers_of(nodes);
  Fragments found{std::vector<FragmentPlan>(nodes.size()), std::vector<bool>(nodes.size())};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const PlanNode& node = *nodes[i].node;
    if (found.is_in_tail[i] || (why_not_partitioned(node) && node.row_work() != RowWork::heavy))
      continue;
    FragmentPlan& plan = found.plans[i];
    plan.head = &nodes[i];
    plan.tails.resize(nodes[i].gives.branches.size() + 1);
    for (std::size_t stream = 0; has_tails && stream < plan.tails.size(); ++stream) {
      for (const std::size_t next : tail_of(nodes, readers, i, stream)) {
        plan.tails[stream].push_back(nodes[next].node.get());
        found.is_in_tail[next] = true;
      }
    }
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

Fragment::Fragment(const FragmentPlan& plan, OperatorContext context)
    : out_(context.batch_size, context.is_eager) {
  context.report_faults = [this](const Batch& batch, const Faults& faults) {
    collector_.results.items.push_back({0, FragmentResults::BadRows{batch, faults}});
  };
  head_ = plan.head->node->make_operator(context);
  for (std::size_t stream = 0; stream < plan.tails.size(); ++stream) {
    Output* last = &stream_of(out_, stream);
    for (const PlanNode* node : plan.tails[stream]) {
      Link& link = tails_.emplace_back(
          Link{node->make_operator(context), Output(context.batch_size, context.is_eager)});
      std::exchange(last, &link.out)->connect(*link.op, 0, link.out);
    }
    last->connect(collector_, stream, out_);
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
