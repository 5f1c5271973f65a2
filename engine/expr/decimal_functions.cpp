#include <fmt/core.h>

#include "engine/expr/scalar.hpp"
#include "engine/text/decimals.hpp"

namespace whilst {

namespace {

using Notation = Function::Notation;
using Units = Decimal::Units;
constexpr int kMaxDigits = Decimal::kMaxDigits;

int whole_digits(Type type) { return precision_of(type) - scale_of(type); }

/// It can fail only if its result may need more digits than there are.
Function giving(std::string_view name, Notation notation, int whole, int scale) {
  if (scale > kMaxDigits)
    throw QueryError("the result would have more than 38 decimals; CAST an operand to fewer");
  return {.name = std::string(name),
          .notation = notation,
          .result = decimal_type(std::clamp(whole + scale, 1, kMaxDigits), scale),
          .can_fail = whole + scale > kMaxDigits};
}

std::optional<Expr> as_decimal(const Expr& value) {
  if (is_decimal(value.type())) return value;
  if (value.type() != Type::integer && value.type() != Type::null) return std::nullopt;
  const bool is_number = is_literal(value) && !value.node().value.is_null();
  return is_number ? Expr(Decimal(value.node().value.integer())) : cast(value, kIntegerAsDecimal);
}

template <class Operation>
Expr of_two(Function function, const Expr& a, const Expr& b, Operation operation) {
  return call_by_row(std::move(function), {a, b},
                     [=](const Column* args, std::size_t row, ColumnBuilder& result) {
                       if (const std::optional<Decimal> value =
                               operation(args[0].decimal(row), args[1].decimal(row)))
                         result.add_decimal(*value);
                     });
}

template <class Operation>
Expr of_one(Function function, const Expr& value, Operation operation) {
  return call_by_row(std::move(function), {value},
                     [=](const Column* args, std::size_t row, ColumnBuilder& result) {
                       result.add_decimal(operation(args[0].decimal(row)));
                     });
}

Expr divide_whole(std::string_view name, const Expr& a, const Expr& b) {
  std::array both{a, b};
  const Type type = unify(both, name);
  const bool is_remainder = name == "%";
  const Function function = is_remainder
                                ? giving(name, Notation::infix, whole_digits(type), scale_of(type))
                                : giving(name, Notation::infix, precision_of(type), 0);
  return of_two(function, both[0], both[1], [=](Decimal x, Decimal y) -> std::optional<Decimal> {
    if (y.units() == 0) return std::nullopt;
    return is_remainder ? Decimal(x.units() % y.units(), x.scale())
                        : Decimal(x.units() / y.units(), 0);
  });
}

std::optional<Expr> bind_arithmetic(std::string_view name, const std::vector<Expr>& args) {
  const std::optional<Expr> a = as_decimal(args.front());
  const std::optional<Expr> b = as_decimal(args.back());
  if (!a || !b) return std::nullopt;
  const std::array wholes{whole_digits(a->type()), whole_digits(b->type())};
  const std::array scales{scale_of(a->type()), scale_of(b->type())};
  if (args.size() == 1)
    return of_one(giving(name, Notation::prefix, wholes[0], scales[0]), *a, std::negate());
  if (name == "*")
    return of_two(giving(name, Notation::infix, wholes[0] + wholes[1], scales[0] + scales[1]), *a,
                  *b, std::multiplies());
  if (name == "%" || name == "//") return divide_whole(name, *a, *b);
  const Function sum =
      giving(name, Notation::infix, std::ranges::max(wholes) + 1, std::ranges::max(scales));
  return name == "+" ? of_two(sum, *a, *b, std::plus()) : of_two(sum, *a, *b, std::minus());
}

/// To `decimals` places, which may be negative.
Expr rounded(const Expr& value, std::int64_t decimals) {
  const int scale = scale_of(value.type());
  if (decimals >= scale) return value;
  const int dropped = static_cast<int>(scale - std::max<std::int64_t>(decimals, -kMaxDigits - 1));
  const int kept = std::max(scale - dropped, 0);
  return of_one(giving(fmt::format("round_to_{}", scale - dropped), Notation::call,
                       whole_digits(value.type()) + 1, kept),
                value, [=](Decimal x) {
                  if (dropped > kMaxDigits) return Decimal();
                  const Units count = Decimal(x.units(), dropped).with_scale(0).value().units();
                  return Decimal(count, kept) * Decimal(power_of_ten(dropped - scale + kept), 0);
                });
}

std::optional<Expr> bind_round(std::string_view /*name*/, const std::vector<Expr>& args) {
  if (args.size() == 1) return rounded(args[0], 0);
  if (args.size() > 2 || args[1].type() != Type::integer || !is_literal(args[1]) ||
      args[1].node().value.is_null())
    return std::nullopt;
  return rounded(args[0], args[1].node().value.integer());
}

std::optional<Expr> bind_unary(std::string_view name, const std::vector<Expr>& args) {
  if (args.size() != 1) return std::nullopt;
  const Type type = args[0].type();
  if (name == "abs")
    return of_one(giving(name, Notation::call, whole_digits(type), scale_of(type)), args[0],
                  [](Decimal x) { return x.units() < 0 ? -x : x; });
  const int up = name.starts_with("ceil") ? 1 : 0;
  const int down = name == "floor" ? 1 : 0;
  return of_one(
      giving(name, Notation::call, std::min(whole_digits(type) + 1, kMaxDigits), 0), args[0],
      [=](Decimal x) {
        const Units rest = x.units() % power_of_ten(x.scale());
        return Decimal(
            x.units() / power_of_ten(x.scale()) + (rest > 0 ? up : 0) - (rest < 0 ? down : 0), 0);
      });
}

}  // namespace

void add_decimal_functions(FunctionTable& table) {
  for (const char* name : {"+", "-", "*", "//", "%"}) table.add_decimal_form(name, bind_arithmetic);
  for (const char* name : {"abs", "floor", "ceil", "ceiling", "trunc"})
    table.add_decimal_form(name, bind_unary);
  table.add_decimal_form("round", bind_round);
}

}  // namespace whilst
