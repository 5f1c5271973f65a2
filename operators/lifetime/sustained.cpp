#include "engine/exec/open_events.hpp"
#include "operators/basic/project.hpp"
#include "operators/common/lifetime_node.hpp"
#include "operators/common/start_range.hpp"
#include "operators/join/join_node.hpp"
#include "operators/lifetime/stitch.hpp"
#include "operators/rows/stream_function.hpp"

namespace whilst {
namespace {

/// `[s + length, e)`. An open event waits until the CTI shows that something of it is left.
class Sustained : public Operator {
 public:
  Sustained(Time length, const OperatorContext& context)
      : length_(length),
        starts_(StartRange::movable_by("sustained", length)),
        context_(context),
        open_(true, context.batch_size) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    Faults faults;
    starts_.check(batch, faults);
    Batch later = without_bad_rows(batch, faults, context_);
    Buffer<Time> starts(later.size());
    std::ranges::transform(later.starts, starts.data(),
                           [&](Time start) { return start == kAlways ? start : start + length_; });
    later.starts = starts.share();
    send_unless_empty(open_.hold(later), out);
  }

  void on_closes(Port /*port*/, const Closes& closes, Output& out) override {
    send_unless_empty(open_.close(closes), out);
    out.send(closes);
  }

  void on_cti(Port /*port*/, Time cti, Output& out) override {
    out.send(open_.release_before(cti));
    out.advance(cti);
  }

  void save(SavedState& state) const override { state.add("open", open_.save()); }
  void restore(const SavedState& state) override { open_.restore(state.table("open")); }

  std::size_t state_bytes() const override { return open_.bytes(); }

 private:
  static void send_unless_empty(const Batch& whole, Output& out) {
    out.send(whole.gather(rows_where(
        whole.size(), [&](RowIndex row) { return whole.starts[row] < whole.ends[row]; })));
  }

  Time length_;
  StartRange starts_;
  OperatorContext context_;
  OpenEvents open_;
};

std::optional<Warning> warn_of_short_events(const Properties& input) {
  if (input.lifetimes == Lifetimes::points) {
    return Warning{
        Warning::Kind::doubtful_result,
        "`sustained` judges each event alone, and these are points, so it gives nothing; give them "
        "lifetimes with latest(…) or lasting(…), and merge those with SELECT DISTINCT"};
  }
  if (input.has_overlapping_windows) {
    return Warning{
        Warning::Kind::doubtful_result,
        "`sustained` is given HOP windows that overlap, so a moment's blip lasts as long as a "
        "window, and passes for sustained; use TUMBLE, or put lasting(at_end(…), hop) around them"};
  }
  if (!input.is_cut_by_aggregate()) return std::nullopt;
  return Warning{
      Warning::Kind::doubtful_result,
      std::string("`sustained` judges each event alone, and ") +
          (input.lifetimes == Lifetimes::by_value
               ? "a DISTINCT that holds an aggregate's value begins a new one whenever that changes"
               : "an aggregate begins a new one at every change or window") +
          "; name what stays the same, as in sustained(x, d, host), or sustained(x, d, true) if "
          "there is no key"};
}

NodePtr make_sustained(const NodePtr& input, Time length, const Arguments& arguments) {
  const auto sources = [=](Bounds held) { return Bounds{held.starts.moved(-length), held.ends}; };
  return make_lifetime_node(
      input, {.name = "sustained",
              .detail = arguments.describe(length),
              .time_kind = arguments.time_kind(),
              .pace = LifetimeOperator::Pace::by_cti,
              .can_fail = true,
              .warning = warn_of_short_events,
              .lookback = Lookback{.sources = sources, .held_for = length},
              .make = [=](const LifetimeColumns& /*columns*/, const OperatorContext& context) {
                return std::make_unique<Sustained>(length, context);
              }});
}

/// A key's runs are disjoint, so an event meets one at most, and an inner join repeats none.
NodePtr sustained(RowScope& rows, Arguments& arguments) {
  const Time length = arguments.length(0, "length", Arguments::Sign::not_negative);
  const auto keys = std::span(arguments.positional()).subspan(1);
  for (const Expr& key : keys) {
    if (is_literal(key) && key.type() != Type::boolean && key.type() != Type::null)
      arguments.fail("key", "is a constant; name a column, without quotes, or write true for none");
  }
  if (length == 0 || arguments.time_kind() == TimeKind::timeless) return rows.node();
  if (keys.empty()) return make_sustained(rows.node(), length, arguments);

  const std::vector<std::size_t> key = rows.key(keys);
  const NodePtr keys_alone = detail::select_columns(rows.node(), key);
  // Under other names, so that the join leaves those of the events as they are.
  Row renamed;
  for (const auto& [name, value] : columns_of(keys_alone->schema()))
    renamed.add(name + " held", value);
  const NodePtr runs = make_distinct(make_project(keys_alone, renamed));
  return make_join_on_key(kInnerJoin, rows.node(), key, make_sustained(runs, length, arguments));
}

}  // namespace

StreamFunction sustained_function() {
  return {{"sustained", "sustained(x, length [, key…])", 1, SIZE_MAX}, sustained};
}

}  // namespace whilst
