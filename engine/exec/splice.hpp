#pragma once

#include "engine/exec/gate.hpp"
#include "engine/state/key_table.hpp"

namespace whilst {

/// Takes an output from one stream to another. A result of the old one goes on, with its own start,
/// if the new one has an event with the same values. Otherwise it ends.
class Splice {
 public:
  struct Times {
    /// The old stream counts before it, and the new one from then on.
    Time at = kAlways;
    /// Until then the new one may lack events, so the old results stay.
    Time lacks_until = kAlways;
    /// Until then it may have false ones, so none begins a result.
    Time errs_until = kAlways;

    auto fields() { return std::tie(at, lacks_until, errs_until); }
  };

  struct Results {
    Batch started;
    /// Their starts and values are those of old results.
    Batch continued;
  };

  /// `open` are the old results that can still be ended, and `given` those that have been given for
  /// good, which must only not be given again. Only the columns at `key` need be the same.
  Splice(Times times, std::vector<std::size_t> key, const Batch& open, const Batch& given);
  explicit Splice(SavedState state);

  Results take(const Batch& batch);
  /// The closes go on too, after those.
  Results close(const Closes& closes);
  Results advance(Time cti);
  /// Whether the new stream can go on without it.
  bool is_done() const {
    return decided_ == by_deadline_.size() && from_.is_open() && warm_.is_open();
  }

  /// Those of `open` that have neither gone on nor ended.
  Batch open_results() const { return left_among(0, open_count_); }
  /// The start of the earliest of those, or earlier. kForever once there is none.
  Time oldest_start() const { return open_left_ > 0 ? oldest_start_ : kForever; }

  SavedState save() const;
  std::size_t bytes() const;

 private:
  void index(const Batch& open, const Batch& given);
  /// An event with the same values and such a start would continue it.
  Buffer<Group> groups_of(const Batch& events, const Array<Time>& starts);
  /// The last instant at which an event may come to continue it.
  Time deadline(RowIndex result) const;
  RowIndex claim(Group group, Time start, bool must_be_open);
  void settle(RowIndex result);
  Results match(const Batch& events);
  Batch left_among(std::size_t first, std::size_t past) const;

  Times times_;
  std::vector<std::size_t> key_;
  Gate from_;
  Gate warm_;
  Batch old_;  // The open ones come first.
  std::size_t open_count_ = 0;
  std::size_t open_left_ = 0;
  Time oldest_start_ = kForever;
  KeyTable keys_;
  // Each group's results, as a list.
  Buffer<RowIndex> first_;
  Buffer<RowIndex> next_;
  std::vector<bool> is_settled_;
  Buffer<RowIndex> by_deadline_;
  std::size_t decided_ = 0;
};

inline bool is_point(const Batch& events, std::size_t row) {
  return events.ends[row] - 1 == events.starts[row] &&
         (events.ids.empty() || events.ids[row] == kWhole);
}
Batch without_points(const Batch& events);
/// The whole events, ended no later than `time`. Each keeps at least one tick.
Batch ended_by(Batch events, Time time);

}  // namespace whilst
