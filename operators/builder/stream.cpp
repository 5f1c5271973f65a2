#include <algorithm>
#include <whilst/stream.hpp>

#include "engine/expr/functions.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/sort.hpp"
#include "operators/basic/union.hpp"
#include "operators/basic/values.hpp"
#include "operators/builder/aggregation.hpp"
#include "operators/registry.hpp"

namespace whilst {
namespace detail {

UntypedStream::UntypedStream(const StreamState& state)
    : state_(std::make_shared<StreamState>(state)) {}

const Schema& UntypedStream::schema() const { return state_->schema; }

TimeKind UntypedStream::time_kind() const { return state_->node->time_kind(); }

const StreamState& UntypedStream::state() const {
  if (correlation_ == nullptr) return *state_;
  throw QueryError(
      "a stream whose WHERE reads the row of an outer query can go on only to another where() or "
      "to "
      "EXISTS (is_empty() in C++), and not to a join or an aggregate");
}

UntypedStream UntypedStream::select(const Unary<Selection>& selector) const {
  const Variable own{state()};
  const Selection selection = selector(own.row());
  if (is_aggregation(selection)) return UntypedStream(aggregate(own, selection));
  UntypedStream result(RowScope(own).project(selection.items));
  result.is_ordered_ = is_ordered_;
  return result;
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
  StreamState input = function.is_relational ? state().to_meet_others() : state();
  input.holds_totals = false;
  const Variable own{function.merges ? input.unnumbered() : input};
  RowScope rows(own);
  Arguments given(function.signature, arguments(own.row()), input.node->time_kind());
  return UntypedStream(own.stream.over(function.build(rows, given)));
}

UntypedStream UntypedStream::group_apply(const Unary<Row>& key_selector,
                                         const GroupBody& body) const {
  const Variable own{state()};
  const Row key = key_selector(own.row());
  RowScope rows(own);
  const std::vector<std::size_t> key_columns = rows.columns(values_of(key));
  std::vector<std::size_t> columns = positions_from(0, own.stream.node->schema().size());
  columns.insert(columns.end() - (own.stream.numbered ? 1 : 0), key_columns.begin(),
                 key_columns.end());
  std::vector<Grouping> groups = own.stream.groups;
  const Grouping added = groups.emplace_back(Grouping{new_row_id(), key.size()});
  const StreamState grouped = own.stream.continued_by(
      StreamState(select_columns(rows.node(), columns), groups, own.stream.numbered));

  Row symbols;
  for (const Row::Item& item : key)
    symbols.add(item.name, column_ref(symbols.size(), item.value.type(), added.id));
  StreamState result = body(UntypedStream(grouped), symbols).state();

  if (result.groups.empty() || result.groups.back() != added) {
    throw QueryError("what group_apply's function returns must come from its group");
  }
  columns = positions_from(0, result.node->schema().size());
  const auto key_end = columns.end() - (result.numbered ? 1 : 0);
  columns.erase(key_end - static_cast<std::ptrdiff_t>(added.width), key_end);
  result.groups.pop_back();
  return UntypedStream(result.continued_by(
      StreamState(select_columns(result.node, columns), result.groups, result.numbered)));
}

UntypedStream UntypedStream::order_by(const Unary<std::vector<SortKey>>& selector,
                                      std::optional<std::size_t> limit) const {
  if (!state().groups.empty()) {
    throw QueryError(
        "order_by() and limit() act on a whole output, so they cannot stand inside group_apply; "
        "top_k can");
  }
  const Variable own{state().unnumbered()};
  RowScope rows(own);
  std::vector<SortColumn> columns;
  for (const SortKey& key : selector(own.row())) {
    columns.push_back({rows.columns({&key.value, 1})[0], key.descending,
                       key.nulls_first.value_or(key.descending)});
  }
  UntypedStream result(own.stream.over(make_sort(rows.node(), std::move(columns), limit)));
  result.is_ordered_ = true;
  return result;
}

}  // namespace detail

Stream<> values(Schema schema, const std::vector<Record>& rows) {
  return Stream<>(detail::UntypedStream(detail::StreamState(make_values(std::move(schema), rows))));
}

}  // namespace whilst
