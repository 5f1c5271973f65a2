#pragma once

#include <whilst/column.hpp>

#include "engine/expr/node.hpp"

// A JSON value stands for what it holds. One that holds something else fails its row.

namespace whilst {

/// Adds what `json_unquoted` gives.
void add_unquoted(std::string_view json, ColumnBuilder& result);

/// As CAST, but an array or an object is no STRING.
Expr json_as(const Expr& json, Type type);
/// The number, still as JSON, in its shortest spelling.
Expr json_number(const Expr& json);

/// For `+`, `-`, `*`, `//` and `%` on JSON and exact numbers. Only the data says whether the result
/// is whole, so it is JSON too, and exact to 38 digits. Nothing for any other call.
std::optional<Expr> json_arithmetic(std::string_view name, std::span<const Expr> args);
bool is_json_arithmetic(const Expr& expr);

/// Where JSON must share a type with other values: numbers and booleans become JSON, and beside
/// anything else the JSON converts.
void unify_json(std::span<Expr> values);

}  // namespace whilst
