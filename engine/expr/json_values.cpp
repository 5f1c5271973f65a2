#include "engine/expr/json_values.hpp"

#include <fmt/core.h>

#include <cmath>

#include "engine/expr/scalar.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::array kJsonOperators = {"+", "-", "*", "//", "%"};

struct JsonNumber {
  explicit JsonNumber(std::string_view json) : text(trim(json_unquoted(json))) {
    const std::optional<double> value = parse_real(text);
    if (!value || !std::isfinite(*value))
      throw RunError(fmt::format("the JSON value {} is not a number", quote(json)));
    near = *value;
  }

  std::optional<Decimal> exact() const {
    const std::optional<std::int64_t> whole = parse_integer(text);
    return whole ? Decimal(*whole) : Decimal::parse(text);
  }

  std::string text;
  double near = 0;
};

std::string shortest(Decimal number) {
  std::string text = number.to_string();
  if (number.scale() > 0) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

/// Nothing if the result has too many digits. The divisor is not 0.
std::optional<Decimal> apply_exactly(char operation, Decimal a, Decimal b) {
  const int scale = std::max(a.scale(), b.scale());
  const std::optional<Decimal> x = a.with_scale(scale);
  const std::optional<Decimal> y = b.with_scale(scale);
  if (!x || !y ||
      (operation == '*' ? a.digits() + b.digits() : std::max(x->digits(), y->digits()) + 1) >
          Decimal::kMaxDigits)
    return std::nullopt;
  switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '%': return Decimal(x->units() % y->units(), scale);
    default: return Decimal(x->units() / y->units(), 0);
  }
}

double apply_nearly(char operation, double a, double b) {
  switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '%': return std::fmod(a, b);
    default: return std::trunc(a / b);
  }
}

void add_result(char operation, const JsonNumber& a, const JsonNumber& b, ColumnBuilder& result) {
  if (b.near == 0 && (operation == '/' || operation == '%')) return;
  const std::optional<Decimal> x = a.exact();
  const std::optional<Decimal> y = b.exact();
  const std::optional<Decimal> exact = x && y ? apply_exactly(operation, *x, *y) : std::nullopt;
  result.add_string(exact ? shortest(*exact) : to_json(apply_nearly(operation, a.near, b.near)));
}

bool is_exact_or_json(Type type) {
  return type == Type::json || type == Type::null || type == Type::integer || is_decimal(type);
}

}  // namespace

void add_unquoted(std::string_view json, ColumnBuilder& result) {
  if (json.starts_with('"') && json.find('\\') == std::string_view::npos) {
    result.add_string(json.substr(1, json.size() - 2));
  } else {
    result.add_string(json_unquoted(json));
  }
}

Expr json_as(const Expr& json, Type type) {
  if (type != Type::string) return cast(json, type);
  return call_by_row(
      {.name = "json_text", .result = type, .can_fail = true}, {json},
      [](const Column* args, std::size_t row, ColumnBuilder& result) {
        const std::string_view value = args[0].string(row);
        if (value.starts_with('[') || value.starts_with('{')) {
          throw RunError(fmt::format(
              "the JSON value {} is not a string; CAST(… AS STRING) gives its text", quote(value)));
        }
        if (value != "null") add_unquoted(value, result);
      });
}

Expr json_number(const Expr& json) {
  return call_by_row({.name = "json_number", .result = Type::json, .can_fail = true}, {json},
                     [](const Column* args, std::size_t row, ColumnBuilder& result) {
                       if (is_json_null_word(args[0].string(row))) return;
                       const JsonNumber number(args[0].string(row));
                       const std::optional<Decimal> exact = number.exact();
                       result.add_string(exact ? shortest(*exact) : to_json(number.near));
                     });
}

std::optional<Expr> json_arithmetic(std::string_view name, std::span<const Expr> args) {
  if (std::ranges::count(kJsonOperators, name) == 0 ||
      std::ranges::count(args, Type::json, &Expr::type) == 0 ||
      !std::ranges::all_of(args, is_exact_or_json, &Expr::type))
    return std::nullopt;
  const Expr left = args.size() == 1 ? Expr(0) : args[0];
  return call_by_row(
      {std::string(name), Function::Notation::infix, Type::json, {}, kCanFail},
      {cast(left, Type::json), cast(args.back(), Type::json)},
      [operation = name[0]](const Column* both, std::size_t row, ColumnBuilder& result) {
        if (is_json_null_word(both[0].string(row)) || is_json_null_word(both[1].string(row)))
          return;
        add_result(operation, JsonNumber(both[0].string(row)), JsonNumber(both[1].string(row)),
                   result);
      });
}

bool is_json_arithmetic(const Expr& expr) {
  return expr.type() == Type::json && std::ranges::any_of(kJsonOperators, [&](const char* name) {
           return is_call_of(expr, name);
         });
}

void unify_json(std::span<Expr> values) {
  if (std::ranges::count(values, Type::json, &Expr::type) == 0) return;
  const auto may_become_json = [](const Expr& value) {
    if (value.type() == Type::string)
      return is_literal(value) && !parse_value(value.node().value.string(), Type::json).is_null();
    return is_exact_or_json(value.type()) || value.type() == Type::real ||
           value.type() == Type::boolean;
  };
  const auto other = std::ranges::find_if_not(values, may_become_json);
  const Type type = other == values.end() ? Type::json : other->type();
  for (Expr& value : values) {
    if (type == Type::json || value.type() == Type::json) value = cast(value, type);
  }
}

}  // namespace whilst
