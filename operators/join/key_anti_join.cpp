#include <algorithm>

#include "engine/state/due_times.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/common/keyed_rows.hpp"
#include "operators/common/parts.hpp"
#include "operators/join/anti_join.hpp"

namespace whilst {
namespace {

class KeyAntiJoin : public SteppedOperator {
 public:
  KeyAntiJoin(JoinLayout layout, const OperatorContext& context)
      : SteppedOperator(2, context.batch_size),
        sides_{KeyedRows(std::move(layout.sides[kLeft])),
               KeyedRows(std::move(layout.sides[kRight]))},
        gaps_(std::move(layout.outputs), context.partition),
        sweeps_(context.batch_size) {}

 private:
  /// How far a key is covered, and a list of its left rows in order of start.
  struct Cover {
    Time until = kAlways;
    RowIndex open_rights = 0;
    RowIndex first = kNoRow;
    RowIndex last = kNoRow;
  };

  const KeyedRows& left() const { return sides_[kLeft]; }
  const KeyedRows& right() const { return sides_[kRight]; }

  void begin_step(const Step& step, Output& /*out*/) override {
    for (const Port side : {kLeft, kRight}) {
      sides_[side].admit(step.inputs[side], keys_);
      sweeps_.note_closed(sides_[side].closed().size());
    }
    covers_.pad(keys_.size(), {});
    cover_ends_.grow(keys_.size());
    gaps_.grow(left().size());
    last_ticks_.grow(left().size());
    list_left_rows(left().first_new());
    for (RowIndex row = left().first_new(); row < left().size(); ++row) time_left_end(row);
    for (const RowIndex row : left().closed()) time_left_end(row);
    for (const RowIndex row : right().closed()) close_right(row);
    next_right_ = right().first_new();
  }

  bool continue_step(Time until, Output& out) override {
    while (next_right_ < right().size() && gaps_.unsent() < batch_size()) add_right(next_right_++);
    const bool done = next_right_ == right().size();
    if (done) settle(until);
    gaps_.send(left().rows().columns(), out);
    if (done && sweeps_.due(held_bytes(), until)) sweep(until);
    return done;
  }

  void time_left_end(RowIndex row) { last_ticks_.set(row, left().rows().ends()[row] - 1); }

  void list_left_rows(RowIndex first) {
    later_.pad(left().size(), kNoRow);
    for (RowIndex row = first; row < left().size(); ++row) {
      const Group group = left().groups()[row];
      if (group == kNoGroup) continue;
      Cover& cover = covers_[group];
      (cover.first == kNoRow ? cover.first : later_[cover.last]) = row;
      cover.last = row;
    }
  }

  /// Visits the key's left rows that start before `limit`, and unlists those that are then
  /// finished.
  template <class Visit>
  void for_left_rows(Cover& cover, Time limit, Visit visit) {
    RowIndex* link = &cover.first;
    RowIndex previous = kNoRow;
    for (RowIndex row = *link; row != kNoRow; row = *link) {
      if (left().rows().starts()[row] >= limit) return;
      visit(row, std::max(left().rows().starts()[row], cover.until));
      if (gaps_.is_finished(row)) {
        *link = later_[row];
      } else {
        link = &later_[row];
        previous = row;
      }
    }
    cover.last = previous;
  }

  void add_right(RowIndex row) {
    const Group group = right().groups()[row];
    if (group == kNoGroup) return;
    Cover& cover = covers_[group];
    const Time start = right().rows().starts()[row];
    if (start > cover.until && cover.open_rights == 0) {
      for_left_rows(cover, start, [&](RowIndex uncovered, Time from) {
        const Time end = left().rows().ends()[uncovered];
        if (end <= start) {
          gaps_.finish(uncovered, from, end);
        } else {
          gaps_.end(uncovered, from, start);
        }
      });
    }
    if (right().rows().is_open(row)) {
      ++cover.open_rights;
    } else {
      cover.until = std::max(cover.until, right().rows().ends()[row]);
    }
    cover_ends_.set(group, covered_until(group));
  }

  void close_right(RowIndex row) {
    const Group group = right().groups()[row];
    if (group == kNoGroup) return;
    Cover& cover = covers_[group];
    --cover.open_rights;
    cover.until = std::max(cover.until, right().rows().ends()[row]);
    cover_ends_.set(group, covered_until(group));
  }

  Time covered_until(Group group) const {
    if (group == kNoGroup) return kAlways;
    return covers_[group].open_rights > 0 ? kForever : covers_[group].until;
  }

  Time uncovered_from(RowIndex row) const {
    return std::max(left().rows().starts()[row], covered_until(left().groups()[row]));
  }

  /// Finishes the left events that have ended, and announces the gaps that are under way.
  void settle(Time until) {
    for (const RowIndex row : last_ticks_.take_before(until)) {
      gaps_.finish(row, uncovered_from(row), left().rows().ends()[row]);
    }
    for (const Group group : cover_ends_.take_before(until)) {
      for_left_rows(covers_[group], until,
                    [&](RowIndex row, Time from) { gaps_.announce(row, from); });
    }
    for (RowIndex row = left().first_new(); row < left().size(); ++row) {
      if (const Time from = uncovered_from(row); from < until) gaps_.announce(row, from);
    }
  }

  Buffer<RowIndex> open_rights() const {
    return rows_where(right().size(), [&](RowIndex row) { return right().rows().is_open(row); });
  }

  /// A right event is needed only while it is open. After that its key's cover stands for it.
  void sweep(Time until) {
    const Buffer<RowIndex> live = left().live_rows(until);
    sides_[kLeft].retain(live);
    gaps_.retain(live);
    last_ticks_.retain(live);
    sides_[kRight].retain(until == kForever ? Buffer<RowIndex>() : open_rights());

    Buffer<std::uint8_t> covering(keys_.size());
    std::ranges::transform(covers_, covering.data(),
                           [=](const Cover& c) { return c.until > until; });
    const Buffer<Group> groups = drop_unused_groups(keys_, sides_, std::move(covering));
    covers_.retain(groups);
    cover_ends_.retain(groups);

    Buffer<Time> cover_ends;
    for (Cover& cover : covers_) {
      cover.first = cover.last = kNoRow;
      if (cover.until > until) cover_ends.push_back(cover.until);
    }
    later_ = {};
    list_left_rows(0);
    sweeps_.swept(held_bytes(), {left().rows().ends(), right().rows().ends(), cover_ends});
  }

  void save_held(SavedState& state) const override {
    const Buffer<Group> covering =
        rows_where(keys_.size(), [&](Group group) { return covers_[group].until >= reached(); });
    state.add("groups", keys_.save(covering))
        .set_numbers("covered until", covering, [&](Group group) { return covers_[group].until; });
    const Buffer<RowIndex> live = left().live_rows(reached());
    gaps_.save(live, state.add(kSideNames[kLeft], left().save(live, keys_)), state);
    state.add(kSideNames[kRight], right().save(open_rights(), keys_));
  }

  void restore_held(const SavedState& state) override {
    keys_.restore(state.table("groups"));
    for (const Time until : state.table("groups").numbers("covered until"))
      covers_.push_back({.until = until});
    for (const Port side : {kLeft, kRight})
      sides_[side].restore(state.table(kSideNames.at(side)), keys_);
    gaps_.restore(state.table(kSideNames[kLeft]), state);
    covers_.pad(keys_.size(), {});
    for (const Group group : right().groups()) {
      if (group != kNoGroup) ++covers_[group].open_rights;
    }
    cover_ends_.grow(keys_.size());
    for (Group group = 0; group < keys_.size(); ++group)
      cover_ends_.set(group, covered_until(group));
    last_ticks_.grow(left().size());
    for (RowIndex row = 0; row < left().size(); ++row) time_left_end(row);
    list_left_rows(0);
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + left().bytes() + right().bytes() + gaps_.bytes() + covers_.bytes() +
           later_.bytes() + last_ticks_.bytes() + cover_ends_.bytes();
  }

  KeyTable keys_;
  std::array<KeyedRows, 2> sides_;
  Parts gaps_;
  Buffer<Cover> covers_;    // By group.
  DueTimes cover_ends_;     // By group.
  Buffer<RowIndex> later_;  // By left row: the next in its key's list.
  DueTimes last_ticks_;     // By left row.
  SweepSchedule sweeps_;
  RowIndex next_right_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_key_anti_join(JoinLayout layout, const OperatorContext& context) {
  return std::make_unique<KeyAntiJoin>(std::move(layout), context);
}

}  // namespace whilst
