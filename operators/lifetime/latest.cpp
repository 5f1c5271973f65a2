#include <fmt/core.h>

#include "operators/common/interval_emitter.hpp"
#include "operators/common/lifetime_node.hpp"
#include "operators/common/recent_rows.hpp"
#include "operators/rows/stream_function.hpp"

namespace whilst {
namespace {

/// Each event lasts until the next one with its key starts, or its key is forgotten.
class Latest : public SteppedOperator {
 public:
  Latest(const LifetimeColumns& columns, Time within, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        recent_({*columns.key, columns.all}, 1, within, context.batch_size),
        parts_(columns.all, context.partition) {}

 private:
  void begin_step(const Step& step, Output& /*out*/) override { recent_.admit(step.inputs[0]); }

  bool continue_step(Time until, Output& out) override {
    const KeyedRows& rows = recent_.rows();
    const Buffer<Time>& starts = rows.rows().starts();
    parts_.grow(rows.size());
    const auto finish = [&](RowIndex row, Time end) { parts_.finish(row, starts[row], end); };
    for (RowIndex row = rows.first_new(); row < rows.size(); ++row) {
      recent_.forget_by(starts[row], finish);
      if (const RowIndex before = recent_.push(row); before != kNoRow) finish(before, starts[row]);
    }
    recent_.forget_by(until, finish);
    for (RowIndex row = rows.first_new(); row < rows.size(); ++row)
      parts_.announce(row, starts[row]);
    parts_.send(rows.rows().columns(), out);
    if (const auto kept = recent_.end_step(until)) parts_.retain(kept->rows);
    return true;
  }

  void save_held(SavedState& state) const override {
    parts_.save(recent_.recent(), state.add("events", recent_.save()), state);
  }

  void restore_held(const SavedState& state) override {
    recent_.restore(state.table("events"));
    parts_.restore(state.table("events"), state);
  }

  std::size_t held_bytes() const override { return recent_.bytes() + parts_.bytes(); }

  RecentRows recent_;
  IntervalEmitter parts_;
};

NodePtr latest(RowScope& rows, Arguments& arguments) {
  for (const Expr& key : arguments.positional()) {
    if (is_literal(key) && !key.node().value.is_null() && !is_true(key))
      arguments.fail("key",
                     "is a constant, which tells no events apart; name a column, without quotes");
  }
  const LifetimeColumns read{rows.key(arguments.positional()),
                             rows.ties(arguments.option("order_by"))};
  const Time within = within_of(arguments);
  const bool is_bounded = within != kForever;
  const bool has_key = !read.key->empty() && arguments.time_kind() != TimeKind::timeless;
  return make_lifetime_node(
      rows.node(),
      {.name = "latest",
       .detail = is_bounded ? fmt::format("within {} ", arguments.describe(within)) : "",
       .time_kind = is_bounded ? arguments.time_kind() : TimeKind::timeless,
       .pace = LifetimeOperator::Pace::by_start,
       .columns = read,
       .lifetimes = Lifetimes::unknown,
       .warning =
           [=](const Properties& /*input*/) {
             return warn_of_kept_keys("latest", has_key, within);
           },
       .lookback =
           Lookback{
               .kind = Lookback::Kind::replaces, .sources = Lookback::by_start, .within = within},
       .make =
           [=](const LifetimeColumns& columns, const OperatorContext& context) {
             return std::make_unique<Latest>(columns, within, context);
           }});
}

}  // namespace

StreamFunction latest_function() {
  return {{"latest",
           "latest(x, key… [, within => length] [, order_by => value])",
           0,
           SIZE_MAX,
           {"within", "order_by"}},
          latest};
}

}  // namespace whilst
