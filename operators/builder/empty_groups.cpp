#include "operators/builder/empty_groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/text/times.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/union.hpp"
#include "operators/join/join_node.hpp"
#include "operators/lifetime/stitch.hpp"
#include "operators/rows/retime.hpp"

namespace whilst::detail {
namespace {

/// Adds the aggregates' results to events that have only the key.
NodePtr as_results(const NodePtr& keys, const AggregateNode& aggregate) {
  Row items = columns_of(keys->schema());
  for (const AggregateCall& call : aggregate.calls())
    items.add(aggregate.schema()[items.size()].name, result_for_no_rows(call));
  return make_project(keys, std::move(items));
}

/// From each moment at which a key ceases to be live, until it is again or `length` has passed.
NodePtr spans_after(const NodePtr& keys, Time length, TimeKind kind) {
  const NodePtr live = make_distinct(keys);
  const NodePtr ends = UntypedStream(StreamState(live))
                           .apply("at_end", [](const Row& /*row*/) { return Row(); })
                           .state()
                           .node;
  return make_join_on_key(kClipJoin, make_lasting(ends, length, kind, {"fill"}),
                          positions_from(0, keys->schema().size()), live);
}

/// Whether it only compares columns with constants.
bool is_plain_comparison(const Expr& term) {
  constexpr std::array kNames = {"=", "<>", "<", "<=", ">", ">=", "IN", "AND", "OR", "NOT", "CAST"};
  return !any_part(term, [&](const Expr& part) {
    return part.node().function != nullptr &&
           std::ranges::count(kNames, part.node().function->name) == 0;
  });
}

/// If a plain comparison holds for some count above 0, it holds for one of these.
std::vector<std::int64_t> counts_to_try(const Expr& term) {
  std::vector<std::int64_t> counts = {1};
  whilst::visit(term, [&](const Expr& part) {
    if (!is_literal(part) || part.node().value.is_null()) return;
    const Value near = try_cast(cast(part, Type::string), Type::real).node().value;
    if (near.is_null() || !std::isfinite(near.real()) || near.real() < 1 || near.real() >= 1e15)
      return;
    const auto whole = static_cast<std::int64_t>(near.real());
    counts.insert(counts.end(), {whole, whole + 1});
  });
  return counts;
}

}  // namespace

Value result_for_no_rows(const AggregateCall& call) {
  return call.function->counts ? Value(0) : Value::null_of(call.result);
}

NodePtr with_empty_groups_of(const std::shared_ptr<const AggregateNode>& aggregate,
                             const NodePtr& domain) {
  const std::vector<std::size_t> key = positions_from(0, aggregate->key().size());
  const NodePtr empty = make_join_on_key(kAntiJoin, domain, key, select_columns(aggregate, key));
  return make_union(std::array<NodePtr, 2>{aggregate, as_results(empty, *aggregate)});
}

NodePtr with_filled_groups(const std::shared_ptr<const AggregateNode>& aggregate, Time length,
                           TimeKind kind) {
  const WindowPlan& window = aggregate->window();
  const NodePtr keys = select_columns(aggregate->inputs()[0], aggregate->key());
  const NodePtr empty = window.series
                            ? make_windows_after(keys, *window.series, length,
                                                 fmt::format("of {}, for {} ", window.description,
                                                             describe_length(length, kind)))
                            : spans_after(keys, length, kind);
  return make_union(std::array<NodePtr, 2>{aggregate, as_results(empty, *aggregate)});
}

NodePtr empty_groups_within(const std::shared_ptr<const AggregateNode>& aggregate,
                            const NodePtr& observed) {
  const WindowPlan& window = aggregate->window();
  if (!window.series)
    return as_results(make_join_on_key(kAntiJoin, observed, {}, aggregate), *aggregate);
  const NodePtr gaps = make_join_on_key(kAntiJoin, observed, {}, aggregate->inputs()[0]);
  return as_results(make_windows_within(gaps, *window.series, "of " + window.description),
                    *aggregate);
}

std::optional<std::size_t> HavingTest::call_at(const Expr& part) const {
  if (!is_column(part) || part.node().row != row_ || part.node().position < keys_)
    return std::nullopt;
  return part.node().position - keys_;
}

bool HavingTest::may_pass_empty_group() const {
  const auto when_empty = [&](const Expr& part) -> std::optional<Expr> {
    const std::optional<std::size_t> call = call_at(part);
    return call ? std::optional<Expr>(result_for_no_rows(calls_[*call])) : std::nullopt;
  };
  return std::ranges::all_of(conjuncts(replace_parts(having_, when_empty)),
                             [](const Expr& term) { return !is_literal(term); });
}

bool HavingTest::passes_only_empty_groups(const std::vector<bool>& counts_all) const {
  const auto holds_for = [&](const Expr& term, std::int64_t count) {
    return replace_parts(term, [&](const Expr& part) -> std::optional<Expr> {
      const std::optional<std::size_t> call = call_at(part);
      return call && counts_all[*call] ? std::optional<Expr>(count) : std::nullopt;
    });
  };
  return std::ranges::any_of(conjuncts(having_), [&](const Expr& term) {
    return is_plain_comparison(term) && is_true(holds_for(term, 0)) &&
           std::ranges::none_of(counts_to_try(term), [&](std::int64_t count) {
             return is_true(holds_for(term, count));
           });
  });
}

}  // namespace whilst::detail
