#include <fmt/format.h>

#include "engine/base/wide_time.hpp"
#include "engine/state/due_times.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/aggregate/aggregate_node.hpp"

namespace whilst {

namespace {

/// A group's run of starts ends a gap after the last, or once it has its longest length. It keeps
/// their aggregates, and no rows.
class Sessions : public SteppedOperator {
 public:
  Sessions(Time gap, Time longest, const AggregateLayout& layout, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        gap_(gap),
        longest_(longest),
        layout_(layout.rows),
        aggregator_(layout, false, context),
        sweeps_(context.batch_size) {}

 private:
  using Run = Aggregator::Lifetime;
  static constexpr Run kNoRun{kAlways, kAlways};

  void begin_step(const Step& step, Output& out) override {
    for (const Batch& batch : step.inputs[0].batches) {
      groups_.clear();
      keys_.assign(pick(batch.columns, layout_.key), batch.size(), groups_);
      runs_.pad(keys_.size(), kNoRun);
      starts_.grow(keys_.size());
      last_ticks_.grow(keys_.size());
      add(batch.starts);
      aggregator_.send(keys_, pick(batch.columns, layout_.stored), out);
    }
    due_ = last_ticks_.take_before(step.until);
    next_due_ = 0;
  }

  Time end_of(Time first, Time last) const {
    const Time end = add_clamped(last, gap_);
    return longest_ == kForever ? end : std::min(end, add_clamped(first, longest_));
  }

  void add(std::span<const Time> starts) {
    const Group* groups = groups_.data();
    Run* runs = runs_.data();
    const std::span<GroupChange> changes = aggregator_.note_rows(groups_);
    for (RowIndex row = 0; row < starts.size(); ++row) {
      Run& run = runs[groups[row]];
      if (starts[row] < run.end) [[likely]] {
        run.end = end_of(run.start, starts[row]);
        continue;
      }
      if (run.end != kNoRun.end) aggregator_.restart_before(changes[row], run);
      run = {starts[row], end_of(starts[row], starts[row])};
      starts_.set(groups[row], run.start);
      last_ticks_.set(groups[row], run.end - 1);
    }
  }

  bool continue_step(Time until, Output& out) override {
    while (next_due_ < due_.size() && aggregator_.unsent() < batch_size())
      end_if_over(due_[next_due_++], until);
    aggregator_.send(keys_, {}, out);
    if (next_due_ < due_.size()) return false;
    if (sweeps_.due(held_bytes(), until)) sweep();
    return true;
  }

  /// A timer is set when its run begins, so the run may have been extended since.
  void end_if_over(Group group, Time until) {
    const Run run = runs_[group];
    if (run.end > until) {
      last_ticks_.set(group, run.end - 1);
      return;
    }
    aggregator_.emit(group, run, true);
    runs_[group] = kNoRun;
    starts_.set(group, kForever);
    sweeps_.note_closed(1);
  }

  Time cti_after(Time until) override { return std::min(starts_.earliest(), until); }

  Buffer<Group> running_groups() const {
    return rows_where(keys_.size(), [&](Group group) { return starts_.is_set(group); });
  }

  void sweep() {
    const Buffer<Group> running = running_groups();
    keys_.retain(running);
    runs_.retain(running);
    starts_.retain(running);
    last_ticks_.retain(running);
    aggregator_.retain(running);
    sweeps_.swept_open(held_bytes(), running.size());
  }

  void save_held(SavedState& state) const override {
    const Buffer<Group> running = running_groups();
    SavedTable& table = state.add("groups", keys_.save(running));
    table.set_numbers("start", running, [&](Group group) { return runs_[group].start; });
    table.set_numbers("end", running, [&](Group group) { return runs_[group].end; });
    aggregator_.save_groups(running, table);
    aggregator_.save(state);
  }

  void restore_held(const SavedState& state) override {
    const SavedTable& table = state.table("groups");
    const auto starts = table.numbers("start");
    const auto ends = table.numbers("end");
    starts_.grow(table.size());
    last_ticks_.grow(table.size());
    for (const Group group : keys_.restore(table)) {
      runs_.push_back({starts[group], ends[group]});
      starts_.set(group, starts[group]);
      last_ticks_.set(group, ends[group] - 1);
    }
    aggregator_.restore_groups(table);
    aggregator_.restore(state);
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + runs_.bytes() + starts_.bytes() + last_ticks_.bytes() +
           aggregator_.bytes();
  }

  Time gap_;
  Time longest_;
  KeyedRows::Layout layout_;
  KeyTable keys_{true};
  Aggregator aggregator_;
  Buffer<Group> groups_;  // Of the batch at hand.
  // By group.
  Buffer<Run> runs_;
  DueTimes starts_;
  DueTimes last_ticks_;
  Buffer<Group> due_;
  std::size_t next_due_ = 0;
  SweepSchedule sweeps_;
};

WindowPlan plan_session(Arguments& arguments) {
  arguments.require_starts();
  const Time gap = arguments.length(0, "gap", Arguments::Sign::positive);
  const std::optional<Time> longest = arguments.length_option("max");
  const auto sources = [=](Bounds session) { return Bounds{session.span().moved(1 - gap, 0)}; };
  return {.description = fmt::format("SESSION({}{})", arguments.describe(gap),
                                     longest ? ", max => " + arguments.describe(*longest) : ""),
          .starts = StartRange{"SESSION"},
          .has_cti_by_key = true,
          .lookback = {.kind = Lookback::Kind::merges, .sources = sources, .is_unbounded = true},
          .make = make_window<Sessions>(gap, longest.value_or(kForever))};
}

}  // namespace

WindowKind session_window() {
  return {{"SESSION", "SESSION(gap [, max => length])", 1, 1, {"max"}}, plan_session};
}

}  // namespace whilst
