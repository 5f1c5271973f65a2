#include <fmt/format.h>

#include "engine/data/order.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/aggregate/aggregate_node.hpp"
#include "operators/common/grid.hpp"

namespace whilst {
namespace {

/// All groups are in the same window. It keeps their aggregates, and no rows.
class Tumbling : public SteppedOperator {
 public:
  Tumbling(Grid grid, const AggregateLayout& layout, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        grid_(std::move(grid)),
        layout_(layout.rows),
        aggregator_(layout, false, context),
        sweeps_(context.batch_size) {}

 private:
  /// With so many rows in one window, it pays to add them by themselves.
  static constexpr std::size_t kManyRows = 256;

  void begin_step(const Step& step, Output& out) override {
    for (const Batch& batch : step.inputs[0].batches) {
      groups_.clear();
      keys_.assign(pick(batch.columns, layout_.key), batch.size(), groups_);
      is_listed_.pad(keys_.size(), 0);
      const Batch stored = batch.with_columns(pick(batch.columns, layout_.stored));
      for (std::size_t first = 0; first < batch.size();) first = add_window_of(stored, first, out);
      aggregator_.send(keys_, stored.columns, out);
    }
  }

  /// Adds the rows that are in the window of the one at `first`, and returns where they end.
  std::size_t add_window_of(const Batch& batch, std::size_t first, Output& out) {
    if (batch.starts[first] >= window_.end) {
      give(listed_.size());
      window_ = grid_.cell_at(batch.starts[first]);
    }
    const std::size_t count = count_before(batch.starts, window_.end) - first;
    const Rows groups = std::span(groups_).subspan(first, count);
    list(groups);
    if (count >= kManyRows) {
      aggregator_.send(keys_, batch.columns, out);
      aggregator_.add_rows(groups, keys_, batch.slice(first, count).columns);
    } else {
      for (std::size_t row = first; row < first + count; ++row)
        aggregator_.note(groups_[row], static_cast<RowIndex>(row), 1);
    }
    return first + count;
  }

  void list(Rows groups) {
    if (listed_.size() == keys_.size()) return;
    BranchlessAppender listed(listed_, groups.size());
    RowIndex* is_listed = is_listed_.data();
    for (const Group group : groups) listed.add_if(std::exchange(is_listed[group], 1) == 0, group);
  }

  /// Notes the results of up to so many more groups. Returns whether that was all.
  bool give(std::size_t most) {
    const Rows groups = std::span(listed_).subspan(given_, std::min(most, listed_.size() - given_));
    Aggregator::Notes notes(aggregator_, groups.size());
    for (const Group group : groups) {
      notes.add({group, 0, true, true, 0}, {window_.start, window_.end});
      is_listed_[group] = 0;
    }
    sweeps_.note_closed(groups.size());
    given_ += groups.size();
    if (given_ < listed_.size()) return false;
    listed_.clear();
    given_ = 0;
    return true;
  }

  bool continue_step(Time until, Output& out) override {
    if (until >= window_.end) {
      const bool done = give(batch_size());
      aggregator_.send(keys_, {}, out);
      if (!done) return false;
      if (until != kForever) window_ = grid_.cell_at(until);
    }
    if (sweeps_.due(held_bytes(), until)) sweep();
    return true;
  }

  Time cti_after(Time /*until*/) override { return window_.start; }

  void sweep() {
    std::ranges::sort(listed_);
    keys_.retain(listed_);
    aggregator_.retain(listed_);
    list_all();
    sweeps_.swept_open(held_bytes(), listed_.size());
  }

  void list_all() {
    listed_ = all_rows(keys_.size());
    is_listed_ = Buffer<RowIndex>(keys_.size(), 1);
  }

  void save_held(SavedState& state) const override {
    aggregator_.save_groups(listed_, state.add("groups", keys_.save(listed_)));
    aggregator_.save(state);
  }

  void restore_held(const SavedState& state) override {
    keys_.restore(state.table("groups"));
    list_all();
    if (!listed_.empty()) window_ = grid_.cell_at(reached());
    aggregator_.restore_groups(state.table("groups"));
    aggregator_.restore(state);
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + is_listed_.bytes() + listed_.bytes() + aggregator_.bytes();
  }

  Grid grid_;
  KeyedRows::Layout layout_;
  KeyTable keys_{true};
  Aggregator aggregator_;
  Buffer<Group> groups_;  // Of the batch at hand.
  Grid::Cell window_{kAlways, kAlways};
  Buffer<Group> listed_;  // Those with rows in the window.
  Buffer<RowIndex> is_listed_;
  std::size_t given_ = 0;
  SweepSchedule sweeps_;
};

WindowPlan plan_tumble(Arguments& arguments) {
  const Grid grid(arguments);
  const std::string description = fmt::format("TUMBLE({})", grid.description());
  const auto sources = [=](Bounds window) {
    const Span live = window.span();
    return Bounds{Span::of_lifetime(grid.cell_at(live.first).start, grid.cell_at(live.last).end)};
  };
  return {.description = description,
          .starts = StartRange{.function = description, .least = grid.cell_at(kAlways).end},
          .empties = WindowPlan::Empties::windows,
          .series = WindowSeries(grid),
          .lookback = {Lookback::Kind::merges, sources},
          .make = make_window<Tumbling>(grid)};
}

}  // namespace

WindowKind tumble_window() {
  return {{"TUMBLE",
           "TUMBLE(size [, offset] [, time_zone => name] [, fill => length])",
           1,
           2,
           {"time_zone", "fill"}},
          plan_tumble};
}

}  // namespace whilst
