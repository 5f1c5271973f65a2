#pragma once

#include <vector>

#include "engine/plan/plan_node.hpp"

namespace whilst::detail {

/// The row of two columns through which an expression reads its event's start and end.
inline constexpr RowId kLifetimeRow = kInputRow + 1;

/// Greater than all before it.
RowId new_row_id();

/// One `group_apply` that a stream is inside. Expressions read its key as the row `id`.
struct Grouping {
  RowId id;
  std::size_t width;
  /// For that of a subquery: the node that stands for its domain.
  NodePtr domain{};

  bool operator==(const Grouping&) const = default;
};

/// What the builder knows of a stream. The node has the user's columns, then the key of each
/// grouping, and then, if the stream is `numbered`, its events' order of arrival. Pruning removes
/// the last wherever nothing needs it.
struct StreamState {
  explicit StreamState(NodePtr all_columns, std::vector<Grouping> in_groups = {},
                       bool is_numbered = false);

  NodePtr node;
  /// In order of id, so from the outermost.
  std::vector<Grouping> groups;
  bool numbered;
  /// The user's columns.
  Schema schema;
  /// Whether its rows are results of OVERALL(), whose spans no function has changed.
  bool holds_totals = false;
  // These two are set only straight after an aggregate with no key.
  bool has_one_row = false;
  /// The row that SQL gives where this stream, for want of rows, has none. It has no items
  /// if they are not constants.
  std::optional<Row> when_empty;

  /// The same over another node, which may have more columns at its end.
  StreamState over(const NodePtr& other) const;
  /// The same, unnumbered, with the columns of `other` at `more` added to the user's.
  StreamState with_more(const NodePtr& other, std::span<const std::size_t> more) const;
  StreamState unnumbered() const;
  /// For where it meets other rows: totals have spans of their own, and become a table.
  StreamState to_meet_others() const;
  /// `other`, which has the same events in other columns.
  StreamState continued_by(StreamState other) const;

  /// The positions of the groupings' keys.
  std::vector<std::size_t> group_key() const;
  bool is_in(RowId group) const;
  /// That of the innermost grouping, or null.
  NodePtr domain() const { return groups.empty() ? nullptr : groups.back().domain; }
  /// Joining events with a domain has cut them, so nothing that goes by their lifetimes may follow.
  /// Throws QueryError if `what` would.
  void refuse_in_domain(std::string_view what) const;
};

/// The row that a lambda sees of one stream.
struct Variable {
  StreamState stream;
  RowId id = new_row_id();

  Row row() const;
};

/// `first`, `first + 1` and so on.
std::vector<std::size_t> positions_from(std::size_t first, std::size_t count);

/// A projection of the columns at `positions`.
NodePtr select_columns(const NodePtr& input, std::span<const std::size_t> positions);

}  // namespace whilst::detail
