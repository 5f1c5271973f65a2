#include "operators/rows/stream_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "operators/basic/project.hpp"
#include "operators/rows/retime.hpp"

namespace whilst::detail {

namespace {

std::size_t key_width(std::span<const Grouping> groups) {
  std::size_t width = 0;
  for (const Grouping& group : groups) width += group.width;
  return width;
}

NodePtr first_columns(const NodePtr& input, std::size_t count) {
  return input->schema().size() == count ? input : select_columns(input, positions_from(0, count));
}

}  // namespace

RowId new_row_id() {
  static std::atomic<RowId> last{kLifetimeRow};
  return ++last;
}

StreamState::StreamState(NodePtr all_columns, std::vector<Grouping> in_groups, bool is_numbered)
    : node(std::move(all_columns)),
      groups(std::move(in_groups)),
      numbered(is_numbered),
      schema(node->schema()) {
  schema.resize(schema.size() - key_width(groups) - (numbered ? 1 : 0));
}

StreamState StreamState::over(const NodePtr& other) const {
  return continued_by(StreamState(first_columns(other, node->schema().size()), groups, numbered));
}

StreamState StreamState::with_more(const NodePtr& other, std::span<const std::size_t> more) const {
  std::vector<std::size_t> columns = positions_from(0, schema.size() + key_width(groups));
  columns.insert(columns.begin() + std::ssize(schema), more.begin(), more.end());
  return continued_by(StreamState(select_columns(other, columns), groups));
}

StreamState StreamState::unnumbered() const {
  return continued_by(StreamState(first_columns(node, schema.size() + key_width(groups)), groups));
}

StreamState StreamState::to_meet_others() const {
  return holds_totals ? StreamState(make_table_of(node), groups, numbered) : *this;
}

StreamState StreamState::continued_by(StreamState other) const {
  other.holds_totals = holds_totals;
  return other;
}

std::vector<std::size_t> StreamState::group_key() const {
  return positions_from(schema.size(), key_width(groups));
}

bool StreamState::is_in(RowId group) const {
  return std::ranges::count(groups, group, &Grouping::id) > 0;
}

void StreamState::refuse_in_domain(std::string_view what) const {
  if (domain() == nullptr || node->time_kind() == TimeKind::timeless) return;
  throw QueryError(
      fmt::format("a subquery with {} can read the outer row only in equalities of its own WHERE, "
                  "as in `WHERE b.host = a.host`",
                  what));
}

Row Variable::row() const { return columns_of(stream.schema, id); }

std::vector<std::size_t> positions_from(std::size_t first, std::size_t count) {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

NodePtr select_columns(const NodePtr& input, std::span<const std::size_t> positions) {
  Row items;
  for (const std::size_t position : positions) {
    const Field& field = input->schema()[position];
    items.add(field.name, column_ref(position, field.type));
  }
  return make_project(input, std::move(items));
}

}  // namespace whilst::detail
