#pragma once

#include <deque>
#include <exception>
#include <variant>

#include "engine/plan/planner.hpp"

namespace whilst {

/// Nodes that a worker runs as one piece: a head, and the filters and projections after it.
struct FragmentPlan {
  const PlannedNode* head = nullptr;
  /// What follows on each of the head's streams: its own, and then its branches.
  std::vector<std::vector<const PlanNode*>> tails{};
};

/// How a plan is shared among threads. Both are by node.
struct Fragments {
  /// It has no head, unless the node is one.
  std::vector<FragmentPlan> plans;
  /// Whether a fragment does its work, so that in the graph it only passes results on.
  std::vector<bool> is_in_tail;
};

/// The heads are the keyed nodes that can be partitioned, and those with heavy work for each row.
/// A tail ends before a stream with several readers. With no `tails`, every stream stays visible.
Fragments find_fragments(std::span<const PlannedNode> nodes, bool has_tails);

/// What a fragment has given, on its way to the graph's thread.
struct FragmentResults {
  struct BadRows {
    Batch batch;
    Faults faults;
  };
  struct Item {
    /// 0 for the head's own stream, and from 1 on its branches.
    std::size_t stream;
    std::variant<Batch, Closes, BadRows> body;
  };

  std::vector<Item> items;
  /// What an operator threw, after the items were given.
  std::exception_ptr error;
};

Output& stream_of(Output& out, std::size_t stream);

/// One worker's operators for a FragmentPlan.
class Fragment {
 public:
  Fragment(const FragmentPlan& plan, OperatorContext context);
  Fragment(const Fragment&) = delete;
  Fragment& operator=(const Fragment&) = delete;
  ~Fragment() = default;

  Operator& head() const { return *head_; }
  /// The head's.
  Output& out() { return out_; }

  /// Gives what the operators send or throw during `work`.
  FragmentResults run(const std::function<void()>& work) noexcept;

 private:
  struct Collector final : Operator {
    void on_batch(Port stream, const Batch& batch, Output& out) override;
    void on_closes(Port stream, const Closes& closes, Output& out) override;
    void on_cti(Port /*stream*/, Time /*cti*/, Output& /*out*/) override {}

    FragmentResults results;
  };
  struct Link {
    std::unique_ptr<Operator> op;
    Output out;
  };

  Collector collector_;
  Output out_;
  std::unique_ptr<Operator> head_;
  std::deque<Link> tails_;
};

}  // namespace whilst
