#include <algorithm>

#include "operators/common/parts.hpp"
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
        gaps_(std::move(gap_outputs), context.partition),
        matcher_(std::move(layout), context) {}

 private:
  /// How far a left event is covered.
  struct Cover {
    Time until;
    std::size_t open_pairs;
  };

  void begin_step(const Step& step, Output& out) override {
    const EndedPairs ended = matcher_.begin_step(step);
    if (gives_pairs_) out.branch(kPairs).send(ended.closes);
    const KeyedRows& left = matcher_.left();
    gaps_.grow(left.size());
    due_.grow(left.size());
    for (RowIndex row = left.first_new(); row < left.size(); ++row) {
      covers_.push_back({left.rows().starts()[row], 0});
      revisit(row);
    }
    for (const RowIndex row : left.closed()) revisit(row);
    for (std::size_t i = 0; i < ended.left_rows.size(); ++i) {
      Cover& cover = covers_[ended.left_rows[i]];
      cover = {std::max(cover.until, ended.closes.ends[i]), cover.open_pairs - 1};
      revisit(ended.left_rows[i]);
    }
  }

  bool continue_step(Time until, Output& out) override {
    const Pairs pairs = matcher_.next_pairs();
    if (gives_pairs_ && !pairs.lifetimes.empty())
      out.branch(kPairs).send(pairs.lifetimes.with_columns(matcher_.outputs(pairs)));
    for (std::size_t i = 0; i < pairs.lifetimes.size(); ++i) add_pair(pairs, i);
    const bool done = matcher_.step_done();
    if (done) {
      for (const RowIndex row : due_.take_before(until)) settle(row, until);
    }
    gaps_.send(matcher_.left().rows().columns(), gives_pairs_ ? out.branch(kGaps) : out);
    if (done) end_step();
    return done;
  }

  /// Has the row settled when this step ends.
  void revisit(RowIndex row) { due_.set(row, kAlways); }

  void add_pair(const Pairs& pairs, std::size_t i) {
    const RowIndex row = pairs.rows[kLeft][i];
    Cover& cover = covers_[row];
    if (cover.open_pairs == 0) gaps_.end(row, cover.until, pairs.lifetimes.starts[i]);
    if (pairs.lifetimes.ids.empty() || pairs.lifetimes.ids[i] == kWhole) {
      cover.until = std::max(cover.until, pairs.lifetimes.ends[i]);
    } else {
      ++cover.open_pairs;
    }
    revisit(row);
  }

  /// Gives what is certain of the row's next gap, and sets its timer for when more will be.
  void settle(RowIndex row, Time until) {
    const Cover cover = covers_[row];
    const Time end = matcher_.left().rows().ends()[row];
    if (cover.open_pairs > 0) return;
    if (end <= until) {
      gaps_.finish(row, cover.until, end);
    } else if (cover.until < until) {
      gaps_.announce(row, cover.until);
      due_.set(row, end - 1);
    } else {
      due_.set(row, cover.until);
    }
  }

  void end_step() {
    const std::optional<Buffer<RowIndex>> live = matcher_.end_step();
    if (!live) return;
    covers_.retain(*live);
    gaps_.retain(*live);
    due_.retain(*live);
  }

  void save_held(SavedState& state) const override {
    const auto [rows, table] = matcher_.save(state);
    table.set_numbers("covered until", rows, [&](RowIndex row) { return covers_[row].until; });
    table.set_numbers("open pairs", rows, [&](RowIndex row) { return covers_[row].open_pairs; });
    gaps_.save(rows, table, state);
  }

  void restore_held(const SavedState& state) override {
    matcher_.restore(state, reached());
    const SavedTable& table = state.table(kSideNames[kLeft]);
    const auto until = table.numbers("covered until");
    const auto open_pairs = table.numbers<std::size_t>("open pairs");
    gaps_.restore(table, state);
    due_.grow(table.size());
    for (RowIndex row = 0; row < table.size(); ++row) {
      covers_.push_back({until[row], open_pairs[row]});
      revisit(row);
    }
  }

  std::size_t held_bytes() const override {
    return matcher_.bytes() + covers_.bytes() + gaps_.bytes() + due_.bytes();
  }

  bool gives_pairs_;
  Parts gaps_;
  Matcher matcher_;
  Buffer<Cover> covers_;
  DueTimes due_;
};

}  // namespace

std::unique_ptr<Operator> make_pair_anti_join(JoinLayout layout, const OperatorContext& context) {
  std::vector<std::size_t> outputs = layout.outputs;
  return std::make_unique<PairAntiJoin>(std::move(layout), std::move(outputs), false, context);
}

std::unique_ptr<Operator> make_inner_and_anti_join(JoinLayout layout,
                                                   std::vector<std::size_t> gap_outputs,
                                                   const OperatorContext& context) {
  return std::make_unique<PairAntiJoin>(std::move(layout), std::move(gap_outputs), true, context);
}

}  // namespace whilst
