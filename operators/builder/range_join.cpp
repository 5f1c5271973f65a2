#include "operators/builder/range_join.hpp"

#include "engine/plan/amendment.hpp"
#include "engine/text/times.hpp"
#include "engine/time/calendar.hpp"
#include "operators/basic/filter.hpp"
#include "operators/builder/time_columns.hpp"
#include "operators/join/join_node.hpp"
#include "operators/rows/read_lifetime.hpp"
#include "operators/rows/retime.hpp"
#include "operators/rows/stream_state.hpp"

namespace whilst::detail {
namespace {

/// A sum of columns and a constant.
struct LinearForm {
  std::vector<std::size_t> added;
  std::vector<std::size_t> subtracted;
  /// With months in the sum, the least that it can be.
  WideTime constant = 0;
  bool has_months = false;

  /// False unless the expression is such a sum, of times of that type.
  bool add(const Expr& expr, bool is_positive, Type time) {
    const ExprNode& node = expr.node();
    if (is_column(expr)) {
      (is_positive ? added : subtracted).push_back(node.position);
      return expr.type() == time;
    }
    if (is_literal(expr)) {
      constant += is_positive ? node.value.integer() : -WideTime{node.value.integer()};
      return !node.value.is_null() &&
             expr.type() == (time == Type::integer ? Type::integer : Type::duration);
    }
    if (is_call_of(expr, "add_months") && is_literal(node.args[1])) {
      const WideTime months =
          WideTime{node.args[1].node().value.integer()} * (is_positive ? 1 : -1);
      constant += months * (months > 0 ? 28 : 31) * kOneDay;
      has_months = true;
      return add(node.args[0], is_positive, time);
    }
    const bool is_sum = is_call_of(expr, "+");
    return (is_sum || is_call_of(expr, "-")) && node.args.size() == 2 &&
           add(node.args[0], is_positive, time) && add(node.args[1], is_positive == is_sum, time);
  }
};

/// Equal times overlap anyway, so an equality counts only with a distance in it.
bool may_bound(const Expr& term) {
  const auto is_sum = [](const Expr& side) {
    return is_call_of(side, "+") || is_call_of(side, "-");
  };
  return is_inequality(term) ||
         (is_call_of(term, "=") && std::ranges::any_of(term.node().args, is_sum));
}

/// For `earlier + constant <= later`, of which one is an end, and so no StartColumn. Such a join is
/// of events that overlap, which would hide the pairs that it asks for.
void check_bound_by_end(const LinearForm& form, const std::optional<StartColumn>& earlier,
                        const std::optional<StartColumn>& later) {
  const std::optional<StartColumn>& start = earlier ? earlier : later;
  if (!start || start->origin == StartColumn::Origin::read) return;
  if (earlier ? form.constant >= 0 : form.constant < 0) return;
  throw QueryError(
      "a join pairs events that overlap, or whose starts are within bounds, and this reaches past "
      "one side's end; join with extend(x, d) to reach further, or bound the time of at_end(x)");
}

/// How long after the left event the right one may start.
class TimeRange {
 public:
  /// Nothing unless the terms make a range join. A bound on one side alone does so only for points,
  /// since it has a meaning for events that overlap.
  static std::optional<TimeRange> find(const NodePtr& left, const NodePtr& right,
                                       std::span<const Expr> terms) {
    if (std::min(left->time_kind(), right->time_kind()) == TimeKind::timeless ||
        std::ranges::none_of(terms, may_bound))
      return std::nullopt;
    TimeRange range(left, right);
    for (const Expr& term : terms) {
      if (!range.narrow(term)) range.others_.push_back(term);
    }
    const bool are_points = range.left_.are_points() && range.right_.are_points();
    const int bounds = (range.has_least() ? 1 : 0) + (range.has_most() ? 1 : 0);
    return bounds >= (are_points ? 1 : 2) ? std::optional(range) : std::nullopt;
  }

  TimeKind time_kind() const { return kind_; }
  bool has_least() const { return least_ > kAlways; }
  bool has_most() const { return most_ < kForever; }
  WideTime least() const { return least_; }
  WideTime most() const { return most_; }
  /// The terms that the bounds do not stand for.
  Expr others() const { return conjunction(others_); }

  /// The events, each lasting for the distances from 0 to that.
  NodePtr reaching(const NodePtr& events, WideTime distance) const {
    if (distance < 0) return make_filter(events, false);
    if (distance >= kForever - 1) return make_forever(events);
    return make_lasting(events, static_cast<Time>(distance + 1), kind_, {kReach});
  }

 private:
  TimeRange(const NodePtr& left, const NodePtr& right)
      : left_(TimeColumns::of(left)),
        right_(TimeColumns::of(right)),
        kind_(common_time_kind(std::array{left, right})) {}

  /// Returns whether the bounds now say all that the term does.
  bool narrow(const Expr& term) {
    if (!may_bound(term)) return false;
    const std::string& name = term.node().function->name;
    if (name == "=") {
      narrow(term.node().args[0] <= term.node().args[1]);
      narrow(term.node().args[0] >= term.node().args[1]);
      return false;  // It may still serve as a key.
    }
    const Expr& less = term.node().args[name[0] == '<' ? 0 : 1];
    const Expr& greater = term.node().args[name[0] == '<' ? 1 : 0];
    const int gap = name.size() == 1 ? 1 : 0;
    if (!is_call_of(less, "abs")) return narrow(less, true, greater, gap);
    const bool is_exact = narrow(less.node().args[0], true, greater, gap);
    return narrow(less.node().args[0], false, greater, gap) && is_exact;
  }

  /// By `±less + gap <= greater`.
  bool narrow(const Expr& less, bool is_positive, const Expr& greater, int gap) {
    LinearForm form{{}, {}, gap};
    const Type time = type_of_times(kind_);
    if (!form.add(less, is_positive, time) || !form.add(greater, false, time) ||
        form.added.size() != 1 || form.subtracted.size() != 1)
      return false;
    const auto [of_left, of_right] = std::minmax(form.added[0], form.subtracted[0]);
    const std::size_t width = left_.starts.size();
    if (of_left >= width || of_right < width) return false;
    const std::optional<StartColumn>& l = left_.starts[of_left];
    const std::optional<StartColumn>& r = right_.starts[of_right - width];
    if ((l || left_.ends[of_left]) && (r || right_.ends[of_right - width]) && (!l || !r))
      check_bound_by_end(form, form.added[0] == of_left ? l : r, form.added[0] == of_left ? r : l);
    if (!l || !r || std::min(l->origin, r->origin) == StartColumn::Origin::read) return false;
    if (form.added[0] == of_right) {
      most_ = std::min(most_, -form.constant - r->offset.first + l->offset.last);
    } else {
      least_ = std::max(least_, form.constant - r->offset.last + l->offset.first);
    }
    return !form.has_months && l->offset.first == l->offset.last &&
           r->offset.first == r->offset.last;
  }

  TimeColumns left_;
  TimeColumns right_;
  TimeKind kind_;
  WideTime least_ = kAlways;
  WideTime most_ = kForever;
  std::vector<Expr> others_;
};

/// Each right event, over the starts of the left ones that it is in range of.
NodePtr covering(const NodePtr& right, const TimeRange& range) {
  if (!range.has_most()) {
    throw QueryError(
        "whether any later event matches is never known while more may come; bound the time from "
        "above too, as in `b.time BETWEEN a.time AND a.time + 1h`");
  }
  const NodePtr reach =
      range.reaching(right, range.has_least() ? range.most() - range.least() : kForever);
  return make_shift(reach, clamp_time(-range.most()), range.time_kind());
}

}  // namespace

bool is_inequality(const Expr& term) {
  return std::ranges::any_of(std::array{"<", "<=", ">", ">="},
                             [&](const char* name) { return is_call_of(term, name); });
}

NodePtr make_pairs(const NodePtr& left, const NodePtr& right, const Expr& predicate,
                   std::span<const Expr> later, std::span<const std::size_t> outputs) {
  std::vector<Expr> terms = conjuncts(predicate);
  terms.insert(terms.end(), later.begin(), later.end());
  const std::optional<TimeRange> range = TimeRange::find(left, right, terms);
  NodePtr overlaps = make_join(kInnerJoin, left, right, predicate, outputs);
  if (!range) return overlaps;
  const bool overlap_says_all = range->least() <= 0 && range->most() >= 0;
  const NodePtr pairs =
      make_join(kInnerJoin, range->reaching(left, std::max<WideTime>(range->most(), 0)),
                range->reaching(right, std::max<WideTime>(-range->least(), 0)),
                overlap_says_all ? range->others() : conjunction(terms), outputs);
  return make_amendment(overlaps, make_lasting(pairs, 1, range->time_kind(), {"a range join"}));
}

NodePtr join_to_left(const NodePtr& left, std::vector<SemiJoinSide> sides,
                     std::vector<std::size_t> outputs, const LeftJoin& join) {
  NodePtr overlaps = join(left, sides, outputs);
  bool has_range = false;
  for (SemiJoinSide& side : sides) {
    const auto range = TimeRange::find(left, side.node, conjuncts(side.predicate));
    if (range) side = {covering(side.node, *range), range->others()};
    has_range |= range.has_value();
  }
  if (!has_range) return overlaps;
  if (TimeColumns::of(left).are_points())
    return make_amendment(overlaps, join(left, sides, outputs));

  // The start and the end go between the two sides' columns.
  const std::size_t width = left->schema().size();
  const auto moved_on = [=](std::size_t column) { return column < width ? column : column + 2; };
  for (SemiJoinSide& side : sides) {
    side.predicate = replace_columns(side.predicate, [&](const ExprNode& column) {
      return column_ref(moved_on(column.position), column.type);
    });
  }
  const std::size_t count = outputs.size();
  std::ranges::transform(outputs, outputs.begin(), moved_on);
  outputs.push_back(width + 1);
  const TimeKind kind = left->time_kind();
  const NodePtr points =
      make_lasting(make_read_lifetime(left, type_of_times(kind), true), 1, kind, {"a range join"});
  return make_amendment(overlaps,
                        select_columns(make_ending_at(join(points, sides, outputs), count),
                                       positions_from(0, count)));
}

}  // namespace whilst::detail
