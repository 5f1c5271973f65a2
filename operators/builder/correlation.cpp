// Streams that read the rows of enclosing lambdas, up to where they become a subquery's stand-in.

#include <algorithm>
#include <whilst/stream.hpp>

#include "engine/expr/functions.hpp"
#include "engine/plan/identity.hpp"
#include "operators/builder/subqueries.hpp"
#include "operators/join/join_node.hpp"

namespace whilst::detail {
namespace {

bool reads_own_row(const Expr& part, const Variable& own) {
  return is_column(part) && (part.node().row == own.id || own.stream.is_in(part.node().row));
}

bool reads_other_rows(const Expr& expr, const Variable& own) {
  return any_part(expr, [&](const Expr& part) {
    return is_column(part) && !reads_lifetime(part) && !reads_own_row(part, own);
  });
}

/// Whether rows that pass it for one outer row are all in one group.
bool picks_one_group(const Expr& term, const Variable& own) {
  const auto reads_key = [&](const Expr& expr) {
    return any_part(expr, [&](const Expr& part) { return reads_own_row(part, own); });
  };
  if (!reads_key(term)) return true;
  const bool is_null_safe =
      is_call_of(term, "NOT") && is_call_of(term.node().args[0], "IS DISTINCT FROM");
  if (!is_null_safe && !is_call_of(term, "=")) return false;
  const std::vector<Expr>& halves = (is_null_safe ? term.node().args[0] : term).node().args;
  return std::ranges::count_if(halves, reads_key) == 1 &&
         std::ranges::any_of(halves, [&](const Expr& half) { return reads_own_row(half, own); });
}

[[noreturn]] void refuse_correlation() {
  throw QueryError(
      "a stream whose where() reads the row of an outer lambda can go on to where(), select() and "
      "is_empty(). If it only equates values with that row's, also to aggregate(), qualify(), "
      "distinct() and only_value()");
}

}  // namespace

const StreamState& UntypedStream::state() const {
  if (correlation_ != nullptr) refuse_correlation();
  return *state_;
}

UntypedStream UntypedStream::where(const Unary<Expr>& predicate) const {
  Correlation outer = correlation_ ? *correlation_ : Correlation{new_row_id(), {}};
  if (correlation_ && state_->when_empty) refuse_correlation();
  Variable own{*state_, outer.row};
  std::vector<Expr> local;
  for (const Expr& term : conjuncts(as_condition(predicate(own.row()), "a filter"))) {
    refuse_stand_ins(term, "in a filter");
    const bool waits = !any_part(term, is_subquery) && reads_other_rows(term, own);
    if (waits && any_part(term, reads_lifetime)) refuse_correlation();
    (waits ? outer.terms : local).push_back(term);
  }
  own.stream = passing(own, std::move(local));

  UntypedStream result(own.stream);
  if (!outer.terms.empty()) result.correlation_ = std::make_shared<Correlation>(std::move(outer));
  return result;
}

UntypedStream UntypedStream::keyed_by_correlation() const {
  if (correlation_ == nullptr) return *this;
  if (state_->when_empty) refuse_correlation();
  Correlation outer = *correlation_;
  const Variable own{*state_, outer.row};
  const Grouping grouping{new_row_id(), 0};
  std::vector<Expr> key;
  const auto as_key = [&](const Expr& part) -> std::optional<Expr> {
    const auto is_own = [&](const Expr& each) {
      return is_column(each) && each.node().row == own.id;
    };
    if (!any_part(part, is_own) || reads_other_rows(part, own)) return std::nullopt;
    key.push_back(part);
    return column_ref(key.size() - 1, part.type(), grouping.id);
  };
  for (Expr& term : outer.terms) term = replace_parts(term, as_key);
  if (outer.groupings > 0 && key.empty()) return *this;
  UntypedStream result(grouped(own, key, grouping.id));
  ++outer.groupings;
  result.correlation_ = std::make_shared<Correlation>(std::move(outer));
  return result;
}

UntypedStream UntypedStream::still_correlated(const StreamState& result, bool is_row_by_row) const {
  UntypedStream stream(result);
  stream.correlation_ = correlation_;
  if (correlation_ == nullptr || is_row_by_row) return stream;
  const Variable own{result, correlation_->row};
  const bool lacks_row = result.when_empty && result.when_empty->size() == 0;
  if (lacks_row || !std::ranges::all_of(correlation_->terms, [&](const Expr& term) {
        return picks_one_group(term, own);
      }))
    refuse_correlation();
  return stream;
}

Expr UntypedStream::as_subquery(const char* name, const Unary<Expr>& test) const {
  const Correlation outer = correlation_ ? *correlation_ : Correlation{new_row_id(), {}};
  SubqueryRows subquery{
      {expand_subqueries}, {state_->to_meet_others(), outer.row}, outer.groupings};
  Function function{.name = name, .result = Type::boolean, .pure = false};
  if (name == kScalarSubquery) {
    subquery.has_one_row = state_->has_one_row;
    if (state_->when_empty && state_->when_empty->size() > 0)
      subquery.when_empty = state_->when_empty->at(0);
    function.result = schema()[0].type;
    function.can_fail = !subquery.has_one_row;
  }
  std::vector<Expr> terms = outer.terms;
  if (test) terms.push_back(as_condition(test(subquery.rows.row()), "a subquery"));
  std::vector<Expr> args = outer.domain_values;
  args.insert(args.begin(), conjunction(terms));
  function.attachment =
      std::shared_ptr<const StandIn>(std::make_shared<const SubqueryRows>(std::move(subquery)));
  return make_call(std::move(function), std::move(args));
}

Expr UntypedStream::is_empty() const { return as_subquery(kIsEmpty, {}); }

Expr UntypedStream::has_none(const Unary<Expr>& test) const {
  Expr none = as_subquery(kIsEmpty, test);
  if (!state_->when_empty || state_->when_empty->size() == 0) return none;
  const Expr passes = call("coalesce", {test(*state_->when_empty), false});
  return is_true(!passes) ? none : none && !(is_empty() && passes);
}

Expr UntypedStream::only_value() const {
  if (schema().empty()) throw QueryError("a subquery that stands for a value needs a column");
  StreamState plain = *state_;
  plain.when_empty.reset();
  UntypedStream rows(plain.to_meet_others());
  rows.correlation_ = correlation_;
  const bool has_one_row = state_->has_one_row;
  const UntypedStream counted = rows.select([&](const Row& row) {
    if (has_one_row) return Selection{{{"subquery", row.at(0)}, {"rows", 1}}};
    return Selection{.items = {{"subquery", whilst::aggregate_call("min", {row.at(0)})},
                               {"rows", whilst::aggregate_call("count", {})}},
                     .needs_rows = true,
                     .is_implied = true};
  });
  StreamState result = *counted.state_;
  result.has_one_row = has_one_row;
  result.when_empty = state_->when_empty;
  return counted.still_correlated(result, true).as_subquery(kScalarSubquery, {});
}

Subquery::Subquery() : first_row_(new_row_id()) {}

Expr Subquery::capture(const Expr& value, bool& reads_outside) {
  const auto is_outer = [&](const Expr& part) {
    return is_column(part) && !reads_lifetime(part) && part.node().row < first_row_;
  };
  const auto is_inner = [&](const Expr& part) { return is_column(part) && !is_outer(part); };
  const auto replace = [&](const Expr& part) -> std::optional<Expr> {
    // As in SQL, an aggregate of outer columns alone is the outer query's.
    const bool is_outer_aggregate = (is_aggregate(part) || is_call_of(part, kGrouping)) &&
                                    any_part(part, is_outer) && !any_part(part, is_inner);
    if (!is_outer(part) && !is_outer_aggregate) return std::nullopt;
    reads_outside = true;
    const auto number = static_cast<std::size_t>(
        std::ranges::find(captured_, signature(part), [](const Expr& e) { return signature(e); }) -
        captured_.begin());
    if (number == captured_.size()) captured_.push_back(part);
    if (!domain_) {
      if (is_outer_aggregate) refuse_correlation();
      return part;
    }
    const Grouping& key = domain_->state().groups[0];
    return number < key.width ? column_ref(number, part.type(), key.id)
                              : Value::null_of(part.type());
  };
  return any_part(value, is_outer) ? replace_parts(value, replace) : value;
}

void Subquery::use_domain() {
  Schema schema;
  for (const Expr& value : captured_)
    schema.push_back({"outer" + std::to_string(schema.size() + 1), value.type()});
  const NodePtr node = make_stand_in(schema, TimeKind::timeless);
  domain_.emplace(StreamState(node, {{new_row_id(), schema.size(), node}}));
}

bool Subquery::is_in_domain(const UntypedStream& stream) const {
  return domain_ && stream.state_->is_in(domain_->state().groups[0].id);
}

UntypedStream Subquery::in_domain(const UntypedStream& stream,
                                  const UntypedStream::Unary<std::vector<Expr>>& later) const {
  if (!domain_ || is_in_domain(stream)) return stream;
  // The rows of a table keep their order, for LIMIT and the like.
  const StreamState& state = stream.state();
  const std::size_t width = state.schema.size();
  const bool keeps_order = state.numbered && stream.time_kind() == TimeKind::timeless;
  const UntypedStream joined = domain_->join(
      keeps_order
          ? UntypedStream(state.with_more(state.node, std::array{state.node->schema().size() - 1}))
          : stream,
      [&](const Row& /*none*/, const Row& row) { return later ? conjunction(later(row)) : true; },
      [](const Row& /*none*/, const Row& row) { return row; });
  return !keeps_order ? joined : joined.select([&](const Row& row) {
    return Selection{.items = row.slice(0, width), .number = row.at(width)};
  });
}

UntypedStream Subquery::finish(const UntypedStream& stream) const {
  if (!domain_) return stream;
  const Grouping& key = domain_->state().groups[0];
  Correlation outer{new_row_id(), {}, 1, captured_};
  for (std::size_t i = 0; i < key.width; ++i)
    outer.terms.push_back(not_distinct(column_ref(i, captured_[i].type(), key.id), captured_[i]));
  UntypedStream result = in_domain(stream);
  result.correlation_ = std::make_shared<Correlation>(std::move(outer));
  return result;
}

}  // namespace whilst::detail
