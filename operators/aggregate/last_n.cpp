#include <fmt/format.h>

#include "operators/aggregate/aggregate_node.hpp"
#include "operators/common/recent_rows.hpp"

namespace whilst {

namespace {

/// At each start of a group, the aggregates of its latest rows.
class LastN : public SteppedOperator {
 public:
  LastN(std::size_t count, Time within, const AggregateLayout& layout,
        const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        recent_(layout.rows, count, within, context.batch_size),
        aggregator_(layout, true, context) {}

 private:
  void begin_step(const Step& step, Output& /*out*/) override {
    recent_.admit(step.inputs[0]);
    owed_at_.pad(recent_.keys().size(), kForever);
  }

  bool continue_step(Time until, Output& out) override {
    const KeyedRows& rows = recent_.rows();
    for (RowIndex row = rows.first_new(); row < rows.size(); ++row) {
      const Group group = rows.groups()[row];
      const Time start = rows.rows().starts()[row];
      forget_by(start);
      if (owed_at_[group] < start) settle(group);
      owed_at_[group] = start;
      aggregator_.note(group, row, 1);
      if (const RowIndex oldest = recent_.push(row); oldest != kNoRow)
        aggregator_.note(group, oldest, -1);
    }
    for (RowIndex row = rows.first_new(); row < rows.size(); ++row) settle(rows.groups()[row]);
    forget_by(until);
    aggregator_.send(recent_.keys(), rows.rows().columns().share(), out);
    if (const auto kept = recent_.end_step(until)) {
      owed_at_.retain(kept->groups);
      aggregator_.retain(kept->groups);
    }
    return true;
  }

  void forget_by(Time now) {
    recent_.forget_by(now, [&](RowIndex row, Time /*when*/) {
      const Group group = recent_.rows().groups()[row];
      settle(group);
      aggregator_.note(group, row, -1);
    });
  }

  void settle(Group group) {
    const Time start = std::exchange(owed_at_[group], kForever);
    if (start != kForever) aggregator_.emit(group, {start, start + 1});
  }

  void save_held(SavedState& state) const override {
    state.add("events", recent_.save());
    aggregator_.save(state);
  }

  void restore_held(const SavedState& state) override {
    recent_.restore(state.table("events"));
    aggregator_.note_rows(recent_.rows().groups());
    aggregator_.restore(state);
  }

  std::size_t held_bytes() const override {
    return recent_.bytes() + owed_at_.bytes() + aggregator_.bytes();
  }

  RecentRows recent_;
  Aggregator aggregator_;
  Buffer<Time> owed_at_;  // For each group, the start whose result is yet to be taken, or kForever.
};

WindowPlan plan_last_n(Arguments& arguments) {
  arguments.require_starts();
  const std::size_t count = arguments.count(0, "count");
  const Time within = within_of(arguments);
  return {.description =
              fmt::format("LAST_N({}{})", count, describe_within(within, arguments.time_kind())),
          .starts = StartRange{"LAST_N"},
          .orders_ties = true,
          .warning = warn_of_kept_keys("LAST_N", true, within),
          .lookback = {.kind = Lookback::Kind::merges, .latest = count},
          .make = make_window<LastN>(count, within)};
}

}  // namespace

WindowKind last_n_window() {
  return {{"LAST_N",
           "LAST_N(count [, within => length] [, order_by => value])",
           1,
           1,
           {"within", "order_by"}},
          plan_last_n};
}

}  // namespace whilst
