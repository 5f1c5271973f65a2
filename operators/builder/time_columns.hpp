#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst::detail {

/// A column that holds an event's start, or that of an event which it was made from.
struct StartColumn {
  enum class Origin : std::uint8_t {
    read,      ///< By `start_time()`.
    declared,  ///< An input's own column, while the lifetimes are still the input's.
    named,     ///< By the name of a time column.
  };

  Origin origin;
  /// How far it may be after the start.
  Span offset = Span::at(0);
};

/// What the plan shows of how a node's columns follow from its lifetimes.
struct TimeColumns {
  std::vector<std::optional<StartColumn>> starts;
  /// The columns that hold the end.
  ColumnSet ends;
  /// No event lasts longer.
  Time longest = kForever;

  static TimeColumns of(const NodePtr& node);

  bool is_start(std::size_t column) const {
    return starts[column] && starts[column]->offset == Span::at(0);
  }
  bool are_points() const { return longest == 1; }
};

/// INT for ticks, and otherwise TIMESTAMP.
Type type_of_times(TimeKind kind);

}  // namespace whilst::detail
