#include <algorithm>

#include "engine/state/due_times.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/common/interval_emitter.hpp"
#include "operators/common/keyed_rows.hpp"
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

  /// A time during which no right event has the key.
  struct Hole {
    Time from;
    Time until;
    Group group;
  };
  using Part = IntervalEmitter::Part;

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
    for (const RowIndex row : left().closed()) time_left_end(row);
    for (const RowIndex row : right().closed()) close_right(row);
    holes_.clear();
    next_hole_ = 0;
    right().rows().any_open() ? find_holes<true>() : find_holes<false>();
  }

  bool continue_step(Time until, Output& out) override {
    parts_.clear();
    while (next_hole_ < holes_.size() && parts_.size() < batch_size()) {
      const Hole& hole = holes_[next_hole_++];
      if (hole.from < hole.until) list_parts_in(hole);
      cover_ends_.set(hole.group, covered_until(hole.group));
    }
    gaps_.end(parts_);
    const bool done = next_hole_ == holes_.size();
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

  /// Lists the parts of the key's left rows that are in the hole, and unlists the rows that end by
  /// its end.
  void list_parts_in(const Hole& hole) {
    const Time* starts = left().rows().starts().data();
    const Time* ends = left().rows().ends().data();
    Cover& cover = covers_[hole.group];
    RowIndex* link = &cover.first;
    RowIndex previous = kNoRow;
    for (RowIndex row = *link; row != kNoRow; row = later_[row]) {
      if (starts[row] >= hole.until) return;
      parts_.push_back({std::max(starts[row], hole.from), std::min(ends[row], hole.until), row});
      const bool stays = ends[row] > hole.until;
      *link = choose(stays, row, later_[row]);
      link = std::array{link, &later_[row]}[static_cast<std::size_t>(stays)];
      previous = choose(stays, row, previous);
    }
    cover.last = previous;
  }

  /// Extends the covers by the new right events. A key's timer may be early, so only one with a
  /// hole needs it set.
  template <bool kAnyOpen>
  void find_holes() {
    const RowLog& rows = right().rows();
    const Group* groups = right().groups().data();
    const Time* starts = rows.starts().data();
    const Time* ends = rows.ends().data();
    Cover* covers = covers_.data();
    BranchlessAppender holes(holes_, right().size() - right().first_new());
    for (RowIndex row = right().first_new(), size = right().size(); row < size; ++row) {
      if (groups[row] == kNoGroup) continue;
      Cover& cover = covers[groups[row]];
      const Hole hole{cover.until, starts[row], groups[row]};
      const bool is_open = kAnyOpen && rows.is_open(row);
      holes.add_if(all_hold(hole.from <= hole.until, !kAnyOpen || cover.open_rights == 0), hole);
      cover.until = std::max(hole.from, choose(is_open, kAlways, ends[row]));
      if (kAnyOpen) cover.open_rights += static_cast<RowIndex>(is_open);
    }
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
    return choose(covers_[group].open_rights > 0, kForever, covers_[group].until);
  }

  /// From where nothing covers it any more.
  Part rest_of(RowIndex row) const {
    return {std::max(left().rows().starts()[row], covered_until(left().groups()[row])),
            left().rows().ends()[row], row};
  }

  /// Finishes the left events that have ended, and announces the gaps that are under way.
  void settle(Time until) {
    Buffer<Part> ended;
    for (const RowIndex row : last_ticks_.take_before(until)) ended.push_back(rest_of(row));
    parts_.clear();
    for (const Group group : cover_ends_.take_before(until)) {
      const Time from = covered_until(group);
      from < until ? list_parts_in({from, until, group}) : cover_ends_.set(group, from);
    }
    settle_new_rows(until, ended);
    gaps_.finish(ended);
    gaps_.announce(parts_);
  }

  void settle_new_rows(Time until, Buffer<Part>& ended) {
    const RowIndex first = left().first_new();
    Buffer<Time> last_ticks(left().size() - first);
    BranchlessAppender ending(ended, last_ticks.size());
    BranchlessAppender going_on(parts_, last_ticks.size());
    for (RowIndex i = 0; i < last_ticks.size(); ++i) {
      const Part rest = rest_of(first + i);
      ending.add_if(rest.until <= until, rest);
      going_on.add_if(all_hold(rest.from < until, until < rest.until), rest);
      last_ticks[i] = choose(rest.until <= until, kForever, rest.until - 1);
    }
    last_ticks_.set_from(first, last_ticks);
  }

  /// A right event is needed only while it is open. After that its key's cover stands for it.
  void sweep(Time until) {
    const Buffer<RowIndex> live = left().live_rows(until);
    sides_[kLeft].retain(live);
    gaps_.retain(live);
    last_ticks_.retain(live);
    sides_[kRight].retain(until == kForever ? Buffer<RowIndex>() : right().rows().open_rows());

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
    state.add(kSideNames[kRight], right().save(right().rows().open_rows(), keys_));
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
  IntervalEmitter gaps_;
  Buffer<Cover> covers_;    // By group.
  DueTimes cover_ends_;     // By group.
  Buffer<RowIndex> later_;  // By left row: the next in its key's list.
  DueTimes last_ticks_;     // By left row.
  SweepSchedule sweeps_;
  // Within a step.
  Buffer<Hole> holes_;
  std::size_t next_hole_ = 0;
  Buffer<Part> parts_;
};

}  // namespace

std::unique_ptr<Operator> make_key_anti_join(JoinLayout layout, const OperatorContext& context) {
  return std::make_unique<KeyAntiJoin>(std::move(layout), context);
}

}  // namespace whilst
