#include <algorithm>

#include "engine/data/lookahead.hpp"
#include "operators/common/interval_emitter.hpp"
#include "operators/join/anti_join.hpp"
#include "operators/join/matcher.hpp"

namespace whilst {
namespace {

class PairAntiJoin : public SteppedOperator {
 public:
  PairAntiJoin(JoinLayout layout, std::vector<std::size_t> gap_outputs, bool gives_pairs,
               const OperatorContext& context)
      : SteppedOperator(2, context.batch_size),
        gives_pairs_(gives_pairs),
        gaps_(std::move(gap_outputs), context.partition, context.is_eager),
        matcher_(std::move(layout), context) {}

  void resume(Output& out) override {
    settle(reached());
    send_gaps(out);
  }

 private:
  using Part = IntervalEmitter::Part;

  void begin_step(const Step& step, Output& out) override {
    const EndedPairs ended = matcher_.begin_step(step);
    if (gives_pairs_) out.branch(kPairs).send(ended.closes);
    const KeyedRows& left = matcher_.left();
    gaps_.grow(left.size());
    due_.grow(left.size());
    covered_.append(std::span(left.rows().starts()).subspan(left.first_new()));
    if (!open_pairs_.empty()) open_pairs_.pad(left.size(), 0);
    for (std::size_t i = 0; i < ended.left_rows.size(); ++i) {
      const RowIndex row = ended.left_rows[i];
      covered_[row] = std::max(covered_[row], ended.closes.ends[i]);
      --open_pairs_[row];
    }
    unsettled_.append(left.closed());
    unsettled_.append(ended.left_rows);
  }

  bool continue_step(Time until, Output& out) override {
    const Pairs pairs = matcher_.next_pairs();
    if (gives_pairs_ && !pairs.lifetimes.empty())
      out.branch(kPairs).send(pairs.lifetimes.with_columns(matcher_.outputs(pairs)));
    ending_.clear();
    pairs.lifetimes.ids.empty() && open_pairs_.empty() ? cover<false>(pairs) : cover<true>(pairs);
    // The timer of a gap that was announced stands at its event's end, which may now be too late.
    gaps_.end(ending_, &unsettled_);
    const bool done = matcher_.step_done();
    if (done) settle(until);
    if (done || gaps_.unsent() >= batch_size()) send_gaps(out);
    if (done) end_step();
    return done;
  }

  void send_gaps(Output& out) {
    gaps_.send(matcher_.left().rows().columns(), gives_pairs_ ? out.branch(kGaps) : out);
  }

  /// Each pair covers its left event, and ends the gap before it, if there is one.
  template <bool kAnyOpen>
  void cover(const Pairs& pairs) {
    const Batch& overlaps = pairs.lifetimes;
    if (kAnyOpen) open_pairs_.pad(covered_.size(), 0);
    const auto fetch = lookahead(covered_, pairs.rows[kLeft]);
    Time* covered = covered_.data();
    BranchlessAppender ending(ending_, overlaps.size());
    for (std::size_t i = 0, count = overlaps.size(); i < count; ++i) {
      fetch(i);
      const RowIndex row = pairs.rows[kLeft][i];
      const Time from = covered[row];
      const bool is_open = kAnyOpen && !overlaps.ids.empty() && overlaps.ids[i] != kWhole;
      ending.add_if(all_hold(from < overlaps.starts[i], !kAnyOpen || open_pairs_[row] == 0),
                    {from, overlaps.starts[i], row});
      covered[row] = std::max(from, choose(is_open, kAlways, overlaps.ends[i]));
      if (kAnyOpen) open_pairs_[row] += static_cast<RowIndex>(is_open);
    }
  }

  void settle(Time until) { open_pairs_.empty() ? settle<false>(until) : settle<true>(until); }

  /// Gives what is certain of each row's next gap, and sets its timer for when more will be. A
  /// timer may be early, so a pair that only covers a row for longer need not touch it.
  template <bool kAnyOpen>
  void settle(Time until) {
    const KeyedRows& left = matcher_.left();
    unsettled_.append(due_.take_before(until));
    const auto fetch_cover = lookahead(covered_, unsettled_);
    const auto fetch_end = lookahead(left.rows().ends(), unsettled_);
    Buffer<Time> timers(unsettled_.size() + left.size() - left.first_new());
    ending_.clear();
    going_on_.clear();
    {
      BranchlessAppender ending(ending_, timers.size());
      BranchlessAppender going_on(going_on_, timers.size());
      const auto judge = [&, covered = covered_.data(), ends = left.rows().ends().data(),
                          announces = gaps_.announces()](RowIndex row) {
        const Part gap{covered[row], ends[row], row};
        const bool is_gap = all_hold(gap.from < gap.until, !kAnyOpen || open_pairs_[row] == 0);
        const bool outlasts = all_hold(is_gap, gap.until > until);
        ending.add_if(is_gap != outlasts, gap);
        going_on.add_if(all_hold(announces, outlasts, gap.from < until), gap);
        // A row may be listed twice, and its last gap ends only once.
        covered[row] = choose(is_gap != outlasts, gap.until, gap.from);
        const bool awaits_start = all_hold(announces, gap.from >= until);
        return choose(outlasts, choose(awaits_start, gap.from, gap.until - 1), kForever);
      };
      Time* timer = timers.data();
      for (std::size_t i = 0, count = unsettled_.size(); i < count; ++i) {
        fetch_cover(i);
        fetch_end(i);
        *timer++ = judge(unsettled_[i]);
      }
      for (RowIndex row = left.first_new(), size = left.size(); row < size; ++row)
        *timer++ = judge(row);
    }
    gaps_.finish(ending_);
    gaps_.announce(going_on_);
    for (std::size_t i = 0; i < unsettled_.size(); ++i) due_.set(unsettled_[i], timers[i]);
    due_.set_from(left.first_new(), std::span(timers).subspan(unsettled_.size()));
    unsettled_.clear();
  }

  void end_step() {
    const std::optional<Buffer<RowIndex>> live = matcher_.end_step();
    if (!live) return;
    covered_.retain(*live);
    if (!open_pairs_.empty()) open_pairs_.retain(*live);
    gaps_.retain(*live);
    due_.retain(*live);
  }

  void save_held(SavedState& state) const override {
    const auto [rows, table] = matcher_.save(state);
    table.set_numbers("covered until", rows, [&](RowIndex row) { return covered_[row]; });
    table.set_numbers("open pairs", rows,
                      [&](RowIndex row) { return open_pairs_.empty() ? 0 : open_pairs_[row]; });
    gaps_.save(rows, table, state);
  }

  void restore_held(const SavedState& state) override {
    matcher_.restore(state, reached());
    const SavedTable& table = state.table(kSideNames[kLeft]);
    covered_ = table.numbers("covered until");
    open_pairs_ = table.numbers<RowIndex>("open pairs");
    if (std::ranges::count(open_pairs_, 0) == std::ssize(open_pairs_)) open_pairs_ = {};
    gaps_.restore(table, state);
    due_.grow(table.size());
    unsettled_ = all_rows(table.size());
  }

  bool is_overwhelmed() const override { return matcher_.has_had_hot_key(); }

  std::size_t held_bytes() const override {
    return matcher_.bytes() + covered_.bytes() + open_pairs_.bytes() + gaps_.bytes() + due_.bytes();
  }

  bool gives_pairs_;
  IntervalEmitter gaps_;
  Matcher matcher_;
  // By left row.
  Buffer<Time> covered_;         // By the pairs whose ends are known.
  Buffer<RowIndex> open_pairs_;  // Empty until there is one.
  DueTimes due_;
  // Within a step.
  Buffer<RowIndex> unsettled_;  // The rows to look at when it ends, beside the new ones.
  Buffer<Part> ending_;
  Buffer<Part> going_on_;
};

}  // namespace

std::unique_ptr<SteppedOperator> make_pair_anti_join(JoinLayout layout,
                                                     const OperatorContext& context) {
  std::vector<std::size_t> outputs = layout.outputs;
  return std::make_unique<PairAntiJoin>(std::move(layout), std::move(outputs), false, context);
}

std::unique_ptr<Operator> make_inner_and_anti_join(JoinLayout layout,
                                                   std::vector<std::size_t> gap_outputs,
                                                   const OperatorContext& context) {
  return std::make_unique<PairAntiJoin>(std::move(layout), std::move(gap_outputs), true, context);
}

}  // namespace whilst
