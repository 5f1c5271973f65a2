#pragma once

#include <exception>
#include <variant>

#include "engine/exec/stepped_operator.hpp"
#include "engine/graph/workers.hpp"
#include "engine/plan/plan_node.hpp"

namespace whilst {

/// What a partition gave in one go.
struct PartitionResults {
  struct BadRows {
    Batch batch;
    Faults faults;
  };
  struct Item {
    /// 0 for the operator's own stream, and from 1 on its branches.
    std::size_t stream;
    std::variant<Batch, Closes, BadRows> body;
  };

  std::vector<Item> items;
  std::size_t rows = 0;
  Time cti = kAlways;
  bool ends_step = false;
  std::size_t held_bytes = 0;
  /// What the operator threw, after it gave the items.
  std::exception_ptr error;
};

/// The operator of one partition, as a job for any thread. It picks its own events out of each
/// step, and stops while a few of its results wait to be taken.
class PartitionJob final : public Workers::Job {
 public:
  PartitionJob(const PlanNode& node, std::size_t branches, OperatorContext context);

  // Call these with the workers' lock held.
  void add(std::shared_ptr<const Step> step) { steps_.push_back(std::move(step)); }
  bool has_results() const { return !results_.empty(); }
  PartitionResults take_results();
  bool is_ready() const override;
  void run(Workers::Lock& lock) noexcept override;

  // Call these only while all results have been taken.
  void save(SavedState& state) const { operator_->save_held(state); }
  /// Returns the bytes that it then holds.
  std::size_t restore(const SavedState& all, Time reached);
  PartitionResults resume();

 private:
  /// Takes what the operator sends.
  struct Collector final : Operator {
    void on_batch(Port stream, const Batch& batch, Output& out) override;
    void on_closes(Port stream, const Closes& closes, Output& out) override;
    void on_cti(Port /*stream*/, Time /*cti*/, Output& /*out*/) override {}

    PartitionResults results;
  };

  Step own_share(const Step& step) const;
  void work_on(const Step& step);

  Partition partition_;
  std::size_t batch_size_;
  std::vector<std::vector<std::size_t>> keys_;  // By port.
  Collector collector_;
  Output out_;
  std::unique_ptr<SteppedOperator> operator_;

  // Under the lock.
  std::deque<std::shared_ptr<const Step>> steps_;
  std::deque<PartitionResults> results_;
  bool is_taken_ = false;
};

}  // namespace whilst
