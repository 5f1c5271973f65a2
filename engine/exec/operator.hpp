#pragma once

#include <vector>

#include "engine/state/saved_state.hpp"

namespace whilst {

/// Which of an operator's inputs.
using Port = std::size_t;

class Output;

/// One node of a running graph. A single thread drives it, and never re-enters it.
///
/// An operator without state answers inside the `on_` calls. One with state only takes note there,
/// and does its work in `work`, a bounded piece at a time.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  /// The defaults pass everything on. Neither a batch nor closes are ever empty.
  virtual void on_batch(Port port, const Batch& batch, Output& out);
  virtual void on_closes(Port port, const Closes& closes, Output& out);
  /// Each port's CTIs strictly increase. At kForever, whatever is still open lasts forever.
  virtual void on_cti(Port port, Time cti, Output& out);

  virtual bool has_work() const { return false; }
  virtual void work(Output& /*out*/) {}
  /// Whether its work is better left undone while the results would only pile up in memory. It can
  /// be saved all the same.
  virtual bool can_hold_back() const { return false; }

  /// Whether other threads are working for it. That is no work of its own: more input may come
  /// meanwhile. `collect` waits for a bounded piece of their results, and sends it.
  virtual bool has_results_under_way() const { return false; }
  virtual void collect(Output& /*out*/) {}

  /// Called only while it has no work, and no results under way. `restore` is called on a new one,
  /// before anything else.
  virtual void save(SavedState& /*state*/) const {}
  virtual void restore(const SavedState& /*state*/) {}
  /// Called once all are restored. If its stream is eager and was not when it was saved, it
  /// announces the results that are under way.
  virtual void resume(Output& /*out*/) {}

  /// Nothing was listening from `stop` until `restart`. No CTI of `observed()` has passed `stop`.
  /// Its event is about to end there, and another to begin.
  virtual void on_downtime(Time /*stop*/, Time /*restart*/) {}

  virtual std::size_t state_bytes() const { return 0; }
  /// Batches that wait at a port. They are not in `state_bytes`, since the stream's other readers
  /// hold the same ones.
  virtual std::size_t queued_bytes(Port /*port*/) const { return 0; }
  /// Rows that wait only because another port's CTI is behind.
  virtual std::size_t backlog() const { return 0; }
};

/// Hands an operator's results to its consumers, and holds it to its CTIs.
///
/// On an eager stream an event is sent, open if need be, before the CTI passes its start. Where all
/// readers would only hold it until it closes, it may instead come whole, before the CTI passes its
/// end.
class Output {
 public:
  explicit Output(std::size_t batch_size, bool is_eager = true)
      : batch_size_(batch_size), is_eager_(is_eager) {}

  void connect(Operator& consumer, Port port, Output& consumer_output) {
    consumers_.push_back({&consumer, port, &consumer_output});
  }

  /// From its branches too.
  void disconnect(const Operator& consumer);
  void disconnect_all();

  /// For an operator that gives several streams. They have this one's CTI. The reference is valid
  /// until a later branch is first asked for.
  Output& branch(std::size_t index) {
    while (branches_.size() <= index) branches_.emplace_back(batch_size_, is_eager_);
    return branches_[index];
  }

  /// A batch of more than twice the batch size goes in pieces.
  void send(const Batch& batch);
  void send(const Closes& closes);
  /// Ignored unless it moves forward.
  void advance(Time cti);

  void save(SavedState& state) const { state.put("output", cti_, events_sent_); }
  /// The consumers are not told, since they restore themselves.
  void restore(const SavedState& state);

  Time cti() const { return cti_; }
  /// What the slowest consumer has yet to take in.
  std::size_t queued_bytes() const;
  std::uint64_t events_sent() const { return events_sent_; }
  std::uint64_t events_sent_on_all_branches() const;
  std::uint64_t closes_sent() const { return closes_sent_; }

 private:
  struct Consumer {
    Operator* target;
    Port port;
    Output* output;
  };

  void check_promise(const Array<Time>& times) const;
  void deliver(const Batch& batch);

  std::size_t batch_size_;
  bool is_eager_;
  std::vector<Consumer> consumers_;
  std::vector<Output> branches_;
  Time cti_ = kAlways;
  std::uint64_t events_sent_ = 0;
  std::uint64_t closes_sent_ = 0;
};

}  // namespace whilst
