#include <algorithm>
#include <map>

#include "engine/data/order.hpp"
#include "engine/data/radix_sort.hpp"
#include "engine/state/due_times.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/common/interval_emitter.hpp"
#include "operators/join/anti_join.hpp"

namespace whilst {
namespace {

/// A value that orders as SQL has it: a number, or text.
using Sortable = std::pair<std::int64_t, std::string>;
using ByValue = std::multimap<Sortable, RowIndex>;
// So iterators outlast the growth of a vector of them.
static_assert(std::is_nothrow_move_constructible_v<ByValue>);
using Stretch = std::pair<ByValue::iterator, ByValue::iterator>;

Sortable sortable(const Column& values, std::size_t row) {
  if (holds_text(values.type())) return {0, std::string(values.string(row))};
  return {comparable(values, row), {}};
}

/// Only the least and the greatest of a key's right values matter. So its left events that have no
/// match are one stretch in order of value, and a change touches only those at the stretch's ends.
class OrderedAntiJoin : public SteppedOperator {
 public:
  OrderedAntiJoin(JoinLayout layout, Comparison comparison, const OperatorContext& context)
      : SteppedOperator(2, context.batch_size),
        comparison_(std::move(comparison)),
        sides_{KeyedRows(layout.sides[kLeft]), KeyedRows(layout.sides[kRight])},
        gaps_(std::move(layout.outputs), context.partition, context.is_eager),
        sweeps_(context.batch_size) {}

  void resume(Output& out) override {
    announce(reached());
    send(out);
  }

 private:
  enum class Kind : std::uint8_t { left_end, right_start, right_end, left_start };
  using enum Kind;
  struct Change {
    Kind kind;
    RowIndex row;
  };

  void begin_step(const Step& step, Output& /*out*/) override {
    for (const Port side : {kLeft, kRight}) {
      sides_[side].admit(step.inputs[side], keys_);
      note_rows(side, sides_[side].first_new());
      sweeps_.note_closed(sides_[side].closed().size());
      for (const RowIndex row : sides_[side].closed()) set_timer(side, row);
    }
    // In this order within one instant, so that no gap is empty or is cut for nothing.
    list_ends(kLeft, left_end, step.until);
    list_starts(kRight, right_start);
    list_ends(kRight, right_end, step.until);
    list_starts(kLeft, left_start);
    order_ = order_of(times_);
  }

  void list_starts(Port side, Kind kind) {
    const KeyedRows& rows = sides_[side];
    times_.append(std::span(rows.rows().starts()).subspan(rows.first_new()));
    for (RowIndex row = rows.first_new(); row < rows.size(); ++row) changes_.push_back({kind, row});
  }

  void list_ends(Port side, Kind kind, Time until) {
    for (const RowIndex row : due_[side].take_before(until)) {
      times_.push_back(sides_[side].rows().ends()[row]);
      changes_.push_back({kind, row});
    }
  }

  bool continue_step(Time until, Output& out) override {
    for (; done_ < order_.size() && gaps_.unsent() < batch_size(); ++done_)
      apply(changes_[order_[done_]], times_[order_[done_]]);
    const bool is_done = done_ == changes_.size();
    if (is_done) until == kForever ? end_all_gaps() : announce(until);
    send(out);
    if (!is_done) return false;
    changes_.clear();
    times_.clear();
    done_ = 0;
    if (sweeps_.due(held_bytes(), until)) sweep(until);
    return true;
  }

  /// Makes room for the rows from `first` on, and finds their values.
  void note_rows(Port side, RowIndex first) {
    const RowIndex size = sides_[side].size();
    Faults none;
    new_values_[side] = evaluate_from(comparison_.halves[side], sides_[side], first, none);
    first_values_[side] = first;
    by_key_.resize(keys_.size());
    places_[side].resize(size);
    due_[side].grow(size);
    for (RowIndex row = first; row < size; ++row) set_timer(side, row);
    if (side == kRight) return;
    gaps_.grow(size);
    gap_starts_.pad(size, kForever);
  }

  /// A right event's end waits for the starts of that instant, which may take its place.
  void set_timer(Port side, RowIndex row) {
    const Time end = sides_[side].rows().ends()[row];
    due_[side].set(row, side == kLeft && end != kForever ? end - 1 : end);
  }

  void apply(Change change, Time time) {
    const auto [kind, row] = change;
    if (kind == left_start) {
      start_left(row, time);
    } else if (kind == left_end) {
      end_gap(row, time);
      erase(kLeft, row);
    } else if (const Group group = sides_[kRight].groups()[row]; group != kNoGroup) {
      kind == right_start ? start_right(row, group, time) : end_right(row, group, time);
    }
  }

  void start_right(RowIndex row, Group group, Time time) {
    const Stretch outer = unmatched(group);
    insert(kRight, row);
    each_outside(unmatched(group), outer, [&](RowIndex left) { end_gap(left, time); });
  }

  void end_right(RowIndex row, Group group, Time time) {
    const Stretch inner = unmatched(group);
    erase(kRight, row);
    each_outside(inner, unmatched(group), [&](RowIndex left) { begin_gap(left, time); });
  }

  void start_left(RowIndex row, Time time) {
    insert(kLeft, row);
    const std::optional<ByValue::iterator>& place = places_[kLeft][row];
    if (!place || !has_match((*place)->first, sides_[kLeft].groups()[row])) begin_gap(row, time);
  }

  void insert(Port side, RowIndex row) {
    const Group group = sides_[side].groups()[row];
    const std::size_t index = row - first_values_[side];
    if (group == kNoGroup || new_values_[side].is_null(index)) return;
    places_[side][row] = by_key_[group][side].emplace(sortable(new_values_[side], index), row);
  }

  void erase(Port side, RowIndex row) {
    if (const auto place = std::exchange(places_[side][row], std::nullopt))
      by_key_[sides_[side].groups()[row]][side].erase(*place);
  }

  bool has_match(const Sortable& left, Group group) const {
    const ByValue& rights = by_key_[group][kRight];
    const auto matches = [&](const Sortable& right) {
      if (left == right) return comparison_.if_equal;
      return left < right ? comparison_.if_less : comparison_.if_greater;
    };
    return !rights.empty() && (matches(rights.begin()->first) || matches(rights.rbegin()->first));
  }

  Stretch unmatched(Group group) {
    ByValue& lefts = by_key_[group][kLeft];
    const ByValue& rights = by_key_[group][kRight];
    Stretch stretch(lefts.begin(), lefts.end());
    if (rights.empty()) return stretch;
    const Sortable& least = rights.begin()->first;
    const Sortable& most = rights.rbegin()->first;
    if (comparison_.if_less && comparison_.if_greater && least != most) return {};
    if (comparison_.if_less)
      stretch.first = comparison_.if_equal ? lefts.upper_bound(most) : lefts.lower_bound(most);
    if (comparison_.if_greater)
      stretch.second = comparison_.if_equal ? lefts.lower_bound(least) : lefts.upper_bound(least);
    return stretch;
  }

  template <class Act>
  static void each_outside(Stretch inner, Stretch outer, Act act) {
    if (inner.first == inner.second) inner = {outer.second, outer.second};
    for (auto each = outer.first; each != inner.first; ++each) act(each->second);
    for (auto each = inner.second; each != outer.second; ++each) act(each->second);
  }

  void begin_gap(RowIndex row, Time time) {
    gap_starts_[row] = time;
    unannounced_.push_back(row);
  }

  void end_gap(RowIndex row, Time time) {
    if (gap_starts_[row] != kForever)
      gaps_.end(row, std::exchange(gap_starts_[row], kForever), time);
  }

  void end_all_gaps() {
    for (RowIndex row = 0; row < gap_starts_.size(); ++row) end_gap(row, kForever);
    unannounced_.clear();
  }

  /// Only a restored gap can begin as late as `until`.
  void announce(Time until) {
    for (const RowIndex row : std::exchange(unannounced_, {})) {
      if (gap_starts_[row] < until) gaps_.announce(row, gap_starts_[row]);
      if (gap_starts_[row] == until) unannounced_.push_back(row);
    }
  }

  void send(Output& out) { gaps_.send(sides_[kLeft].rows().columns(), out); }

  /// The rows whose ends have not been applied.
  Buffer<RowIndex> held_rows(Port side, Time until) const {
    const bool waits = side == kRight && until != kForever && until != kAlways;
    return sides_[side].live_rows(waits ? until - 1 : until);
  }

  void sweep(Time until) {
    for (const Port side : {kLeft, kRight}) retain(side, held_rows(side, until));
    std::vector<std::array<ByValue, 2>> kept;
    for (const Group group : drop_unused_groups(keys_, sides_, {}))
      kept.push_back(std::move(by_key_[group]));
    by_key_ = std::move(kept);
    sweeps_.swept(held_bytes(), {sides_[kLeft].rows().ends(), sides_[kRight].rows().ends()});
  }

  void retain(Port side, const Buffer<RowIndex>& rows) {
    std::vector<std::optional<ByValue::iterator>> places;
    for (const RowIndex row : rows) {
      const std::optional<ByValue::iterator>& place = places_[side][row];
      if (place) (*place)->second = static_cast<RowIndex>(places.size());
      places.push_back(place);
    }
    places_[side] = std::move(places);
    new_values_[side] = {};
    sides_[side].retain(rows);
    due_[side].retain(rows);
    if (side == kRight) return;
    gaps_.retain(rows);
    gap_starts_.retain(rows);
  }

  /// It also restores what an anti join by pairs has saved, which has these same names.
  void save_held(SavedState& state) const override {
    const Buffer<RowIndex> lefts = held_rows(kLeft, reached());
    state.add(kSideNames[kRight], sides_[kRight].save(held_rows(kRight, reached()), keys_));
    SavedTable& table = state.add(kSideNames[kLeft], sides_[kLeft].save(lefts, keys_));
    table.set_numbers("covered until", lefts, [&](RowIndex row) { return gap_starts_[row]; });
    gaps_.save(lefts, table, state);
  }

  void restore_held(const SavedState& state) override {
    for (const Port side : {kLeft, kRight}) {
      sides_[side].restore(state.table(kSideNames.at(side)), keys_);
      note_rows(side, 0);
    }
    const SavedTable& table = state.table(kSideNames[kLeft]);
    const Buffer<Time> covered = table.numbers("covered until");
    gaps_.restore(table, state);
    for (RowIndex row = 0; row < sides_[kRight].size(); ++row) insert(kRight, row);
    for (RowIndex row = 0; row < sides_[kLeft].size(); ++row) start_left(row, covered[row]);
  }

  std::size_t held_bytes() const override {
    // A row's place, timer and node of the tree.
    constexpr std::size_t kIndexBytes = 112;
    const auto bytes_of = [](const KeyedRows& side) {
      return side.bytes() + side.size() * kIndexBytes;
    };
    return keys_.bytes() + by_key_.size() * 2 * sizeof(ByValue) + bytes_of(sides_[kLeft]) +
           bytes_of(sides_[kRight]) + gaps_.bytes() + gap_starts_.bytes();
  }

  Comparison comparison_;
  KeyTable keys_;
  JoinSides sides_;
  IntervalEmitter gaps_;
  SweepSchedule sweeps_;
  /// The live rows that can match, by group and side.
  std::vector<std::array<ByValue, 2>> by_key_;
  // By side and row.
  std::array<std::vector<std::optional<ByValue::iterator>>, 2> places_;
  std::array<DueTimes, 2> due_;
  /// By left row, and kForever for one that is in no gap.
  Buffer<Time> gap_starts_;
  Buffer<RowIndex> unannounced_;
  // Within a step.
  std::array<Column, 2> new_values_;
  std::array<RowIndex, 2> first_values_{};
  Buffer<Change> changes_;
  Buffer<Time> times_;
  Buffer<RowIndex> order_;
  std::size_t done_ = 0;
};

}  // namespace

std::unique_ptr<SteppedOperator> make_ordered_anti_join(JoinLayout layout, Comparison comparison,
                                                        const OperatorContext& context) {
  return std::make_unique<OrderedAntiJoin>(std::move(layout), std::move(comparison), context);
}

}  // namespace whilst
