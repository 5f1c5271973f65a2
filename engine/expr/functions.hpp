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

  /// Where an argument is a DECIMAL, this goes first. If it gives nothing, the DECIMAL is converted
  /// for an overload.
  using DecimalBinder = std::optional<Expr> (*)(std::string_view name,
                                                const std::vector<Expr>& args);
  void add_decimal_form(std::string_view name, DecimalBinder binder);

  /// For a function with overloads, none of which has so many arguments.
  void add_form(std::string_view name, std::size_t args, Binder binder);
  /// Another name for the same calls.
  void add_alias(std::string_view alias, std::string name);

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
    DecimalBinder for_decimals = nullptr;
  };

  static Expr call_overload(std::string_view name, const Entry& entry, std::vector<Expr> args);

  std::map<std::string, Entry> entries_;
};

/// The narrowest DECIMAL that holds every INT.
inline constexpr Type kIntegerAsDecimal = decimal_type(19, 0);

inline constexpr std::size_t kAnyNumber = SIZE_MAX;

void add_allen_relations(FunctionTable& table);
void add_arithmetic(FunctionTable& table);
void add_comparisons(FunctionTable& table);
void add_date_functions(FunctionTable& table);
void add_decimal_functions(FunctionTable& table);
void add_json_functions(FunctionTable& table);
void add_logic(FunctionTable& table);
void add_number_functions(FunctionTable& table);
void add_pattern_functions(FunctionTable& table);
void add_string_functions(FunctionTable& table);
void add_time_functions(FunctionTable& table);
void add_to_char(FunctionTable& table);

/// Such as `overlaps`. Each takes the start and the end of one interval, and then of another.
bool is_allen_relation(std::string_view name);

/// The type that holds both without a CAST: a null takes any type, an INT becomes a DECIMAL, and
/// either a DOUBLE. A DATE becomes a TIMESTAMP.
std::optional<Type> common_type(Type a, Type b);

/// Beside a DECIMAL, a DOUBLE or STRING literal stands for the digits that it is written with.
void read_literals_as_decimals(std::span<Expr> values);
/// Converts all of `values` to their common type, and returns it. As in PostgreSQL, a string
/// literal takes the type of the others. `what` names the construct in the error.
Type unify(std::span<Expr> values, std::string_view what);

/// Throws QueryError unless `value` is a BOOL, JSON or a bare NULL.
Expr as_condition(const Expr& value, std::string_view what);

/// Reads text as a CAST does, but rounds no DECIMAL. Null if it does not convert.
Value parse_value(std::string_view text, Type type);

}  // namespace whilst
