#include "operators/builder/aggregation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/expr/functions.hpp"
#include "engine/plan/amendment.hpp"
#include "engine/text/wording.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/union.hpp"
#include "operators/builder/empty_groups.hpp"
#include "operators/builder/signals.hpp"
#include "operators/builder/subqueries.hpp"
#include "operators/builder/time_buckets.hpp"
#include "operators/builder/time_columns.hpp"
#include "operators/builder/window_calls.hpp"
#include "operators/registry.hpp"
#include "operators/rows/read_lifetime.hpp"
#include "operators/rows/retime.hpp"

namespace whilst {
namespace {

using detail::is_aggregate;

/// Rewrites expressions over a stream's rows into ones over its keys and aggregates. With grouping
/// sets, the number of the set follows the keys.
class Lifter {
 public:
  Lifter(const detail::Variable& own, const detail::Selection& selection)
      : own_(own), selection_(selection) {
    for (const Expr& key : selection.keys) {
      positions_.try_emplace(signature(key), width_++);
      key_sizes_.push_back(key.node().size);
    }
    if (selection.sets) ++width_;
  }

  RowId row() const { return row_; }
  const std::vector<Expr>& aggregates() const { return aggregates_; }

  Expr lift(const Expr& expr, std::size_t item) {
    return replace_parts(expr, [&](const Expr& part) -> std::optional<Expr> {
      if (is_call_of(part, detail::kGrouping)) return left_out_keys(part, item);
      if (is_aggregate(part)) check_arguments(part, item);
      if (const std::optional<std::size_t> position = position_of(part))
        return column_ref(*position, part.type(), row_);
      if (!is_column(part) || part.node().row != own_.id) return std::nullopt;
      const std::string& name = own_.stream.schema[part.node().position].name;
      throw detail::SelectionError(
          name == kNamedStart
              ? "the time can differ within a group; start_time() is when the group's result starts"
              : fmt::format("{} can differ within a group; add it to GROUP BY, or aggregate it, as "
                            "in max(…)",
                            quote(name)),
          item);
    });
  }

  /// Whether the set has the key at that position, or one that is the same.
  bool has_key(std::span<const std::size_t> set, std::size_t position) const {
    return std::ranges::any_of(set, [&](std::size_t key) {
      return positions_.at(signature(selection_.keys[key])) == position;
    });
  }

 private:
  static void check_arguments(const Expr& aggregate, std::size_t item) {
    for (const Expr& arg : aggregate.node().args) {
      if (!any_part(arg, is_aggregate)) continue;
      throw detail::SelectionError(
          "an aggregate cannot stand inside another; select the inner one in a subquery", item);
    }
  }

  /// A bit for each argument, which is set where the result's set lacks that key.
  Expr left_out_keys(const Expr& grouping, std::size_t item) const {
    std::vector<std::size_t> keys;
    for (const Expr& arg : grouping.node().args) {
      const auto key = positions_.find(signature(arg));
      if (key == positions_.end() || key->second >= selection_.keys.size())
        throw detail::SelectionError("each argument of GROUPING must be a key of GROUP BY", item);
      keys.push_back(key->second);
    }
    if (!selection_.sets) return 0;
    std::vector<Expr> cases;
    for (const std::vector<std::size_t>& set : *selection_.sets) {
      std::int64_t bits = 0;
      for (const std::size_t key : keys) bits = 2 * bits + (has_key(set, key) ? 0 : 1);
      cases.push_back(column_ref(selection_.keys.size(), Type::integer, row_) == cases.size() / 2);
      cases.emplace_back(bits);
    }
    return call("CASE", std::move(cases));
  }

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
  const detail::Selection& selection_;
  RowId row_ = detail::new_row_id();
  std::map<std::string, std::size_t> positions_;  // The keys, then the aggregates, by signature.
  std::size_t width_ = 0;
  std::vector<std::size_t> key_sizes_;
  std::vector<Expr> aggregates_;
};

std::vector<AggregateCall> calls_of(std::span<const Expr> aggregates, RowScope& rows) {
  std::vector<Expr> values;
  for (const Expr& aggregate : aggregates)
    std::ranges::copy(detail::values_read(aggregate), std::back_inserter(values));
  const std::vector<std::size_t> columns = rows.columns(values);
  auto next = columns.begin();
  std::vector<AggregateCall> calls;
  for (const Expr& aggregate : aggregates) {
    AggregateCall& call = calls.emplace_back(detail::call_of(aggregate));
    while (call.columns.size() < detail::values_read(aggregate).size())
      call.columns.push_back(*next++);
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
  if (spec.window.is_default) {
    const detail::TimeColumns times = detail::TimeColumns::of(input);
    const bool goes_by_start =
        std::ranges::any_of(spec.key, [&](std::size_t column) { return times.is_start(column); });
    // Rows with one bucket are live together as they are.
    if (rows.stream().holds_totals && !goes_by_start) input = make_table_of(input);
    spec.window.is_meant_for_points =
        selection.is_implied || own.stream.domain() != nullptr || goes_by_start;
  }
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
                              const Lifter& lifter, const Expr& having,
                              std::size_t bucket = kDropped) {
  PlannedWindow window = plan_window(selection, own.stream.node->time_kind());
  window.plan.key_of_start = bucket;
  if (window.plan.is_default) window.plan.warning = detail::doubt_of_buckets(own, selection.keys);
  const auto aggregate = make_aggregate(own, selection, lifter.aggregates(), window);
  if (selection.window) own.stream.refuse_in_domain("a window in GROUP BY");
  const NodePtr domain =
      selection.keys.empty() && !selection.needs_rows ? own.stream.domain() : nullptr;
  NodePtr node = aggregate;
  if (window.fill) node = detail::with_filled_groups(aggregate, *window.fill, window.time_kind);
  if (domain != nullptr) node = detail::with_empty_groups_of(aggregate, domain);
  node = with_own_keys_first(node, selection.keys.size(), aggregate->key().size());

  if (selection.having && !window.fill && !aggregate->always_answers() && !own.stream.domain()) {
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
  results.holds_totals =
      window.plan.empties == Empties::total ||
      (!selection.window && own.stream.holds_totals && node->time_kind() != TimeKind::timeless);
  results.has_one_row =
      selection.keys.empty() && !(window.plan.series && window.plan.series->overlap());
  return results;
}

/// `all_keys` are those of every grouping set.
detail::StreamState summaries_by_time(const detail::Variable& own, detail::Selection selection,
                                      const Lifter& lifter, const Expr& having,
                                      std::span<const Expr> all_keys) {
  detail::StreamState results = summaries(own, selection, lifter, having);
  if (selection.window || !detail::implied_window(own, all_keys)) return results;
  const auto implied =
      detail::implied_window(own, selection.keys).value_or(detail::ImpliedWindow{overall()});
  selection.window = implied.window;
  results.node = make_amendment(
      results.node, summaries(own, selection, lifter, having, implied.key_of_start).node);
  results.holds_totals = true;
  return results;
}

/// The union of the results of each set, with nulls for the keys that it lacks.
detail::StreamState summaries_of_sets(const detail::Variable& own,
                                      const detail::Selection& selection, const Lifter& lifter) {
  std::vector<NodePtr> parts;
  bool holds_totals = false;
  for (const std::vector<std::size_t>& set : selection.sets.value()) {
    detail::Selection one = selection;
    one.having.reset();
    one.keys.clear();
    Row items;
    for (const Expr& key : selection.keys) {
      const bool has_key = lifter.has_key(set, items.size());
      const bool is_plain = is_column(key) && key.node().row == own.id;
      items.add(is_plain ? own.stream.schema[key.node().position].name : "key",
                has_key ? column_ref(one.keys.size(), key.type()) : Value::null_of(key.type()));
      if (has_key) one.keys.push_back(key);
    }
    items.add("grouping set", parts.size());
    const detail::StreamState results = summaries_by_time(own, one, lifter, true, selection.keys);
    const Row all = columns_of(results.node->schema());
    parts.push_back(make_project(
        results.node,
        detail::side_by_side(items, all.slice(one.keys.size(), all.size() - one.keys.size()))));
    holds_totals = results.holds_totals;
  }
  detail::StreamState results(make_union(parts), own.stream.groups);
  results.holds_totals = holds_totals;
  return results;
}

/// Each group is a series, unless a column `series` divides it. That goes on across the windows.
detail::Selection with_series(const detail::Variable& own, detail::Selection selection) {
  detail::Series series;
  std::optional<Window> window = selection.window;
  for (const Expr& key : selection.keys) {
    const auto implied = detail::implied_window(own, {&key, 1});
    if (!implied) series.key.push_back(key);
    if (implied && !window) window = implied->window;
  }
  for (const auto& [name, value] : own.row()) {
    if (!same_name(name, "series")) continue;
    series.is_stated = std::ranges::any_of(
        series.key, [&](const Expr& key) { return signature(key) == signature(value); });
    if (!series.is_stated) series.name = value;
  }
  if (window && (same_name(window->name, "tumble") || same_name(window->name, "hop")))
    series.fixed_windows = detail::type_of_times(own.stream.node->time_kind());
  const auto bound = [&](const Expr& value) {
    if (selection.sets && detail::has_open_signal(value))
      throw QueryError(
          "with grouping sets, name the series: sum(increase(x) OVER (PARTITION BY …))");
    return detail::in_series(value, series);
  };
  Row items;
  for (const auto& [name, value] : selection.items) items.add(name, bound(value));
  selection.items = items;
  if (selection.having) selection.having = bound(*selection.having);
  if (selection.qualify) selection.qualify = bound(*selection.qualify);
  return selection;
}

/// For an aggregate with no key, once lifted. It has no items if it is not a constant.
std::optional<Row> row_when_empty(const detail::Selection& lifted, const Lifter& lifter) {
  const auto when_empty = [&](const Expr& expr) {
    return replace_columns(expr, [&](const ExprNode& column) -> Expr {
      if (column.row != lifter.row()) return Value::null_of(column.type);
      return detail::result_for_no_rows(detail::call_of(lifter.aggregates()[column.position]));
    });
  };
  if (lifted.having) {
    const Expr passes = when_empty(*lifted.having);
    return is_literal(passes) && !is_true(passes) ? std::nullopt : std::optional(Row());
  }
  Row items;
  for (const Row::Item& item : lifted.items) items.add(item.name, when_empty(item.value));
  const bool is_constant =
      !lifted.qualify && std::ranges::all_of(items, is_literal, &Row::Item::value);
  return is_constant ? items : Row();
}

}  // namespace

bool detail::is_aggregation(const Selection& selection) {
  const auto has_aggregate = [](const Expr& value) { return any_part(value, is_aggregate); };
  return !selection.keys.empty() || selection.sets || selection.window || selection.having ||
         std::ranges::any_of(selection.items, has_aggregate, &Row::Item::value) ||
         has_aggregate(selection.qualify.value_or(true));
}

std::vector<Expr> detail::unaggregated(const Row& items) {
  const auto is_of_row = [](const Expr& part) { return is_column(part) && !reads_lifetime(part); };
  const auto is_of_group = [](const Expr& part) { return is_stand_in(part) && !is_subquery(part); };
  std::vector<Expr> keys = values_of(items);
  std::erase_if(keys, [&](const Expr& key) {
    return any_part(key, is_of_group) || !any_part(key, is_of_row);
  });
  return keys;
}

detail::StreamState detail::aggregate(const Variable& own, const Selection& given) {
  const Selection selection = with_series(own, given);
  Lifter lifter(own, selection);
  Selection lifted;
  for (const Row::Item& item : selection.items)
    lifted.items.add(item.name, lifter.lift(item.value, lifted.items.size()));
  if (selection.having) lifted.having = lifter.lift(*selection.having, lifted.items.size());
  if (selection.qualify) lifted.qualify = lifter.lift(*selection.qualify, lifted.items.size() + 2);

  const Expr having = lifted.having.value_or(true);
  refuse_stand_ins(having, "in HAVING");
  const Variable groups{selection.sets
                            ? summaries_of_sets(own, selection, lifter)
                            : summaries_by_time(own, selection, lifter, having, selection.keys),
                        lifter.row()};
  StreamState results = qualified({passing(groups, conjuncts(having)), groups.id}, lifted);
  results.has_one_row = groups.stream.has_one_row;
  const bool is_plain_table =
      own.stream.groups.empty() && own.stream.node->time_kind() == TimeKind::timeless;
  const bool may_lack_row =
      selection.keys.empty() && !selection.needs_rows && !is_plain_table && !own.stream.domain();
  if (may_lack_row && !selection.sets) results.when_empty = row_when_empty(lifted, lifter);
  if (selection.sets && !own.stream.domain()) results.when_empty = Row();
  return results;
}

}  // namespace whilst
