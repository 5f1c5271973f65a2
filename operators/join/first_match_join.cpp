// The clip join and the until join.

#include "engine/state/due_times.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/common/group_lists.hpp"
#include "operators/common/interval_emitter.hpp"
#include "operators/join/pair_columns.hpp"

namespace whilst {
namespace {

/// The left's share of the outputs, which come first.
std::vector<std::size_t> left_outputs(const JoinLayout& layout) {
  std::vector<std::size_t> outputs = layout.outputs;
  std::erase_if(outputs,
                [&](std::size_t column) { return column >= layout.sides[kLeft].stored.size(); });
  return outputs;
}

KeyedRows::Layout starts_alone(KeyedRows::Layout layout) {
  layout.reads_ends = false;
  return layout;
}

/// Left events wait in a list for each key, until a right start cuts them or they end. A right
/// event is needed only at its start.
class FirstMatchJoin : public SteppedOperator {
 public:
  FirstMatchJoin(JoinLayout layout, bool equal_starts_match, const OperatorContext& context)
      : SteppedOperator(2, context.batch_size),
        layout_(std::move(layout)),
        equal_starts_match_(equal_starts_match),
        context_(context),
        sides_{KeyedRows(layout_.sides[kLeft]), KeyedRows(starts_alone(layout_.sides[kRight]))},
        partner_columns_(layout_.outputs.size() - left_outputs(layout_).size()),
        parts_(left_outputs(layout_), context.partition),
        sweeps_(context.batch_size) {}

 private:
  using Verdict = GroupLists::Verdict;

  const KeyedRows& left() const { return sides_[kLeft]; }
  const KeyedRows& right() const { return sides_[kRight]; }
  Time start_of(Port side, RowIndex row) const { return sides_[side].rows().starts()[row]; }
  Time end_of(RowIndex row) const { return left().rows().ends()[row]; }
  /// A result cannot be announced before its partner's values are known.
  bool waits_for_partners() const { return partner_columns_ > 0; }

  void begin_step(const Step& step, Output& /*out*/) override {
    for (const Port side : {kLeft, kRight}) sides_[side].admit(step.inputs[side], keys_);
    waiting_.grow(keys_.size(), left().size());
    parts_.grow(left().size());
    last_ticks_.grow(left().size());
    for (RowIndex row = left().first_new(); row < left().size(); ++row) {
      if (const Group group = left().groups()[row]; group != kNoGroup)
        waiting_.push_back(group, row);
      last_ticks_.set(row, end_of(row) - 1);
    }
    for (const RowIndex row : left().closed()) last_ticks_.set(row, end_of(row) - 1);
    next_right_ = right().first_new();
  }

  bool continue_step(Time until, Output& out) override {
    PairRows candidates;
    while (next_right_ < right().size() && candidates[kLeft].size() < batch_size()) {
      add_candidates(next_right_++, candidates);
    }
    if (!candidates[kLeft].empty()) cut_at_matches(candidates);
    const bool done = next_right_ == right().size();
    if (done) settle(until);
    send(out);
    if (done && sweeps_.due(held_bytes(), until)) sweep();
    return done;
  }

  void add_candidates(RowIndex partner, PairRows& candidates) {
    const Group group = right().groups()[partner];
    if (group == kNoGroup) return;
    const Time now = start_of(kRight, partner);
    const Time too_late = equal_starts_match_ ? now + 1 : now;
    const Verdict once_listed = is_true(layout_.residual) ? Verdict::remove : Verdict::keep;

    waiting_.sift(group, [&](RowIndex row) {
      if (start_of(kLeft, row) >= too_late) return Verdict::stop;
      if (parts_.is_finished(row) || end_of(row) <= now) return Verdict::remove;
      candidates[kLeft].push_back(row);
      candidates[kRight].push_back(partner);
      return once_listed;
    });
  }

  /// A failure counts only if the left event was still waiting, or it would depend on the batches.
  void cut_at_matches(const PairRows& candidates) {
    Faults faults;
    const Buffer<RowIndex> matches =
        is_true(layout_.residual) ? all_rows(candidates[kLeft].size())
                                  : select_pairs(layout_.residual, sides_, candidates, faults);
    auto fault = faults.begin();
    const auto report_before = [&](RowIndex limit) {
      for (; fault != faults.end() && fault->row < limit; ++fault) {
        if (parts_.is_finished(candidates[kLeft][fault->row])) continue;
        const Batch pair{.starts = std::vector{start_of(kRight, candidates[kRight][fault->row])}};
        context_.report_faults(pair, {{0, fault->reason}});
      }
    };
    for (const RowIndex match : matches) {
      report_before(match);
      const RowIndex row = candidates[kLeft][match];
      const RowIndex partner = candidates[kRight][match];
      finish(row, std::max(start_of(kRight, partner), start_of(kLeft, row) + 1), partner);
    }
    report_before(kNoRow);
  }

  void finish(RowIndex row, Time end, RowIndex partner) {
    if (parts_.is_finished(row)) return;
    parts_.finish(row, start_of(kLeft, row), end);
    if (waits_for_partners()) partners_.push_back(partner);
    sweeps_.note_closed(1);
  }

  void settle(Time until) {
    for (const RowIndex row : last_ticks_.take_before(until)) finish(row, end_of(row), kNoRow);
    if (waits_for_partners()) return;
    for (RowIndex row = left().first_new(); row < left().size(); ++row)
      parts_.announce(row, start_of(kLeft, row));
  }

  void send(Output& out) {
    std::vector<Column> columns;
    for (std::size_t i = layout_.outputs.size() - partner_columns_; i < layout_.outputs.size();
         ++i) {
      const Column stored = right().rows().columns().share(layout_.outputs[i] - left().width());
      columns.push_back(gather_or_null(stored, layout_.types[i], partners_));
    }
    partners_.clear();
    parts_.send(left().rows().columns(), out, columns);
  }

  Time cti_after(Time until) override {
    if (!waits_for_partners()) return until;
    while (oldest_ < left().size() && parts_.is_finished(oldest_)) ++oldest_;
    return oldest_ < left().size() ? start_of(kLeft, oldest_) : until;
  }

  Buffer<RowIndex> waiting_rows() const {
    return rows_where(left().size(), [&](RowIndex row) { return !parts_.is_finished(row); });
  }

  void sweep() {
    const Buffer<RowIndex> waiting = waiting_rows();
    sides_[kLeft].retain(waiting);
    sides_[kRight].retain({});
    parts_.retain(waiting);
    last_ticks_.retain(waiting);
    drop_unused_groups(keys_, sides_, {});
    waiting_.relist(keys_.size(), left().groups());
    oldest_ = 0;
    sweeps_.swept(held_bytes(), {left().rows().ends()});
  }

  void save_held(SavedState& state) const override {
    const Buffer<RowIndex> waiting = waiting_rows();
    parts_.save(waiting, state.add(kSideNames[kLeft], left().save(waiting, keys_)), state);
  }

  void restore_held(const SavedState& state) override {
    sides_[kLeft].restore(state.table(kSideNames[kLeft]), keys_);
    parts_.restore(state.table(kSideNames[kLeft]), state);
    waiting_.relist(keys_.size(), left().groups());
    last_ticks_.grow(left().size());
    for (RowIndex row = 0; row < left().size(); ++row) last_ticks_.set(row, end_of(row) - 1);
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + left().bytes() + right().bytes() + waiting_.bytes() + parts_.bytes() +
           last_ticks_.bytes();
  }

  JoinLayout layout_;
  bool equal_starts_match_;
  OperatorContext context_;
  KeyTable keys_;
  JoinSides sides_;
  std::size_t partner_columns_;
  GroupLists waiting_;
  IntervalEmitter parts_;
  Buffer<RowIndex> partners_;  // One for each unsent result, if it waits for partners.
  DueTimes last_ticks_;
  SweepSchedule sweeps_;
  RowIndex next_right_ = 0;
  RowIndex oldest_ = 0;  // The left rows before it are finished.
};

template <bool kEqualStartsMatch>
std::unique_ptr<Operator> make_first_match_join(JoinLayout layout, const OperatorContext& context) {
  return std::make_unique<FirstMatchJoin>(std::move(layout), kEqualStartsMatch, context);
}

}  // namespace

const JoinKind kClipJoin{"clip join", JoinKind::Gives::parts_of_left, Order::none, false,
                         make_first_match_join<false>};
const JoinKind kUntilJoin{"until join", JoinKind::Gives::left_and_partner, Order::none, false,
                          make_first_match_join<true>};

}  // namespace whilst
