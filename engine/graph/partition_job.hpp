#pragma once

#include "engine/exec/stepped_operator.hpp"
#include "engine/graph/fragment.hpp"
#include "engine/graph/workers.hpp"

namespace whilst {

/// A partition's part of a step.
struct Share {
  std::shared_ptr<const Step> step;
  /// Its rows in each batch, counting through the ports. Empty if it has them all.
  std::vector<Buffer<RowIndex>> rows;
};

/// What a partition gave in one go.
struct PartitionResults {
  FragmentResults given;
  Time cti = kAlways;
  bool ends_step = false;
  /// By stage.
  std::vector<std::size_t> held_bytes{};
  /// The most that they have held, which may have been before a sweep.
  std::size_t peak_bytes = 0;
};

/// The fragment of one partition, as a job for any thread. It stops while a few of its results
/// wait to be taken.
class PartitionJob final : public Workers::Job {
 public:
  PartitionJob(const FragmentPlan& plan, const OperatorContext& context);

  // Call these with the workers' lock held.
  void add(Share share) { shares_.push_back(std::move(share)); }
  bool has_results() const { return !results_.empty(); }
  PartitionResults take_results();
  bool is_ready() const override;
  void run(Workers::Lock& lock) noexcept override;

  // Call these only while all results have been taken.
  void save(std::size_t stage, SavedState& state) const;
  Time reached() const { return operator_.reached(); }
  /// It takes its own share, and returns the bytes that the stage then holds.
  std::size_t restore(std::size_t stage, const SavedState& all, Time reached);
  FragmentResults resume();
  void note_downtime(Time stop, Time restart) {
    for (std::size_t stage = 0; stage < fragment_.size(); ++stage)
      fragment_.op(stage).on_downtime(stop, restart);
  }

 private:
  void work_on(const Share& share);
  std::size_t held_bytes(std::size_t stage) const;

  Partition partition_;
  Fragment fragment_;
  SteppedOperator& operator_;
  std::size_t peak_bytes_ = 0;

  // Under the lock.
  std::deque<Share> shares_;
  std::deque<PartitionResults> results_;
  bool is_taken_ = false;
};

/// Hashes each step's keys once, and tells every partition which rows are its own. It is a job
/// too, so it works on later steps while they do earlier ones.
class Exchange final : public Workers::Job {
 public:
  /// The partitions must outlive it.
  Exchange(const PlanNode& node, std::deque<PartitionJob>& partitions);

  // Call these with the workers' lock held.
  void add(const Step& step) { steps_.push_back(std::make_shared<const Step>(step)); }
  bool is_ready() const override { return !is_taken_ && !steps_.empty(); }
  void run(Workers::Lock& lock) noexcept override;
  /// What it has thrown, if anything. It then stops.
  std::exception_ptr error() const { return error_; }

 private:
  std::vector<Share> divide(const std::shared_ptr<const Step>& step) const;

  std::vector<std::vector<std::size_t>> keys_;  // By port.
  std::deque<PartitionJob>& partitions_;

  // Under the lock.
  std::deque<std::shared_ptr<const Step>> steps_;
  std::exception_ptr error_;
  bool is_taken_ = false;
};

}  // namespace whilst
