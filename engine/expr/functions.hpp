#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/expr/node.hpp"

namespace whilst {

/// The built-in operators and functions, by name.
class FunctionTable {
 public:
  /// Checks and converts the arguments of a function that takes many types, and makes the call.
  using Binder = std::function<Expr(std::vector<Expr> args)>;

  static const FunctionTable& builtin();

  /// Throws QueryError if a STRING is not the pattern, time zone or such that a parameter takes.
  using Check = void (*)(std::string_view text);

  /// One overload. The one that needs the fewest conversions wins, and of those the first added.
  /// A parameter with a check has a constant checked at once; any other argument can fail a row.
  void add(std::vector<Type> parameters, Function function, std::vector<Check> checks = {});
  void add_generic(std::string_view name, std::size_t least_args, std::size_t most_args,
                   Binder binder);

  bool contains(std::string_view name) const;
  /// Those that are written as `name(…)`.
  std::vector<std::string> names() const;
  Expr call(std::string_view name, std::vector<Expr> args) const;

 private:
  struct Overload {
    std::vector<Type> parameters;
    std::shared_ptr<const Function> function;
    std::vector<Check> checks;
  };
  struct Entry {
    std::vector<Overload> overloads;
    Binder binder;
    std::size_t least_args = 0;
    std::size_t most_args = 0;
  };

  static Expr call_overload(std::string_view name, const Entry& entry, std::vector<Expr> args);

  std::map<std::string, Entry> entries_;
};

inline constexpr std::size_t kAnyNumber = SIZE_MAX;

void add_arithmetic(FunctionTable& table);
void add_comparisons(FunctionTable& table);
void add_logic(FunctionTable& table);
void add_number_functions(FunctionTable& table);
void add_pattern_functions(FunctionTable& table);
void add_string_functions(FunctionTable& table);
void add_time_functions(FunctionTable& table);

/// The type that holds both without a CAST: a null takes any type, and an INT becomes a DOUBLE.
std::optional<Type> common_type(Type a, Type b);

/// Converts all of `values` to their common type, and returns it. As in PostgreSQL, a string
/// literal takes the type of the others. `what` names the construct in the error.
Type unify(std::span<Expr> values, std::string_view what);

/// Throws QueryError unless `value` is a BOOL or a bare NULL.
Expr as_condition(const Expr& value, std::string_view what);

/// Reads text as a CAST does. Null if it does not convert.
Value parse_value(std::string_view text, Type type);

}  // namespace whilst
