// Window functions, from their stand-ins to their nodes.

#include "operators/builder/window_calls.hpp"

#include <fmt/ranges.h>

#include "engine/expr/functions.hpp"
#include "engine/text/decimals.hpp"
#include "engine/text/wording.hpp"
#include "operators/basic/project.hpp"
#include "operators/builder/aggregation.hpp"
#include "operators/builder/signals.hpp"
#include "operators/builder/time_columns.hpp"
#include "operators/common/recent_rows.hpp"
#include "operators/over/over_node.hpp"

namespace whilst {
namespace {

using detail::RowScope;
using FunctionKind = OverCall::Kind;

/// The call's arguments are its values, its partition, its order, and a text of all else that tells
/// it from another.
struct WindowCall : detail::StandIn {
  OverCall function;
  std::size_t values;
  /// Its expressions are not read.
  Over window;
};

/// A call, with all its expressions as columns.
struct PlannedCall {
  Expr stand_in;
  /// With this one call.
  OverSpec spec;
};

bool has_distance(const WindowFrame::Bound& bound) { return bound && sign_of(*bound) != 0; }

bool measures_values(const WindowFrame& frame) {
  return frame.unit == WindowFrame::Unit::range &&
         (has_distance(frame.from) || has_distance(frame.to));
}

bool depends_on_ties(const OverCall& call, const WindowFrame& frame) {
  if (call.kind == FunctionKind::aggregate) return frame.unit == WindowFrame::Unit::rows;
  return call.kind == FunctionKind::row_number || call.kind >= FunctionKind::ntile;
}

void check_frame(const WindowFrame& frame) {
  for (const WindowFrame::Bound& bound : {frame.from, frame.to}) {
    if (bound && bound->is_null()) throw QueryError("the distance of a frame cannot be null");
    if (bound && frame.unit != WindowFrame::Unit::range && bound->type() != Type::integer)
      throw QueryError("ROWS and GROUPS take a whole number; for a length of time, write RANGE");
  }
}

/// The key of a RANGE and its distances, as words or as DOUBLEs.
Expr measured(const Expr& key, WindowFrame& frame) {
  const bool is_time =
      key.type() == Type::timestamp || key.type() == Type::date || key.type() == Type::duration;
  std::vector<Expr> all = {is_time ? Expr(Duration()) : key};
  for (const WindowFrame::Bound& bound : {frame.from, frame.to})
    all.emplace_back(has_distance(bound) ? *bound : Value());
  Type type = unify(all, "RANGE");
  if (type == Type::json) type = Type::real;
  if (type != Type::duration && !common_type(type, Type::real))
    throw QueryError("a RANGE with a distance must be in order of a number or a time");
  for (Expr& value : all) {
    value = is_decimal(type)
                ? cast(value * Value(Decimal(power_of_ten(scale_of(type)), 0)), Type::integer)
                : cast(value, type);
  }
  for (std::size_t i = 1; i < all.size(); ++i) {
    WindowFrame::Bound& bound = i == 1 ? frame.from : frame.to;
    if (has_distance(bound)) bound = all[i].node().value;
  }
  return is_time ? key : all[0];
}

/// Reads the lengths of time. A gap that no frame can span ends a sequence too.
void plan_sequence(const Over& window, TimeKind kind, OverSpec& spec) {
  Arguments options({"OVER", "", 0, 0, {"within"}},
                    window.within ? Row{{"within", detail::to_expr(*window.within)}} : Row(), kind);
  spec.within = within_of(options);
  const WindowFrame& frame = spec.frame;
  if (frame.unit == WindowFrame::Unit::range && spec.calls[0].has_frame()) {
    for (const WindowFrame::Bound& bound : {frame.from, frame.to}) {
      if (has_distance(bound)) options.check_length(*bound, "distance");
    }
    if (frame.from && frame.to) {
      const auto reach =
          std::max<WideTime>({-WideTime{frame.from->integer()}, frame.to->integer(), 0});
      spec.within = std::min(spec.within, clamp_time(reach + 1));
    }
  }
  spec.kind_of_lengths = options.time_kind();
}

/// Sets the mode, given the order's columns.
void choose_mode(RowScope& rows, OverSpec& spec) {
  const detail::TimeColumns times = detail::TimeColumns::of(rows.node());
  const bool goes_by_start =
      std::ranges::any_of(spec.key, [&](std::size_t column) { return times.is_start(column); });
  spec.is_meant_for_points = rows.stream().domain() != nullptr || goes_by_start;
  if (spec.order.empty() || spec.is_meant_for_points || !times.is_start(spec.order[0].position)) {
    if (!goes_by_start) rows.meet_others();
  } else if (spec.order[0].descending) {
    spec.mode = OverSpec::Mode::whole;
    spec.order[0].nulls_first = false;
  } else {
    spec.mode = OverSpec::Mode::sequence;
    spec.order.erase(spec.order.begin());
  }
}

/// The same for two columns that are projected from one expression.
std::string original_of(const NodePtr& node, std::size_t column) {
  const auto* project = node->as<ProjectNode>();
  if (project == nullptr) return std::to_string(column);
  const Expr& item = project->items().at(column);
  return is_column(item) ? original_of(node->inputs()[0], item.node().position)
                         : fmt::format("{} {}", fmt::ptr(project), signature(item));
}

PlannedCall plan_call(RowScope& rows, const Expr& stand_in) {
  const auto& given = detail::attachment_of<WindowCall>(stand_in);
  const OverCall& function = given.function;
  const Over& window = given.window;
  const std::size_t values = given.values;
  const std::span<const Expr> args = stand_in.node().args;
  const std::size_t keys = window.partition_by.size();
  OverSpec spec{.mode = OverSpec::Mode::instants,
                .key = rows.key(args.subspan(values, keys)),
                .frame = function.has_frame() ? window.frame : WindowFrame(),
                .calls = {function}};
  spec.calls[0].call.columns = rows.columns(args.first(values));
  if (window.ignores_nulls) spec.not_null = spec.calls[0].call.columns[0];

  const std::span<const Expr> order = args.subspan(values + keys, window.order_by.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    const SortKey& key = window.order_by[i];
    const SortColumn column{rows.columns(order.subspan(i, 1))[0], key.descending,
                            key.nulls_first.value_or(key.descending)};
    const auto is_same = [&](std::size_t part) {
      return original_of(rows.node(), part) == original_of(rows.node(), column.position);
    };
    if (measures_values(spec.frame) || std::ranges::none_of(spec.key, is_same))
      spec.order.push_back(column);
  }
  if (measures_values(spec.frame) && order.empty())
    throw QueryError("a RANGE with a distance needs an ORDER BY");
  choose_mode(rows, spec);
  if (spec.mode == OverSpec::Mode::sequence) {
    plan_sequence(window, rows.node()->time_kind(), spec);
  } else if (window.within && rows.node()->time_kind() != TimeKind::timeless) {
    throw QueryError("`within` goes only with a window in ascending order of time");
  } else if (measures_values(spec.frame)) {
    spec.order[0].position = rows.columns(std::array{measured(order[0], spec.frame)})[0];
  }
  return {stand_in, std::move(spec)};
}

/// Calls with the same may share a node. Ranks have their own, which a filter can make a top.
std::string family_of(const OverSpec& spec) {
  const auto text_of = [](const WindowFrame::Bound& bound) { return bound ? bound->to_sql() : ""; };
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {} {}", static_cast<int>(spec.mode), spec.calls[0].is_rank(),
      spec.key, spec.not_null.value_or(kDropped), spec.within, static_cast<int>(spec.frame.unit),
      static_cast<int>(spec.frame.exclusion), text_of(spec.frame.from), text_of(spec.frame.to),
      spec.calls[0].has_frame() && spec.mode == OverSpec::Mode::sequence);
  for (const SortColumn& key : spec.order)
    text += ',' + describe(key, std::to_string(key.position));
  return text;
}

/// One node for calls of one family.
void add_over_node(RowScope& rows, std::span<const PlannedCall> calls, OverSpec spec) {
  const auto needs_ties = [&](const OverCall& call) { return depends_on_ties(call, spec.frame); };
  const bool cuts = spec.mode == OverSpec::Mode::instants;
  if (std::ranges::any_of(spec.calls, needs_ties) || (spec.top && needs_ties({spec.top->rank})))
    spec.ties = rows.identity(!cuts || rows.node()->time_kind() == TimeKind::timeless);
  std::size_t column = rows.node()->schema().size();
  rows.continue_with(std::make_shared<OverNode>(rows.node(), std::move(spec)), cuts);
  for (const PlannedCall& call : calls)
    rows.define(call.stand_in, column_ref(column++, call.stand_in.type()));
}

void expand_windows(RowScope& rows, std::span<const Expr> stand_ins) {
  std::vector<std::vector<PlannedCall>> families;
  std::map<std::string, std::size_t> numbers;
  for (const Expr& stand_in : stand_ins) {
    PlannedCall call = plan_call(rows, stand_in);
    const std::size_t number =
        numbers.try_emplace(family_of(call.spec), numbers.size()).first->second;
    families.resize(numbers.size());
    families[number].push_back(std::move(call));
  }
  // Those that cut events go last, and of each sort the ranks.
  std::ranges::stable_sort(families, {}, [](const std::vector<PlannedCall>& family) {
    return std::pair(family[0].spec.mode, family[0].spec.calls[0].is_rank());
  });
  for (const std::vector<PlannedCall>& family : families) {
    OverSpec spec = family[0].spec;
    for (const PlannedCall& call : std::span(family).subspan(1))
      spec.calls.push_back(call.spec.calls[0]);
    add_over_node(rows, family, std::move(spec));
  }
}

Expr window_stand_in(OverCall function, std::vector<Expr> args, const Over& window) {
  check_frame(window.frame);
  if (window.ignores_nulls && !function.picks_row())
    throw QueryError(
        "IGNORE NULLS goes only with lag, lead, first_value, last_value and nth_value");
  const Type result = function.call.result;
  OverSpec told{.mode = OverSpec::Mode::instants,
                .frame = window.frame,
                .calls = {function},
                .within = window.within ? window.within->ticks() : kForever};
  const auto attachment = std::make_shared<const WindowCall>(
      WindowCall{{expand_windows}, std::move(function), args.size(), window});
  std::ranges::copy(detail::values_of(window.partition_by), std::back_inserter(args));
  for (const SortKey& key : window.order_by) {
    args.push_back(key.value);
    told.order.push_back({0, key.descending, key.nulls_first.value_or(key.descending)});
  }
  const OverCall& own = told.calls[0];
  args.emplace_back(fmt::format("{} {} {} {} {} {}{}", static_cast<int>(own.kind), own.number,
                                attachment->values, window.ignores_nulls, family_of(told),
                                own.call.function != nullptr ? describe(own.call, {}) : "",
                                signature(own.call)));
  return make_call(Function{.name = detail::kWindowFunction,
                            .result = result,
                            .attachment = std::shared_ptr<const detail::StandIn>(attachment)},
                   std::move(args));
}

/// Nothing if it is null.
std::optional<std::int64_t> whole_argument(const Arguments& arguments, const Expr& value,
                                           std::string_view role) {
  if (is_literal(value) && value.node().value.is_null()) return std::nullopt;
  const Value number = arguments.constant(value, role);
  if (number.type() != Type::integer || number.integer() == INT64_MIN)
    arguments.fail(role, "must be a whole number");
  return number.integer();
}

/// The operator of its own that `lag` has by start, if that will do.
std::optional<LagOptions> as_plain_lag(std::int64_t distance, const Over& window) {
  LagOptions options{distance, window.partition_by, {}, window.within};
  for (const SortKey& key : window.order_by) {
    const bool is_first = &key == window.order_by.data();
    const bool is_start = detail::reads_lifetime(key.value) && key.value.node().position == 0;
    if (key.descending || key.nulls_first == true || (is_first && !is_start)) return std::nullopt;
    if (!is_first) options.order_by.add("", key.value);
  }
  return distance < 0 || window.ignores_nulls ? std::nullopt : std::optional(options);
}

Expr lag_or_lead(const Arguments& arguments, Over window) {
  const std::vector<Expr>& args = arguments.positional();
  const auto given = whole_argument(arguments, args.size() > 1 ? args[1] : Expr(1), "distance");
  if (!given) return Value::null_of(args[0].type());
  if (*given == 0) return args[0];
  const std::int64_t distance = arguments.function() == "lag" ? *given : -*given;
  const std::optional<LagOptions> plain = as_plain_lag(distance, window);
  const auto other = [&](const Expr& value) {
    return plain ? lag(value, *plain)
                 : window_stand_in({FunctionKind::lag, distance, {{}, value.type()}}, {value},
                                   window);
  };
  if (args.size() < 3) return other(args[0]);
  // The default stands for a missing row, and not for a null in one.
  return window.ignores_nulls ? call("coalesce", {other(args[0]), args[2]})
                              : call("CASE", {other(true), other(args[0]), args[2]});
}

struct WindowFunction {
  Signature signature;
  FunctionKind kind;
};

const std::vector<WindowFunction>& window_functions() {
  using enum OverCall::Kind;
  static const std::vector<WindowFunction> all = {
      {{"row_number", "row_number()"}, row_number},
      {{"rank", "rank()"}, rank},
      {{"dense_rank", "dense_rank()"}, dense_rank},
      {{"percent_rank", "percent_rank()"}, percent_rank},
      {{"cume_dist", "cume_dist()"}, cume_dist},
      {{"ntile", "ntile(buckets)", 1}, ntile},
      {{"lag", "lag(value [, distance [, default]] [, within => length])", 1, 3}, lag},
      {{"lead", "lead(value [, distance [, default]] [, within => length])", 1, 3}, lag},
      {{"first_value", "first_value(value)", 1}, nth_value},
      {{"last_value", "last_value(value)", 1}, last_value},
      {{"nth_value", "nth_value(value, n)", 2}, nth_value},
  };
  return all;
}

struct BoundedRank {
  Expr rank;
  OverSpec::Top top;
};

/// Takes out the terms that bound one rank, if there are any.
std::optional<BoundedRank> take_top(std::vector<Expr>& terms) {
  std::optional<BoundedRank> found;
  std::erase_if(terms, [&](const Expr& term) {
    const auto rank = std::ranges::find_if(term.node().args, [](const Expr& arg) {
      return is_call_of(arg, detail::kWindowFunction) &&
             detail::attachment_of<WindowCall>(arg).function.is_rank();
    });
    if (rank == term.node().args.end()) return false;
    const Expr& wanted = found ? found->rank : *rank;
    const auto top = top_of(term, wanted, detail::attachment_of<WindowCall>(wanted).function.kind);
    if (!top) return false;
    if (!found) found = {*rank, *top};
    found->top = {top->rank, std::max(top->first, found->top.first),
                  std::min(top->last, found->top.last)};
    return true;
  });
  return found;
}

/// A top drops rows, so the other window functions of `values` come before it.
void add_top(RowScope& rows, const BoundedRank& bounded, std::span<const Expr> values) {
  const std::string own = signature(bounded.rank);
  std::vector<Expr> earlier = bounded.rank.node().args;
  bool is_shown = false;
  for (const Expr& value : values) {
    whilst::visit(value, [&](const Expr& part) {
      if (!detail::is_window_function(part) && !detail::reads_lifetime(part)) return;
      is_shown |= signature(part) == own;
      if (signature(part) != own) earlier.push_back(part);
    });
  }
  rows.prepare(earlier);
  PlannedCall call = plan_call(rows, bounded.rank);
  call.spec.top = bounded.top;
  if (!is_shown) call.spec.calls.clear();
  add_over_node(rows, {&call, is_shown ? 1U : 0U}, call.spec);
}

}  // namespace

std::vector<std::string> detail::window_function_names() {
  std::vector<std::string> names;
  for (const WindowFunction& each : window_functions()) names.emplace_back(each.signature.name);
  return names;
}

Expr window_call(std::string_view name, const std::vector<Expr>& args, const Over& window) {
  const auto found = std::ranges::find_if(window_functions(), [&](const WindowFunction& each) {
    return same_name(each.signature.name, name);
  });
  if (found == window_functions().end()) {
    throw QueryError(fmt::format("{} is neither an aggregate nor a window function{}", quote(name),
                                 did_you_mean(name, detail::window_function_names())));
  }
  Row items;
  for (const Expr& arg : args) items.add("", arg);
  const Arguments arguments(found->signature, items, TimeKind::timeless);
  if (found->kind == FunctionKind::lag) return lag_or_lead(arguments, window);

  OverCall function{found->kind, 1};
  const bool is_fraction = !function.is_rank() && function.kind < FunctionKind::ntile;
  function.call.result = is_fraction ? Type::real : Type::integer;
  if (function.picks_row()) function.call.result = args[0].type();
  const std::size_t values = function.picks_row() ? 1 : 0;
  if (args.size() > values) {
    if (!whole_argument(arguments, args.back(), "count"))
      return Value::null_of(function.call.result);
    function.number = static_cast<std::int64_t>(arguments.count(values, "count"));
  }
  return window_stand_in(function, {args.begin(), args.begin() + (values > 0 ? 1 : 0)}, window);
}

Expr over(const Expr& aggregate, const Over& window) {
  const bool is_of_one_step = window.order_by.empty() && detail::has_open_signal(aggregate);
  const Expr whole = detail::in_series(
      aggregate,
      {.key = detail::values_of(window.partition_by), .within = window.within, .is_stated = true});
  return detail::for_each_aggregate(detail::with_later_order(whole, window.order_by), "OVER",
                                    [&](const Expr& part) {
                                      if (is_of_one_step)
                                        return cast(part.node().args[0], part.type());
                                      const AggregateCall call = detail::call_of(part);
                                      return window_stand_in({FunctionKind::aggregate, 0, call},
                                                             detail::values_read(part), window);
                                    });
}

detail::StreamState detail::qualified(const Variable& own, const Selection& selection) {
  RowScope rows(own);
  Row items = selection.items;
  if (selection.number) items.add("number", *selection.number);
  if (selection.qualify) {
    std::vector<Expr> terms = conjuncts(as_condition(*selection.qualify, "QUALIFY"));
    const std::optional<BoundedRank> bounded = take_top(terms);
    std::vector<Expr> values = values_of(items);
    values.insert(values.end(), terms.begin(), terms.end());
    if (bounded) add_top(rows, *bounded, values);
    rows.prepare(values);
    rows.filter(std::move(terms));
  }
  if (!selection.number) return rows.project(items);
  const StreamState all = rows.project(items).unnumbered();
  std::vector<std::size_t> columns = positions_from(0, all.node->schema().size());
  const auto number = columns.begin() + static_cast<std::ptrdiff_t>(selection.items.size());
  std::rotate(number, number + 1, columns.end());
  return StreamState(select_columns(all.node, columns), all.groups, true);
}

}  // namespace whilst
