#pragma once

#include <optional>

#include "engine/expr/node.hpp"

// An interval of months has no fixed length, and so no value. It is a call that passes for a
// DURATION until it is added to a time, and that fails if it is ever computed.

namespace whilst {

/// Its argument is their number.
inline constexpr const char* kMonths = "months";

inline bool is_months(const Expr& part) { return is_call_of(part, kMonths); }

/// A length as so many months, and a DURATION besides.
struct MonthsAndRest {
  Expr months;
  Expr rest;
};

/// Nothing unless it is a sum or a multiple of lengths, some of which are months.
std::optional<MonthsAndRest> split_months(const Expr& length);
/// Nothing unless the operator adds such a length to a time, or subtracts it.
std::optional<Expr> month_arithmetic(std::string_view name, const std::vector<Expr>& args);

}  // namespace whilst
