#pragma once

#include <deque>
#include <vector>

#include "engine/exec/operator.hpp"
#include "engine/state/sort_buffer.hpp"

namespace whilst {

/// Everything that happens on an operator's inputs between two CTIs.
struct Step {
  struct Input {
    /// The events that start before `until`, in order of start.
    std::vector<Batch> batches;
    /// The ends at or before `until` that are known. Some may be of events in `batches`, so apply
    /// them after those. An event that is open after that does not end before `until`.
    Closes closes;
  };

  std::size_t events() const;

  Time until = kAlways;
  std::vector<Input> inputs;
};

/// The base of operators with state. It lines up inputs that are in order of start, cuts them into
/// steps of bounded size, and sends each step's CTI when the step is done.
class SteppedOperator : public Operator {
 public:
  SteppedOperator(std::size_t ports, std::size_t batch_size)
      : queues_(ports), batch_size_(batch_size) {}

  void on_batch(Port port, const Batch& batch, Output& out) final;
  void on_closes(Port port, const Closes& closes, Output& out) final;
  void on_cti(Port port, Time cti, Output& out) final;
  bool has_work() const final { return in_step_ || reached_ < least_cti_; }
  void work(Output& out) final;
  void save(SavedState& state) const final;
  void restore(const SavedState& state) final;

  std::size_t state_bytes() const final;
  std::size_t queued_bytes(Port port) const final { return queues_[port].bytes; }
  std::size_t backlog() const final;

 protected:
  std::size_t batch_size() const { return batch_size_; }

  virtual void begin_step(const Step& step, Output& out) = 0;
  /// Sends about one batch of results. Returns whether the step is done.
  virtual bool continue_step(Time until, Output& out) = 0;
  /// The output's CTI once the step up to `until` is done. An operator whose later results can
  /// start before `until` holds it back. See `PlanNode::has_cti_by_key`.
  virtual Time cti_after(Time until) { return until; }
  virtual std::size_t held_bytes() const = 0;
  /// What it holds between two steps. The last one was up to `reached()`.
  virtual void save_held(SavedState& state) const = 0;
  virtual void restore_held(const SavedState& state) = 0;
  /// Whether its data has turned out to be of a kind on which it is slow. See `make_switching`.
  virtual bool is_overwhelmed() const { return false; }
  Time reached() const { return reached_; }

 private:
  friend class PartitionJob;
  friend class Switching;

  struct Queue {
    std::deque<Batch> batches;
    std::size_t rows = 0;
    std::size_t bytes = 0;
    SortBuffer closes;  // Each is filed under the last tick of its event.
    Time cti = kAlways;
  };

  void start_step(const Step& step, Output& out);
  void go_on(Output& out);
  Time limit_step(const Queue& queue, Time until) const;
  static Step::Input take(Queue& queue, Time until);

  std::vector<Queue> queues_;
  std::size_t batch_size_;
  Time least_cti_ = kAlways;
  Time reached_ = kAlways;
  bool in_step_ = false;
};

}  // namespace whilst
