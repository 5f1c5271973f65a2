#pragma once

#include <deque>
#include <exception>
#include <variant>

#include "engine/plan/planner.hpp"

namespace whilst {

/// Nodes that a worker runs as one piece: a head, and what follows it for as long as the rows need
/// not move to another worker.
struct FragmentPlan {
  const PlannedNode* head = nullptr;
  /// What follows on each of the head's streams: its own, and then its branches. Only a head with
  /// one stream is followed by nodes with state.
  std::vector<std::vector<const PlannedNode*>> tails{};

  /// The head, and then the tails.
  std::vector<const PlannedNode*> stages() const;
};

/// A node's place among the fragments.
struct Stage {
  std::size_t head;
  /// In the head's `stages`.
  std::size_t number;
  /// The node whose CTI the fragment has.
  std::size_t last;
};

/// How a plan is shared among threads. The lists are by node.
struct Fragments {
  /// It has no head, unless the node is one.
  std::vector<FragmentPlan> plans;
  /// In the graph, the stages after a head only pass the fragment's results on.
  std::vector<std::optional<Stage>> stages;
  std::size_t count = 0;
};

/// The heads are the keyed nodes that can be partitioned, and those with heavy work for each row.
/// A tail ends before a stream with several readers, or a node that needs another key. With no
/// `tails`, every stream stays visible.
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

  /// Numbered as the plan's stages.
  std::size_t size() const { return stages_.size(); }
  Operator& op(std::size_t stage) const { return *stages_[stage].op; }
  Output& out(std::size_t stage) { return stages_[stage].out; }
  Time cti() const { return stages_.back().out.cti(); }

  bool has_work() const;
  /// The last operator that has any does a piece.
  void work();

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
  std::deque<Link> stages_;
};

}  // namespace whilst
