#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <whilst/stats.hpp>

#include "engine/exec/edge_matcher.hpp"
#include "engine/exec/input_cti.hpp"
#include "engine/exec/operator.hpp"
#include "engine/exec/operator_context.hpp"

namespace whilst {

class Tap;

/// Who sent something to an input, and when.
struct Sender {
  ProducerId producer = 0;
  /// Set only for an input whose CTI depends on the clock.
  Time arrival = kAlways;
  std::string_view name{};
};

/// Turns an input's records into a stream that keeps its CTIs' promise: it pairs edges, moves the
/// CTI, and applies the policies for late, empty and bad records. A policy of `fail` throws
/// RejectError.
class Ingress : public Operator {
 public:
  Ingress(std::shared_ptr<const InputSpec> spec, std::vector<std::size_t> columns,
          const OperatorContext& context);

  void begin_run(Time now, bool has_grace) { progress_.begin_run(now, has_grace); }
  /// A producer sends only between these two.
  void open(const Sender& sender) { progress_.open(sender.producer, sender.arrival); }
  void close(const Sender& sender, Output& out);
  void push(const EventBatch& events, const Sender& sender, Output& out);
  void push_cti(Time cti, const Sender& sender, Output& out);
  /// `is_busy` says that records are waiting to be sent, so that it is not idle.
  void push_clock(Time now, bool is_busy, Output& out);
  void end(Output& out);

  /// Whether there are events, and they have all the columns that this reads.
  bool finds_its_columns_in(const EventBatch& events) const;
  void reject_bad(Origin origin, std::string reason);
  bool is_admitting() const { return events_ != nullptr; }
  /// For a record of the batch that `push` is sending.
  void reject_bad(RowIndex record, std::string reason) {
    reject_bad(origin(record), std::move(reason));
  }

  Origin origin(RowIndex record) const;
  /// For when nothing reads it any more. Events then only count, and move the CTI.
  void discard_events() {
    discards_events_ = true;
    edges_ = {};
  }

  /// It is told of the records that are left out.
  void set_tap(Tap& tap) { tap_ = &tap; }

  /// The start of each open event, as it was given.
  std::vector<Time> open_starts() const;

  // For a reload.

  /// The columns are those that it had, where the spec now has them. Edges are paired by all of
  /// them, or by those at the positions in `key`.
  void redeclare(std::shared_ptr<const InputSpec> spec, std::vector<std::size_t> columns,
                 std::optional<std::vector<std::size_t>> key = std::nullopt);
  /// Goes on from where the other has got in time.
  void follow(const Ingress& other);
  /// Pairs the open events by its own key. `events` has them all, with its own columns.
  void rekey(const Batch& events);
  void set_counts(const InputStats& counts);

  void save(SavedState& state) const override;
  void restore(const SavedState& state) override;

  const InputStats& stats() const { return stats_; }
  std::size_t state_bytes() const override { return edges_.bytes(); }

 private:
  /// What came of the records of a batch that needs looking at one by one.
  struct Admitted {
    struct Event {
      Time start;
      Time end;
      EventId id;
      RowIndex record;
    };
    struct Close {
      EventId id;
      Time end;
    };

    Buffer<Event> events;
    Buffer<Close> closes;
  };

  Batch as_batch(const EventBatch& events);
  bool admit_all(const Batch& batch);
  void admit_each(const Batch& batch, Output& out);
  void admit_interval(RowIndex record, Time start, Time end);
  void admit_start_edge(RowIndex record, Time start, EdgeKey key);
  void admit_end_edge(RowIndex record, Time start, Time end, EdgeKey key);
  bool meet_parked_end(RowIndex record, Time start, EdgeKey key);
  void park_end_edge(RowIndex record, Time start, Time end, EdgeKey key);
  void report_late_end(RowIndex record, Time end);
  Time admit_start(RowIndex record, Time start, Time end);
  Time admit_late_start(RowIndex record, Time start, Time end);
  void send_admitted(const Batch& batch, EventId first_id, Output& out);
  Closes fold_closes(EventId first_id);
  void add(RowIndex record, Time start, Time end, EventId id);
  void reject_overdue_ends();
  void advance(Output& out);

  Batch as_given(RowIndex record, Time start, Time end) const;
  std::string ends_before_start(Time start, Time end) const;
  void report(Reject::Kind kind, Origin origin, std::string reason, bool fatal) const;

  std::shared_ptr<const InputSpec> spec_;
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> key_;
  bool numbers_records_ = false;
  bool discards_events_ = false;
  std::int64_t last_number_ = 0;
  TimeKind time_kind_;
  std::function<void(const Reject&)> on_reject_;
  InputCti progress_;
  EdgeMatcher edges_;
  EventId last_id_ = kWhole;
  InputStats stats_;
  Array<RowIndex> counting_;  // 0, 1, 2, …

  Tap* tap_ = nullptr;

  const EventBatch* events_ = nullptr;  // During `push`.
  const Batch* batch_ = nullptr;
  std::string_view sender_;
  Admitted admitted_;
};

}  // namespace whilst
