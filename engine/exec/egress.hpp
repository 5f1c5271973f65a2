#pragma once

#include <whilst/events.hpp>
#include <whilst/options.hpp>

#include "engine/exec/open_events.hpp"
#include "engine/exec/operator.hpp"
#include "engine/exec/operator_context.hpp"
#include "engine/exec/splice.hpp"

namespace whilst {

/// Hands a stream to a subscriber, in the shape and order that the output asks for.
class Egress : public Operator {
 public:
  /// If the context `lacks_ctis`, end edges do not wait for them.
  Egress(OutputOptions options, Subscriber subscriber, const OperatorContext& context);

  /// The start edges that have been delivered and not yet ended, in order of start.
  EventBatch open_events() const;
  std::size_t open_count() const { return open_count_; }
  bool tells_of_ctis() const { return subscriber_.on_cti != nullptr; }
  /// Whether something is held until the CTI moves.
  bool is_waiting() const { return !unsorted_.empty() || end_edges_.size() > 0 || splice_; }

  /// An operator gives the results of a step in any order, so start edges wait for its CTI. This
  /// delivers those that are left, and is for when nothing that feeds it has work.
  void release_edges();
  bool has_edges_to_release() const {
    return start_edges_.size() > 0 || (lacks_ctis_ && end_edges_.size() > 0);
  }

  /// It grows whenever the subscriber is told of something.
  std::uint64_t deliveries() const { return deliveries_; }

  // For a reload. The graph has no work.

  /// The options differ in `keeps_open_events` at most.
  void subscribe(OutputOptions options, Subscriber subscriber, const OperatorContext& context);
  /// Whether a splice needs to be told of the old stream's events.
  bool gives_for_good() const { return options_.sorted || options_.shape != Shape::edge; }
  /// What comes next is another stream, beginning with its live events. `old` are those of the one
  /// before. With `leaves_points`, the points among them stand, and the new stream lacks its own.
  void splice(Splice::Times times, const Batch& old, bool leaves_points);
  /// For a stream that has no CTIs to end a splice with.
  void end_splice(Time time);
  /// Ends the open results by that time, and delivers all that it holds.
  void finish(Time time);

  void on_batch(Port port, const Batch& batch, Output& out) override;
  void on_closes(Port port, const Closes& closes, Output& out) override;
  void on_cti(Port port, Time cti, Output& out) override;
  void save(SavedState& state) const override;
  void restore(const SavedState& state) override;
  std::size_t state_bytes() const override;

 private:
  bool waits_for_ends() const { return options_.sorted || options_.shape == Shape::interval; }
  bool holds_ctis_back() const {
    return options_.sorted || (options_.shape == Shape::interval && subscriber_.on_cti);
  }
  bool keeps_endless() const;
  void start(const Batch& batch);
  void take(const Splice::Results& results);
  Batch take_open_results();
  void take_whole(const Batch& batch);
  void queue_end_edges(const Batch& batch);
  Batch take_end_edges(Time limit);
  void deliver_sorted(Time limit);
  void deliver_sorted_step(Time limit);
  void deliver(const Batch& batch, Array<EventKind> kinds = {});
  void deliver_edges(const Batch& starting, const Batch& ending);

  OutputOptions options_;
  Subscriber subscriber_;
  std::size_t batch_size_;
  bool lacks_ctis_;
  bool is_reloadable_;
  OpenEvents open_;
  SpillingSort unsorted_;
  SortBuffer start_edges_;
  SortBuffer end_edges_;  // With starts and ends swapped, so that it sorts by end.
  BatchBuilder endless_;
  std::optional<Splice> splice_;
  std::uint64_t deliveries_ = 0;
  Time delivered_cti_ = kAlways;
  std::size_t open_count_ = 0;
};

}  // namespace whilst
