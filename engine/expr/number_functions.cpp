#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "engine/base/wide_time.hpp"
#include "engine/expr/scalar.hpp"
#include "engine/text/numbers.hpp"

namespace whilst {
namespace {

using Int = std::int64_t;

/// Like division by zero, a value outside a function's domain gives null and stops nothing.
std::optional<double> where_defined(bool defined, double result) {
  return defined ? std::optional(result) : std::nullopt;
}

Int checked(WideTime result, std::string_view function, Int argument) {
  if (result == static_cast<Int>(result)) return static_cast<Int>(result);
  throw QueryError(fmt::format("{}({}) is out of range", function, argument));
}

Int abs_whole(Int x) { return checked(x < 0 ? -WideTime{x} : x, "abs", x); }

/// Halves go away from zero.
Int round_whole(Int x, Int decimals) {
  if (decimals < -19) return 0;
  WideTime unit = 1;
  for (; decimals < 0; ++decimals) unit *= 10;
  return checked((x + (x < 0 ? -unit : unit) / 2) / unit * unit, "round", x);
}

/// Rounds the digits with which the number is written, so 2.675 gives 2.68, though the nearest
/// double lies a little below that.
double round_real(double x, Int decimals) {
  constexpr Int kPastEveryExponent = 400;
  if (!std::isfinite(x) || decimals > kPastEveryExponent) return x;
  decimals = std::max(decimals, -kPastEveryExponent);
  const std::string text = fmt::to_string(x);
  const std::size_t mark = std::min(text.find('e'), text.size());
  const Int exponent = mark == text.size() ? 0 : std::stoll(text.substr(mark + 1));
  const Parsed scaled =
      parse_scaled(fmt::format("{}e{}", text.substr(0, mark), exponent + decimals), 1);
  if (!scaled.has_value()) return x;
  return parse_real(fmt::format("{}e{}", scaled.value, -decimals)).value_or(x);
}

std::optional<double> power(double base, double exponent) {
  const bool complex = base < 0 && std::isfinite(exponent) && exponent != std::trunc(exponent);
  return where_defined(!complex && (base != 0 || !(exponent < 0)), std::pow(base, exponent));
}

std::optional<double> log_base(double base, double x) {
  const bool undefined = base <= 0 || base == 1 || x <= 0;
  // With the extra digits, a whole power comes out whole.
  return where_defined(!undefined, static_cast<double>(std::log(static_cast<long double>(x)) /
                                                       std::log(static_cast<long double>(base))));
}

Int shift_left(Int x, Int bits) {
  if (bits < 0) throw QueryError("a number cannot be shifted by a negative count");
  return checked(WideTime{x} * (WideTime{1} << std::min<Int>(bits, 64)), "<<", x);
}

Int shift_right(Int x, Int bits) {
  if (bits < 0) throw QueryError("a number cannot be shifted by a negative count");
  return x >> std::min<Int>(bits, 63);
}

WideTime greatest_divisor(WideTime a, WideTime b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a < 0 ? -a : a;
}

Int least_multiple(Int a, Int b) {
  const WideTime product = a == 0 ? 0 : a / greatest_divisor(a, b) * b;
  return checked(product < 0 ? -product : product, "lcm", a);
}

Column factorial(Call& call) {
  return scalar::apply_to_rows(
      call, [](const Column* args, std::size_t row, ColumnBuilder& result) {
        constexpr Int kGreatest = 33;
        const Int n = args[0].integer(row);
        if (n < 0 || n > kGreatest)
          throw QueryError(fmt::format("factorial({}) is out of range", n));
        Decimal::Units product = 1;
        for (Int factor = 2; factor <= n; ++factor) product *= factor;
        result.add_decimal({product, 0});
      });
}

/// From 1 to `count`, with 0 before the first bound and one more from the second on.
Int width_bucket(double x, double first, double last, Int count) {
  const double part = (x - first) * static_cast<double>(count) / (last - first);
  if (count <= 0 || count == INT64_MAX || first == last || std::isnan(part))
    throw QueryError("`width_bucket` needs two bounds that differ, and a count from 1 up");
  if (part >= static_cast<double>(count)) return count + 1;
  return part < 0 ? 0 : static_cast<Int>(part) + 1;
}

void add_whole_numbers(FunctionTable& table) {
  constexpr auto kInfix = Function::Notation::infix;
  add_scalar(table, "&", +[](Int a, Int b) { return a & b; }, false, kInfix);
  add_scalar(table, "|", +[](Int a, Int b) { return a | b; }, false, kInfix);
  add_scalar(table, "xor", +[](Int a, Int b) { return a ^ b; });
  add_scalar(table, "bit_not", +[](Int x) { return ~x; });
  add_scalar(table, "<<", shift_left, kCanFail, kInfix);
  add_scalar(table, ">>", shift_right, kCanFail, kInfix);
  add_scalar(
      table, "gcd", +[](Int a, Int b) { return checked(greatest_divisor(a, b), "gcd", a); },
      kCanFail);
  add_scalar(table, "lcm", least_multiple, kCanFail);
  add_scalar(table, "width_bucket", width_bucket, kCanFail);
  table.add({Type::integer}, {.name = "factorial",
                              .result = decimal_type(Decimal::kMaxDigits, 0),
                              .kernel = factorial,
                              .can_fail = true});
  table.add_alias("div", "//");
}

void add_rounding(FunctionTable& table) {
  for (const char* name : {"round", "floor", "ceil", "ceiling", "trunc"}) {
    add_scalar(table, name, +[](Int x) { return x; });
  }
  add_scalar(table, "round", +[](double x) { return std::round(x); });
  add_scalar(table, "round", round_whole, kCanFail);
  add_scalar(table, "round", round_real);
  add_scalar(table, "floor", +[](double x) { return std::floor(x); });
  add_scalar(table, "trunc", +[](double x) { return std::trunc(x); });
  for (const char* name : {"ceil", "ceiling"}) {
    add_scalar(table, name, +[](double x) { return std::ceil(x); });
  }
}

void add_powers(FunctionTable& table) {
  add_scalar(table, "sqrt", +[](double x) { return where_defined(!(x < 0), std::sqrt(x)); });
  add_scalar(table, "cbrt", +[](double x) { return std::cbrt(x); });
  add_scalar(table, "exp", +[](double x) { return std::exp(x); });
  add_scalar(table, "ln", +[](double x) { return where_defined(!(x <= 0), std::log(x)); });
  add_scalar(table, "log2", +[](double x) { return where_defined(!(x <= 0), std::log2(x)); });
  for (const char* name : {"log", "log10"}) {
    add_scalar(table, name, +[](double x) { return where_defined(!(x <= 0), std::log10(x)); });
  }
  add_scalar(table, "log", log_base);
  for (const char* name : {"power", "pow"}) add_scalar(table, name, power);
  table.add_alias("^", "power");
  add_scalar(
      table, "gamma",
      +[](double x) { return where_defined(!(x <= 0) || x != std::floor(x), std::tgamma(x)); });
}

void add_angles(FunctionTable& table) {
  using std::numbers::pi;
  add_scalar(table, "pi", +[] { return pi; });
  add_scalar(table, "degrees", +[](double x) { return x / pi * 180; });
  add_scalar(table, "radians", +[](double x) { return x / 180 * pi; });
  add_scalar(table, "sin", +[](double x) { return std::sin(x); });
  add_scalar(table, "cos", +[](double x) { return std::cos(x); });
  add_scalar(table, "tan", +[](double x) { return std::tan(x); });
  add_scalar(
      table, "asin", +[](double x) { return where_defined(!(std::abs(x) > 1), std::asin(x)); });
  add_scalar(
      table, "acos", +[](double x) { return where_defined(!(std::abs(x) > 1), std::acos(x)); });
  add_scalar(table, "cot", +[](double x) { return where_defined(x != 0, 1 / std::tan(x)); });
  add_scalar(table, "sinh", +[](double x) { return std::sinh(x); });
  add_scalar(table, "cosh", +[](double x) { return std::cosh(x); });
  add_scalar(table, "tanh", +[](double x) { return std::tanh(x); });
  add_scalar(table, "asinh", +[](double x) { return std::asinh(x); });
  add_scalar(table, "acosh", +[](double x) { return where_defined(!(x < 1), std::acosh(x)); });
  add_scalar(
      table, "atanh", +[](double x) { return where_defined(!(std::abs(x) > 1), std::atanh(x)); });
  add_scalar(table, "atan", +[](double x) { return std::atan(x); });
  add_scalar(table, "atan2", +[](double y, double x) { return std::atan2(y, x); });
}

}  // namespace

void add_number_functions(FunctionTable& table) {
  add_scalar(table, "abs", abs_whole, kCanFail);
  add_scalar(table, "abs", +[](double x) { return std::abs(x); });
  add_scalar(table, "abs", +[](Duration x) { return Duration(abs_whole(x.count())); }, kCanFail);
  add_scalar(table, "sign", +[](Int x) { return std::clamp<Int>(x, -1, 1); });
  add_scalar(table, "sign", +[](double x) { return x < 0 || x > 0 ? std::copysign(1.0, x) : x; });
  add_scalar(table, "isnan", +[](double x) { return std::isnan(x); });
  add_scalar(table, "isfinite", +[](double x) { return std::isfinite(x); });
  table.add_generic("mod", 2, 2, [](const std::vector<Expr>& args) { return args[0] % args[1]; });
  add_scalar(table, "isinf", +[](double x) { return std::isinf(x); });
  add_whole_numbers(table);
  add_rounding(table);
  add_powers(table);
  add_angles(table);
}

}  // namespace whilst
