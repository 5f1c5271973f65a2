#include "operators/builder/aggregation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/expr/functions.hpp"
#include "engine/expr/json_values.hpp"
#include "engine/plan/amendment.hpp"
#include "engine/text/wording.hpp"
#include "operators/basic/union.hpp"
#include "operators/builder/empty_groups.hpp"
#include "operators/registry.hpp"
#include "operators/rows/retime.hpp"

namespace whilst {
namespace {

/// An aggregate stands in as a call with no kernel. Its arguments are the values that it reads, and
/// then any constant.
std::shared_ptr<const AggregateFunction> aggregate_of(const Expr& expr) {
  const Function* function = expr.node().function.get();
  if (function == nullptr || function->kernel || function->name == detail::kIsEmpty) return nullptr;
  return std::static_pointer_cast<const AggregateFunction>(function->attachment);
}

bool is_aggregate(const Expr& expr) { return aggregate_of(expr) != nullptr; }

std::size_t value_count(const Expr& aggregate) {
  return aggregate.node().args.size() - (aggregate_of(aggregate)->takes_constant ? 1 : 0);
}

/// Rewrites expressions over a stream's rows into ones over its keys and aggregates.
class Lifter {
 public:
  Lifter(const detail::Variable& own, std::span<const Expr> keys) : own_(own) {
    for (const Expr& key : keys) {
      positions_.try_emplace(signature(key), width_++);
      key_sizes_.push_back(key.node().size);
    }
  }

  RowId row() const { return row_; }
  const std::vector<Expr>& aggregates() const { return aggregates_; }

  Expr lift(const Expr& expr, std::size_t item) {
    return replace_parts(expr, [&](const Expr& part) -> std::optional<Expr> {
      if (const std::optional<std::size_t> position = position_of(part))
        return column_ref(*position, part.type(), row_);
      if (!is_column(part) || part.node().row != own_.id) return std::nullopt;
      throw detail::SelectionError(
          fmt::format(
              "{} can differ within a group; add it to GROUP BY, or aggregate it, as in max(…)",
              quote(own_.stream.schema[part.node().position].name)),
          item);
    });
  }

 private:
  std::optional<std::size_t> position_of(const Expr& part) {
    if (is_aggregate(part)) {
      const auto [known, is_new] = positions_.try_emplace(signature(part), width_);
      if (is_new) {
        aggregates_.push_back(part);
        ++width_;
      }
      return known->second;
    }
    if (is_literal(part) || std::ranges::count(key_sizes_, part.node().size) == 0)
      return std::nullopt;
    const auto key = positions_.find(signature(part));
    return key == positions_.end() ? std::nullopt : std::optional(key->second);
  }

  const detail::Variable& own_;
  RowId row_ = detail::new_row_id();
  std::map<std::string, std::size_t> positions_;  // The keys, then the aggregates, by signature.
  std::size_t width_ = 0;
  std::vector<std::size_t> key_sizes_;
  std::vector<Expr> aggregates_;
};

std::vector<AggregateCall> calls_of(std::span<const Expr> aggregates, RowScope& rows) {
  std::vector<Expr> values;
  for (const Expr& aggregate : aggregates) {
    std::copy_n(aggregate.node().args.begin(), value_count(aggregate), std::back_inserter(values));
  }
  const std::vector<std::size_t> columns = rows.columns(values);
  auto next = columns.begin();
  std::vector<AggregateCall> calls;
  for (const Expr& aggregate : aggregates) {
    AggregateCall& call =
        calls.emplace_back(AggregateCall{aggregate_of(aggregate), aggregate.type()});
    while (call.columns.size() < value_count(aggregate)) call.columns.push_back(*next++);
    if (call.function->takes_constant) call.constant = aggregate.node().args.back().node().value;
  }
  return calls;
}

struct PlannedWindow {
  WindowPlan plan;
  std::vector<Expr> order_by;
  std::optional<Time> fill;
  TimeKind time_kind;
};

PlannedWindow plan_window(const detail::Selection& selection, TimeKind stream_kind) {
  try {
    const Window window = selection.window.value_or(snapshot());
    const WindowKind& kind = find_window(window.name);
    Arguments arguments(kind.signature, window.arguments, stream_kind);
    WindowPlan plan = kind.plan(arguments);
    plan.is_default = !selection.window;
    const std::optional<Time> fill = arguments.length_option("fill");
    if (fill) require_starts("fill", stream_kind);
    if (fill && selection.needs_rows)
      throw QueryError("a reducer is called only for groups that have rows, so it takes no `fill`");
    return {std::move(plan), arguments.option("order_by"), fill, arguments.time_kind()};
  } catch (const QueryError& error) {
    throw detail::SelectionError(error.what(), selection.items.size() + 1);
  }
}

using Empties = WindowPlan::Empties;

std::shared_ptr<const AggregateNode> make_aggregate(const detail::Variable& own,
                                                    const detail::Selection& selection,
                                                    std::span<const Expr> aggregates,
                                                    const PlannedWindow& window) {
  RowScope rows(own);
  AggregateNode::Spec spec{window.plan, calls_of(aggregates, rows), rows.key(selection.keys)};
  if (spec.window.orders_ties) spec.ties = rows.ties(window.order_by);
  NodePtr input = rows.node();
  if (spec.window.starts) input = make_lasting(input, 1, window.time_kind, *spec.window.starts);
  if (spec.window.is_default && own.stream.holds_totals) input = make_table_of(input);

  const bool is_table = input->time_kind() == TimeKind::timeless || selection.is_blank;
  spec.always_answers = spec.key.empty() && own.stream.groups.empty() && !selection.needs_rows &&
                        (spec.window.empties == Empties::total ||
                         (spec.window.empties == Empties::spans && is_table));
  return std::make_shared<AggregateNode>(input, std::move(spec));
}

/// From the columns of an aggregate's node: the keys, the aggregates, and then the key of any
/// `group_apply`.
NodePtr with_own_keys_first(const NodePtr& results, std::size_t own_keys, std::size_t all_keys) {
  std::vector<std::size_t> columns = detail::positions_from(0, results->schema().size());
  const auto at = [&](std::size_t position) {
    return columns.begin() + static_cast<std::ptrdiff_t>(position);
  };
  std::rotate(at(own_keys), at(all_keys), columns.end());
  return detail::select_columns(results, columns);
}

bool counts_every_row(const Expr& aggregate) {
  const auto is_value = [](const Expr& arg) {
    return is_literal(arg) && !arg.node().value.is_null();
  };
  return is_call_of(aggregate, "count") && std::ranges::all_of(aggregate.node().args, is_value);
}

[[noreturn]] void refuse_empty_having(const AggregateNode& aggregate,
                                      const detail::Selection& selection) {
  const bool can_fill = aggregate.time_kind() != TimeKind::timeless &&
                        aggregate.window().empties != Empties::total &&
                        aggregate.window().empties != Empties::none;
  throw detail::SelectionError(
      std::string("only a group with no rows could pass this, and such a group gives no result; ") +
          (can_fill ? "add `fill => d` to the window, as in TUMBLE(1m, fill => 1h), to get a key's "
                      "empty windows for so long after its last event"
                    : "ANTI JOIN a list of the keys with the rows; TUMBLE, HOP and SNAPSHOT also "
                      "take `fill => d`"),
      selection.items.size());
}

/// Those of the groups with no events too, where the window or the HAVING asks for them.
detail::StreamState summaries(const detail::Variable& own, const detail::Selection& selection,
                              const Lifter& lifter, const Expr& having) {
  const PlannedWindow window = plan_window(selection, own.stream.node->time_kind());
  const auto aggregate = make_aggregate(own, selection, lifter.aggregates(), window);
  NodePtr node = with_own_keys_first(
      window.fill ? detail::with_filled_groups(aggregate, *window.fill, window.time_kind)
                  : aggregate,
      selection.keys.size(), aggregate->key().size());

  if (selection.having && !window.fill && !aggregate->always_answers()) {
    const detail::HavingTest test(having, lifter.row(), selection.keys.size(), aggregate->calls());
    std::vector<bool> counts_all;
    std::ranges::transform(lifter.aggregates(), std::back_inserter(counts_all), counts_every_row);
    if (!aggregate->key().empty() || window.plan.empties == Empties::none) {
      if (test.passes_only_empty_groups(counts_all)) refuse_empty_having(*aggregate, selection);
    } else if (test.may_pass_empty_group()) {
      const NodePtr empty =
          detail::empty_groups_within(aggregate, selection.observed().state().node);
      node = make_amendment(node, make_union(std::array{node, empty}));
    }
  }
  detail::StreamState results(node, own.stream.groups);
  results.holds_totals = window.plan.empties == Empties::total;
  return results;
}

}  // namespace

Expr detail::aggregate_call(const std::shared_ptr<const AggregateFunction>& function,
                            std::vector<Expr> args) {
  Row items;
  for (Expr& arg : args) {
    if (any_part(arg, is_aggregate))
      throw QueryError(
          "an aggregate cannot stand inside another; select the inner one in a subquery");
    const bool is_json = arg.type() == Type::json;
    if (function->is_inexact && (is_json || is_decimal(arg.type()))) arg = cast(arg, Type::real);
    if (function->takes_json_numbers && is_json) arg = json_number(arg);
    items.add("", arg);
  }
  const Type result = function->check(Arguments(function->signature, items, TimeKind::timeless));
  return make_call(
      Function{
          .name = std::string(function->signature.name), .result = result, .attachment = function},
      std::move(args));
}

Expr aggregate_call(std::string_view name, const std::vector<Expr>& args) {
  // The registry outlives every query, so the pointer owns nothing.
  return detail::aggregate_call({std::shared_ptr<const void>(), &find_aggregate(name)}, args);
}

Expr filter(const Expr& aggregate, const Expr& condition) {
  if (!is_aggregate(aggregate))
    throw QueryError("FILTER goes only with an aggregate, as in count(*) FILTER (WHERE …)");
  std::vector<Expr> args = aggregate.node().args;
  // Every aggregate passes over nulls.
  if (args.empty()) args.emplace_back(true);
  const std::size_t values = std::max<std::size_t>(value_count(aggregate), 1);
  for (Expr& arg : std::span(args).first(values))
    arg = call("CASE", {as_condition(condition, "FILTER"), arg});
  return detail::aggregate_call(aggregate_of(aggregate), args);
}

bool detail::is_aggregation(const Selection& selection) {
  const auto has_aggregate = [](const Row::Item& item) {
    return any_part(item.value, is_aggregate);
  };
  return !selection.keys.empty() || selection.window || selection.having ||
         std::ranges::any_of(selection.items, has_aggregate);
}

detail::StreamState detail::aggregate(const Variable& own, const Selection& selection) {
  Lifter lifter(own, selection.keys);
  Row items;
  for (const Row::Item& item : selection.items)
    items.add(item.name, lifter.lift(item.value, items.size()));
  const Expr having = lifter.lift(selection.having.value_or(true), items.size());

  refuse_stand_ins(having, "in HAVING");
  const Variable results{summaries(own, selection, lifter, having), lifter.row()};
  return RowScope({filtered(results, conjuncts(having)), results.id}).project(items);
}

}  // namespace whilst
