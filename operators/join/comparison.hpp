#pragma once

#include <optional>

#include "operators/join/pair_columns.hpp"

namespace whilst {

/// Whether it is a call of `=`, `<>`, `<`, `<=`, `>` or `>=`.
bool is_comparison(const Expr& term);

/// A term of a join's condition that compares a value of the left with one of the right.
struct Comparison {
  /// Nothing if it is any other term, or if its values have no plain order.
  static std::optional<Comparison> of(const Expr& term, std::size_t left_width);

  /// Each is over the stored columns of its own side.
  std::array<Expr, 2> halves;
  /// Whether it holds where the left's value is less, equal and greater.
  bool if_less;
  bool if_equal;
  bool if_greater;
};

/// The values of one half, for the side's rows from `first` on.
Column evaluate_from(const Expr& half, const KeyedRows& side, RowIndex first, Faults& faults);

}  // namespace whilst
