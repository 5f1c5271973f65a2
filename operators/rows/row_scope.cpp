#include "operators/rows/row_scope.hpp"

#include <fmt/format.h>

#include <set>
#include <whilst/aggregates.hpp>
#include <whilst/lifetime.hpp>

#include "engine/text/wording.hpp"
#include "operators/basic/filter.hpp"
#include "operators/basic/project.hpp"
#include "operators/common/recent_rows.hpp"
#include "operators/rows/lag.hpp"
#include "operators/rows/read_lifetime.hpp"
#include "operators/rows/retime.hpp"

namespace whilst::detail {

Expr lag_call(const Expr& value, const LagOptions& options) {
  if (options.distance < 0)
    throw QueryError("`lag` cannot look ahead, so its distance cannot be negative");
  if (options.distance == 0) return value;
  std::vector<Expr> args = {value, options.distance, options.partition_by.size(),
                            options.within ? to_expr(*options.within) : Expr(Value())};
  for (const Row* some : {&options.partition_by, &options.order_by}) {
    std::ranges::copy(values_of(*some), std::back_inserter(args));
  }
  return make_call(Function{.name = kLag, .result = value.type()}, std::move(args));
}

Expr endpoint(Endpoint which, Type type) {
  return column_ref(static_cast<std::size_t>(which), type, kLifetimeRow);
}

std::vector<Expr> values_of(const Row& items) {
  std::vector<Expr> values;
  for (const Row::Item& item : items) values.push_back(item.value);
  return values;
}

void RowPositions::place(const Variable& variable, std::size_t offset) {
  place(variable.id, offset);
  offset += variable.stream.schema.size();
  for (const Grouping& group : variable.stream.groups) {
    place(group.id, offset);
    offset += group.width;
  }
}

std::size_t RowPositions::offset_of(RowId row) const {
  if (const auto found = offsets_.find(row); found != offsets_.end()) return found->second;
  if (row == kLifetimeRow) {
    throw QueryError("a join's condition cannot read a lifetime; select it from that side first");
  }
  throw QueryError(
      "this reads a row of an outer lambda, which is possible only in the where() of a stream that "
      "goes on to is_empty() or only_value()");
}

RowScope::RowScope(const Variable& variable) : stream_(variable.stream), node_(stream_.node) {
  positions_.place(variable, 0);
}

void RowScope::add_lifetime_if_read(std::span<const Expr> values) {
  const bool had_start = lifetime_type_.has_value();
  const bool had_end = has_end_;
  const auto note = [&](const Expr& part) {
    if (!is_column(part) || part.node().row != kLifetimeRow) return;
    if (lifetime_type_.value_or(part.type()) != part.type()) {
      throw QueryError("one lambda reads the lifetime both as ticks and as timestamps");
    }
    lifetime_type_ = part.type();
    has_end_ |= part.node().position == static_cast<std::size_t>(Endpoint::end);
  };
  for (const Expr& value : values) whilst::visit(value, note);
  if (lifetime_type_.has_value() == had_start && has_end_ == had_end) return;
  stream_.refuse_in_domain("start_time(), end_time(), or an aggregate that goes by them");
  if (lifetime_type_ == Type::timestamp && node_->time_kind() == TimeKind::ticks) {
    throw QueryError(
        "the stream's times are plain ticks; read them with start_time<whilst::Time>()");
  }
  positions_.place(kLifetimeRow, width());
  node_ = make_read_lifetime(node_, *lifetime_type_, has_end_);
}

void RowScope::add_lag(const Expr& lag) {
  if (defined_.contains(signature(lag))) return;
  stream_.refuse_in_domain("`lag`");
  const std::span<const Expr> args = lag.node().args;
  const auto number = [&](std::size_t at) {
    return static_cast<std::size_t>(args[at].node().value.integer());
  };
  const bool is_bounded = !args[3].node().value.is_null();
  Arguments options({kLag, "", 0, 0, {"within"}}, is_bounded ? Row{{"within", args[3]}} : Row(),
                    node_->time_kind());
  LagSpec spec{
      columns(args.first(1))[0],         number(1),          key(args.subspan(4, number(2))),
      ties(args.subspan(4 + number(2))), within_of(options), options.time_kind()};
  continue_with(make_lag(node_, std::move(spec)), false);
  define(lag, column_ref(width() - 1, lag.type()));
}

void RowScope::prepare(std::span<const Expr> values) {
  add_lifetime_if_read(values);
  const auto undefined = [&](const char* name) {
    std::vector<Expr> calls;
    std::set<std::string> seen;
    const auto note = [&](const Expr& part) {
      if (!is_call_of(part, name)) return;
      const std::string key = signature(part);
      if (!defined_.contains(key) && seen.insert(key).second) calls.push_back(part);
    };
    for (const Expr& value : values) whilst::visit(value, note);
    return calls;
  };
  for (const Expr& lag : undefined(kLag)) add_lag(lag);
  for (const char* name : {kSignal, kWindowFunction, kIsEmpty, kScalarSubquery}) {
    const std::vector<Expr> calls = undefined(name);
    if (calls.empty()) continue;
    // Their arguments may hold others of the list.
    for (const Expr& call : calls) prepare(call.node().args);
    if (const std::vector<Expr> rest = undefined(name); !rest.empty())
      attachment_of(rest[0]).expand(*this, rest);
  }
}

Expr RowScope::start() const {
  const bool is_ticks = node_->time_kind() == TimeKind::ticks;
  return endpoint(Endpoint::start,
                  lifetime_type_.value_or(is_ticks ? Type::integer : Type::timestamp));
}

std::vector<std::size_t> RowScope::identity(bool by_arrival) const {
  if (by_arrival && stream_.numbered && !is_cut_) return {stream_.node->schema().size() - 1};
  std::vector<std::size_t> positions = positions_from(0, stream_.schema.size());
  positions.insert(positions.end(), results_.begin(), results_.end());
  return positions;
}

void RowScope::meet_others() {
  if (std::exchange(stream_.holds_totals, false)) node_ = make_table_of(node_);
}

void RowScope::continue_with(NodePtr wider, bool cuts_events) {
  for (std::size_t column = width(); column < wider->schema().size(); ++column)
    results_.push_back(column);
  node_ = std::move(wider);
  is_cut_ |= cuts_events && node_->time_kind() != TimeKind::timeless;
}

void RowScope::define(const Expr& call, const Expr& value) {
  defined_.try_emplace(signature(call), call, value);
}

Expr RowScope::resolved_row_order(const Expr& order) {
  std::vector<Expr> arguments = order.node().args;
  const bool has_own_order = !arguments.empty();
  if (node_->time_kind() != TimeKind::timeless && !(has_own_order && stream_.domain()))
    arguments.insert(arguments.end(), {start(), "ASC"});
  arguments = resolve(arguments);
  for (const std::size_t column : identity(true))
    arguments.insert(arguments.end(), {column_ref(column, node_->schema()[column].type), "ASC"});
  return sort_key(std::move(arguments));
}

std::vector<Expr> RowScope::resolve(std::span<const Expr> values) {
  prepare(values);
  const auto replace = [&](const Expr& part) -> std::optional<Expr> {
    if (is_column(part)) return positions_.resolve(part.node());
    if (is_call_of(part, kRowOrder)) return resolved_row_order(part);
    if (is_window_function(part) || is_subquery(part)) return defined_.at(signature(part)).second;
    refuse_stand_in(part, "in a key or an argument");
    return std::nullopt;
  };
  std::vector<Expr> resolved;
  for (const Expr& value : values) resolved.push_back(replace_parts(value, replace));
  return resolved;
}

std::vector<std::size_t> RowScope::columns(std::span<const Expr> values) {
  return columns_of_resolved(resolve(values));
}

std::vector<std::size_t> RowScope::columns_of_resolved(std::span<const Expr> resolved) {
  Row items = columns_of(node_->schema());
  std::vector<std::size_t> positions;
  for (const Expr& value : resolved) {
    if (is_column(value)) {
      positions.push_back(value.node().position);
      continue;
    }
    const auto [known, is_new] = added_.try_emplace(signature(value), items.size());
    if (is_new) items.add(to_sql(value, node_->schema()), value);
    positions.push_back(known->second);
  }
  if (items.size() > width()) node_ = make_project(node_, std::move(items));
  return positions;
}

std::vector<std::size_t> RowScope::key(std::span<const Expr> values) {
  std::vector<std::size_t> positions = columns(values);
  std::ranges::copy(stream_.group_key(), std::back_inserter(positions));
  return positions;
}

std::vector<std::size_t> RowScope::ties(std::span<const Expr> order_by) {
  std::vector<std::size_t> positions = columns(order_by);
  std::ranges::copy(stream_.numbered ? positions_from(stream_.node->schema().size() - 1, 1)
                                     : positions_from(0, stream_.schema.size()),
                    std::back_inserter(positions));
  return positions;
}

StreamState RowScope::project(const Row& items) {
  const std::vector<Expr> values = resolve(values_of(items));
  Row all;
  for (const Row::Item& item : items) all.add(item.name, values[all.size()]);
  const Schema& before = stream_.node->schema();
  for (std::size_t hidden = stream_.schema.size(); hidden < before.size(); ++hidden) {
    all.add(before[hidden].name, column_ref(hidden, before[hidden].type));
  }
  const StreamState result = stream_.continued_by(
      StreamState(make_project(node_, std::move(all)), stream_.groups, stream_.numbered));
  return is_cut_ ? result.unnumbered() : result;
}

StreamState RowScope::current() const {
  return is_cut_ ? stream_.over(node_).unnumbered() : stream_.over(node_);
}

void RowScope::filter(std::vector<Expr> terms) {
  const auto failing =
      std::ranges::stable_partition(terms, [](const Expr& term) { return !term.node().can_fail; });
  const std::span safe(terms.begin(), failing.begin());
  const std::vector<Expr> predicates = resolve(std::array{conjunction(safe), conjunction(failing)});
  node_ = make_filter(make_filter(node_, predicates[0]), predicates[1]);
}

StreamState filtered(const Variable& own, std::vector<Expr> terms) {
  RowScope rows(own);
  rows.filter(std::move(terms));
  return rows.current();
}

}  // namespace whilst::detail
