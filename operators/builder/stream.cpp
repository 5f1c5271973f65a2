#include <algorithm>
#include <whilst/stream.hpp>

#include "engine/expr/functions.hpp"
#include "engine/plan/input_node.hpp"
#include "engine/text/wording.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/sort.hpp"
#include "operators/basic/union.hpp"
#include "operators/basic/values.hpp"
#include "operators/builder/aggregation.hpp"
#include "operators/builder/subqueries.hpp"
#include "operators/builder/time_columns.hpp"
#include "operators/builder/window_calls.hpp"
#include "operators/registry.hpp"
#include "operators/rows/read_lifetime.hpp"

namespace whilst {
namespace detail {

UntypedStream::UntypedStream(const StreamState& state)
    : state_(std::make_shared<StreamState>(state)) {}

const Schema& UntypedStream::schema() const { return state_->schema; }

TimeKind UntypedStream::time_kind() const { return state_->node->time_kind(); }

UntypedStream UntypedStream::select(const Unary<Selection>& selector) const {
  const UntypedStream keyed = keyed_by_correlation();
  const Variable own{*keyed.state_};
  const Selection selection = selector(own.row());
  if (is_aggregation(selection)) return keyed.still_correlated(aggregate(own, selection), false);
  const bool is_row_by_row = !selection.qualify && !selection.number &&
                             std::ranges::none_of(selection.items, [](const Row::Item& item) {
                               return any_part(item.value, is_window_function);
                             });
  UntypedStream result = keyed.still_correlated(qualified(own, selection), is_row_by_row);
  result.is_ordered_ = is_ordered_ && is_row_by_row;
  return result;
}

UntypedStream UntypedStream::with_times(bool with_end) const {
  const StreamState& own = state();
  own.refuse_in_domain("the time of another subquery's events");
  const NodePtr node = make_read_lifetime(own.node, type_of_times(time_kind()), with_end, true);
  std::vector<std::size_t> columns = positions_from(0, node->schema().size());
  std::rotate(columns.begin() + std::ssize(own.schema), columns.end() - (with_end ? 2 : 1),
              columns.end());
  return UntypedStream(
      own.continued_by(StreamState(select_columns(node, columns), own.groups, own.numbered)));
}

UntypedStream UntypedStream::with_start_in(std::size_t column) const {
  return UntypedStream(state().over(state().node->as<InputNode>()->with_start_in(column)));
}

std::optional<Endpoint> UntypedStream::endpoint_in(std::size_t column) const {
  const TimeColumns times = TimeColumns::of(state_->node);
  if (times.is_start(column)) return Endpoint::start;
  return times.ends[column] ? std::optional(Endpoint::end) : std::nullopt;
}

StreamState grouped(const Variable& own, std::span<const Expr> key, RowId id) {
  RowScope rows(own);
  const std::vector<std::size_t> key_columns = rows.columns(key);
  std::vector<std::size_t> columns = positions_from(0, own.stream.node->schema().size());
  columns.insert(columns.end() - (own.stream.numbered ? 1 : 0), key_columns.begin(),
                 key_columns.end());
  std::vector<Grouping> groups = own.stream.groups;
  groups.push_back({id, key.size()});
  return own.stream.continued_by(
      StreamState(select_columns(rows.node(), columns), groups, own.stream.numbered));
}

UntypedStream UntypedStream::union_all(const UntypedStream& other) const {
  if (state().groups != other.state().groups) {
    throw QueryError("inside group_apply, both parts of a union must come from the group");
  }
  const std::array parts{state().unnumbered().node, other.state().unnumbered().node};
  StreamState both(make_union(parts), state().groups);
  const auto has_own_times = [](const StreamState& part) {
    return !part.holds_totals && part.node->time_kind() != TimeKind::timeless;
  };
  both.holds_totals = !has_own_times(state()) && !has_own_times(other.state());
  return UntypedStream(both);
}

UntypedStream UntypedStream::apply(std::string_view name, const Unary<Row>& arguments) const {
  const StreamFunction& function = find_stream_function(name);
  const UntypedStream keyed = function.is_relational ? keyed_by_correlation() : *this;
  if (!function.is_relational && name != "stitch") state().refuse_in_domain(quote(name));
  StreamState input = function.is_relational ? keyed.state_->to_meet_others() : state();
  input.holds_totals = false;
  const Variable own{function.merges ? input.unnumbered() : input};
  RowScope rows(own);
  Arguments given(function.signature, arguments(own.row()), input.node->time_kind());
  return keyed.still_correlated(own.stream.over(function.build(rows, given)), false);
}

UntypedStream UntypedStream::group_apply(const Unary<Row>& key_selector,
                                         const GroupBody& body) const {
  const Variable own{state()};
  const Row key = key_selector(own.row());
  const StreamState members = grouped(own, values_of(key), new_row_id());
  const Grouping added = members.groups.back();

  Row symbols;
  for (const Row::Item& item : key)
    symbols.add(item.name, column_ref(symbols.size(), item.value.type(), added.id));
  StreamState result = body(UntypedStream(members), symbols).state();

  if (result.groups.empty() || result.groups.back() != added) {
    throw QueryError("what group_apply's function returns must come from its group");
  }
  std::vector<std::size_t> columns = positions_from(0, result.node->schema().size());
  const auto key_end = columns.end() - (result.numbered ? 1 : 0);
  columns.erase(key_end - static_cast<std::ptrdiff_t>(added.width), key_end);
  result.groups.pop_back();
  return UntypedStream(result.continued_by(
      StreamState(select_columns(result.node, columns), result.groups, result.numbered)));
}

UntypedStream UntypedStream::order_by(const Unary<std::vector<SortKey>>& selector,
                                      std::optional<std::size_t> limit, std::size_t offset) const {
  if (!state().groups.empty()) {
    throw QueryError(
        "order_by() and limit() act on a whole output, so they cannot stand inside group_apply; "
        "qualify() can");
  }
  const Variable own{state().unnumbered()};
  RowScope rows(own);
  std::vector<SortColumn> columns;
  for (const SortKey& key : selector(own.row())) {
    columns.push_back({rows.columns({&key.value, 1})[0], key.descending,
                       key.nulls_first.value_or(key.descending)});
  }
  UntypedStream result(own.stream.over(make_sort(rows.node(), std::move(columns), limit, offset)));
  result.is_ordered_ = true;
  return result;
}

}  // namespace detail

Stream<> values(Schema schema, const std::vector<Record>& rows) {
  return Stream<>(detail::UntypedStream(detail::StreamState(make_values(std::move(schema), rows))));
}

}  // namespace whilst
