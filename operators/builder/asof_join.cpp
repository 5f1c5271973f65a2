// The as-of join, as macros. By time it is a join with `latest`, or looking ahead an until join. By
// any other value, each right row is matched up to the value of the next.

#include <whilst/stream.hpp>

#include "engine/expr/functions.hpp"
#include "operators/builder/joins.hpp"
#include "operators/builder/range_join.hpp"
#include "operators/builder/time_columns.hpp"
#include "operators/common/arguments.hpp"
#include "operators/join/join_node.hpp"
#include "operators/rows/retime.hpp"

namespace whilst::detail {
namespace {

/// No value of the type is beyond it. Null where there is no such value.
Value extreme_of(Type type, bool is_greatest) {
  using Limits = std::numeric_limits<double>;
  if (type == Type::real) return is_greatest ? Limits::quiet_NaN() : -Limits::infinity();
  if (type == Type::string) return is_greatest ? "\xFF" : "";
  if (holds_text(type) || type == Type::null) return Value::null_of(type);
  return {type, is_greatest ? INT64_MAX : INT64_MIN};
}

class AsOfJoin {
 public:
  AsOfJoin(const UntypedStream& left, const UntypedStream& right,
           const UntypedStream::Binary<Expr>& predicate, AsOf options, bool last_is_inequality)
      : l_{left.state().to_meet_others()},
        r_{right.state().to_meet_others()},
        options_(std::move(options)),
        left_times_(TimeColumns::of(l_.stream.node)),
        right_times_(TimeColumns::of(r_.stream.node)) {
    std::vector<Expr> terms = conjuncts(as_condition(predicate(l_.row(), r_.row()), "a join"));
    if (last_is_inequality && !terms.empty() && is_call_of(terms.back(), "=")) {
      const std::vector<Expr> both = terms.back().node().args;
      if (!are_events() || is_time(both[0]) || is_time(both[1])) terms.back() = both[0] >= both[1];
    }
    take_inequality(terms);
    for (const Expr& term : terms) sort_term(term);
    check();
  }

  /// The left's columns, and then the right's.
  UntypedStream build() const {
    const UntypedStream right = UntypedStream(r_.stream).where(
        [&](const Row& r) { return on({}, r, conjunction(filters_)); });
    if (!is_by_time()) return by_value(UntypedStream(l_.stream), right);
    const bool keeps_ends = !left_times_.are_points();
    const UntypedStream left = UntypedStream(l_.stream).with_times(keeps_ends);
    require_starts("ASOF JOIN", left.time_kind());
    const UntypedStream points(
        left.state().over(make_lasting(left.state().node, 1, TimeKind::timeless, {"ASOF JOIN"})));
    const UntypedStream joined =
        looks_back_ ? back_in_time(points, right) : ahead_in_time(points, right);
    const StreamState& state = joined.state();
    const std::size_t width = left.schema().size();
    return selected(
        keeps_ends ? UntypedStream(state.over(make_ending_at(state.node, width - 1))) : joined,
        [&](const Row& row) {
          return side_by_side(row.slice(0, l_.stream.schema.size()),
                              row.slice(width, right_width()));
        });
  }

 private:
  using Predicate = UntypedStream::Binary<Expr>;

  std::size_t right_width() const { return r_.stream.schema.size(); }
  bool are_events() const {
    return std::min(l_.stream.node->time_kind(), r_.stream.node->time_kind()) != TimeKind::timeless;
  }
  bool is_by_time() const { return !compared_ || is_time((*compared_)[kRight]); }
  bool is_time(const Expr& value) const {
    return is_column(value) &&
           (value.node().row == l_.id ? left_times_ : right_times_).is_start(value.node().position);
  }

  Reads sides_of(const Expr& expr) const {
    const auto reads = [&](const Variable& side) {
      return any_part(
          expr, [&](const Expr& part) { return is_column(part) && part.node().row == side.id; });
    };
    if (reads(l_)) return reads(r_) ? Reads::both : Reads::left;
    return reads(r_) ? Reads::right : Reads::neither;
  }

  /// The left's half of a comparison between the sides, and the right's.
  std::optional<std::array<Expr, 2>> halves_of(const Expr& comparison) const {
    std::array halves{comparison.node().args[0], comparison.node().args[1]};
    if (sides_of(halves[0]) == Reads::right) std::swap(halves[0], halves[1]);
    const bool is_between =
        sides_of(halves[0]) == Reads::left && sides_of(halves[1]) == Reads::right;
    return is_between ? std::optional(halves) : std::nullopt;
  }

  /// Of several, one between the times, or else the first.
  void take_inequality(std::vector<Expr>& terms) {
    const auto merit = [&](const Expr& term) {
      if (!is_inequality(term) || !halves_of(term)) return 0;
      return std::ranges::all_of(term.node().args, [&](const Expr& arg) { return is_time(arg); })
                 ? 2
                 : 1;
    };
    const auto best = std::ranges::max_element(terms, {}, merit);
    if (best == terms.end() || merit(*best) == 0) return;
    const std::string& name = best->node().function->name;
    compared_ = halves_of(*best);
    looks_back_ = (name[0] == '>') == (sides_of(best->node().args[0]) == Reads::left);
    is_strict_ = name.size() == 1;
    inequality_ = *best;
    terms.erase(best);
  }

  void sort_term(const Expr& term) {
    if (sides_of(term) == Reads::right) {
      filters_.push_back(term);
      return;
    }
    matches_.push_back(term);
    const bool is_null_safe =
        is_call_of(term, "NOT") && is_call_of(term.node().args[0], "IS DISTINCT FROM");
    const auto halves = is_null_safe || is_call_of(term, "=")
                            ? halves_of(is_null_safe ? term.node().args[0] : term)
                            : std::nullopt;
    if (halves) right_key_.add("", (*halves)[kRight]);
    has_residual_ |= !halves && sides_of(term) == Reads::both;
  }

  void check() const {
    if (!compared_ && !are_events()) {
      throw QueryError(
          "a table has no times, so its ASOF JOIN needs an inequality between the sides, as in "
          "`l.day >= r.since`");
    }
    if (compared_ && is_by_time() && !is_time((*compared_)[kLeft])) {
      throw QueryError(
          "an ASOF JOIN can compare the right side's time only with the left side's own; make this "
          "value the left input's `time`, or move its events with shift(x, d)");
    }
    const auto is_end = [&](const Expr& value) {
      return is_column(value) && value.node().row == r_.id &&
             right_times_.ends[value.node().position];
    };
    if (compared_ && is_end((*compared_)[kRight]))
      throw QueryError(
          "an ASOF JOIN goes by the right side's starts; join with at_end(x) for its ends");
    if (options_.keeps_right && (is_by_time() || has_residual_ || !filters_.empty())) {
      throw QueryError(
          "a RIGHT or FULL ASOF JOIN takes only equalities and one inequality, and not between "
          "times; write ASOF LEFT JOIN");
    }
  }

  /// Rows that are left empty are not read.
  Expr on(const Row& l, const Row& r, const Expr& expr) const {
    return reading(reading(expr, l_, l), r_, r);
  }

  Row right_key(const Row& r) const {
    Row key;
    for (const Row::Item& item : right_key_) key.add("", on({}, r, item.value));
    return key;
  }

  static UntypedStream function_of(const UntypedStream& stream, const char* name,
                                   const Row& arguments = {}) {
    return stream.apply(name, [&](const Row& /*row*/) { return arguments; });
  }

  TimeKind time_kind() const {
    return common_time_kind(std::array{l_.stream.node, r_.stream.node});
  }

  Expr length(Time ticks) const {
    return Value(time_kind() == TimeKind::ticks ? Type::integer : Type::duration, ticks);
  }

  /// How many starts of the left a right event can match.
  std::optional<Expr> reach() const {
    if (!options_.within) return std::nullopt;
    Arguments given({"WITHIN", "", 1}, {{"", *options_.within}}, time_kind());
    const Time most = given.length(
        0, "length", is_strict_ ? Arguments::Sign::positive : Arguments::Sign::not_negative);
    return length(add_clamped(most, is_strict_ ? 0 : 1));
  }

  UntypedStream back_in_time(const UntypedStream& left, const UntypedStream& right) const {
    const std::optional<Expr> within = reach();
    const UntypedStream moved =
        function_of(right.with_times(false), "shift", {{"", length(is_strict_ ? 1 : 0)}});
    const Predicate matches = [&](const Row& l, const Row& r) {
      return on(l, r, conjunction(matches_));
    };
    if (has_residual_) {
      const UntypedStream all =
          within ? function_of(moved, "lasting", {{"", *within}}) : function_of(moved, "forever");
      return with_nearest(left, all, matches, [](const Row& r) { return r.at(r.size() - 1); });
    }
    const UntypedStream latest = moved.apply("latest", [&](const Row& r) {
      Row arguments = right_key(r);
      if (within) arguments.add("within", *within);
      return arguments;
    });
    return outer_join(left, latest, matches);
  }

  UntypedStream ahead_in_time(const UntypedStream& left, const UntypedStream& right) const {
    const UntypedStream marked =
        selected(function_of(right, "shift", {{"", length(is_strict_ ? -1 : 0)}}),
                 [](const Row& r) { return side_by_side(r, {{"matched", true}}); });
    const UntypedStream next = left.until_join(
        marked, [&](const Row& l, const Row& r) { return on(l, r, conjunction(matches_)); },
        side_by_side, reach(), NoKey());
    return function_of(next, "at_start").where([&](const Row& row) {
      return options_.keeps_left ? Expr(true) : row.at(row.size() - 1);
    });
  }

  UntypedStream by_value(const UntypedStream& left, const UntypedStream& right) const {
    const auto& [own, theirs] = compared_.value();
    std::vector<Expr> terms = matches_;
    terms.push_back(inequality_);
    if (options_.within)
      terms.push_back((looks_back_ ? own - theirs : theirs - own) <= *options_.within);
    const Predicate matches = [&](const Row& l, const Row& r) {
      return on(l, r, conjunction(terms));
    };
    const auto value = [&](const Row& r) { return on({}, r, compared_.value()[kRight]); };
    if (has_residual_) return with_nearest(left, right, matches, value);

    const Value extreme = extreme_of(theirs.type(), looks_back_);
    const UntypedStream ranges = selected(right, [&](const Row& r) {
      const Over window{right_key(r), {{value(r), !looks_back_, false}}};
      const Expr next = window_call("lead", {value(r)}, window);
      return side_by_side(r, {{"next", next}, {"limit", call("coalesce", {next, extreme})}});
    });
    return outer_join(left, ranges, [&](const Row& l, const Row& r) {
      const Expr sought = on(l, {}, compared_.value()[kLeft]);
      const Expr& limit = r.at(r.size() - 1);
      Expr is_near = looks_back_ ? sought <= limit : sought >= limit;
      if (extreme.is_null()) is_near = call("coalesce", {is_near, true});
      if (!is_strict_) is_near = is_near && call("IS DISTINCT FROM", {sought, r.at(r.size() - 2)});
      return matches(l, r) && is_near;
    });
  }

  /// For any condition: forms all the pairs, and keeps the nearest for each distinct left row.
  UntypedStream with_nearest(const UntypedStream& left, const UntypedStream& right,
                             const Predicate& matches,
                             const UntypedStream::Unary<Expr>& value) const {
    const std::size_t width = right.schema().size() + 1;
    const auto of_left = [=](const Row& pair) { return pair.slice(width, pair.size() - width); };
    const UntypedStream in_order =
        selected(right, [](const Row& r) { return side_by_side(r, {{"order", row_order({})}}); });
    const UntypedStream best =
        function_of(left, "distinct")
            .join(in_order, matches, [](const Row& l, const Row& r) { return side_by_side(r, l); })
            .select([&](const Row& pair) {
              const Over window{
                  of_left(pair),
                  {{value(pair.slice(0, width - 1)), looks_back_}, {pair.at(width - 1), true}}};
              return Selection{.items = pair,
                               .qualify = window_call("row_number", {}, window) == 1};
            });
    return outer_join(left, best,
                      [&](const Row& l, const Row& pair) { return all_same(l, of_left(pair)); });
  }

  /// Of the right it gives only the columns that it came with.
  UntypedStream outer_join(const UntypedStream& left, const UntypedStream& right,
                           const Predicate& matches) const {
    const auto both = [&](const Row& l, const Row& r) {
      return side_by_side(l, r.slice(0, right_width()));
    };
    UntypedStream all = left.join(right, matches, both);
    if (options_.keeps_left) {
      all = selected(left.cut_by(UntypedStream::Cut::anti, right, matches), [&](const Row& l) {
              return both(l, nulls_of(right.schema()));
            }).union_all(all);
    }
    if (!options_.keeps_right) return all;
    const auto mirrored = [&](const Row& r, const Row& l) { return matches(l, r); };
    return all.union_all(selected(right.cut_by(UntypedStream::Cut::anti, left, mirrored),
                                  [&](const Row& r) { return both(nulls_of(left.schema()), r); }));
  }

  Variable l_;
  Variable r_;
  AsOf options_;
  TimeColumns left_times_;
  TimeColumns right_times_;

  /// The inequality and its halves. With none, the starts are compared.
  Expr inequality_;
  std::optional<std::array<Expr, 2>> compared_;
  bool looks_back_ = true;
  bool is_strict_ = false;
  /// The other terms: those of the right side alone, and the rest.
  std::vector<Expr> filters_;
  std::vector<Expr> matches_;
  Row right_key_;
  /// Whether any of the rest reads both sides, and is no key.
  bool has_residual_ = false;
};

}  // namespace

UntypedStream UntypedStream::asof_join(const UntypedStream& right, const Binary<Expr>& predicate,
                                       const Binary<Row>& selector, const AsOf& options,
                                       bool last_is_inequality) const {
  const std::size_t width = schema().size();
  return selected(AsOfJoin(*this, right, predicate, options, last_is_inequality).build(),
                  [&](const Row& row) {
                    return selector(row.slice(0, width), row.slice(width, right.schema().size()));
                  });
}

}  // namespace whilst::detail
