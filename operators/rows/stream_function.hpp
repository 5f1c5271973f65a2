#pragma once

#include "operators/common/arguments.hpp"
#include "operators/rows/row_scope.hpp"

namespace whilst {

using detail::RowScope;

/// A function from a stream to one with the same columns: a table function in SQL, and
/// `Stream::apply` in C++.
struct StreamFunction {
  Signature signature;
  /// Gives a node over `rows.node()`, with that one's columns.
  NodePtr (*build)(RowScope& rows, Arguments& arguments);
  /// Whether it makes one event of several, which then has no order of arrival.
  bool merges = false;
  /// Whether it is plain SQL at each instant, and so takes totals as a table.
  bool is_relational = false;
};

}  // namespace whilst
