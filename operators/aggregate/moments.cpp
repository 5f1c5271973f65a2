// The variances, standard deviations and covariances.

#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <limits>

#include "engine/expr/functions.hpp"
#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/exact_sum.hpp"

namespace whilst {

namespace {

using BigInt = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                             boost::multiprecision::et_off>;

/// The sum, in units of `2^exponent`.
BigInt scaled(const ExactSum& sum, int exponent) {
  BigInt total;
  for (const ExactSum::Band& band : sum.bands()) {
    BigInt unit;
    bit_set(unit, static_cast<unsigned>(band.index * ExactSum::kBitsPerBand - exponent));
    total += BigInt(band.total) * unit;
  }
  return total;
}

int least_exponent(const ExactSum& sum) {
  return sum.bands().empty() ? 0 : sum.bands()[0].index * ExactSum::kBitsPerBand;
}

void add_product(Binary a, Binary b, int weight, ExactSum& sum) {
  constexpr int kPartBits = 62;
  constexpr WideTime kPart = WideTime{1} << kPartBits;
  int exponent = a.exponent + b.exponent;
  for (WideTime rest = WideTime{a.mantissa} * b.mantissa; rest != 0;
       rest /= kPart, exponent += kPartBits)
    sum.add({static_cast<std::int64_t>(rest % kPart), exponent}, weight);
}

enum class Divisor : std::uint8_t { sample, population };

/// From exact sums of the values and of their products. In floating point that formula would lose
/// every digit where the values are large and close together. With one argument, the covariance is
/// the variance.
template <std::size_t kArguments, Divisor kDivisor, bool kTakesRoot>
class Moments {
 public:
  struct Cell {
    std::int64_t rows = 0;
    std::int64_t not_finite = 0;
    std::array<ExactSum, kArguments> values;
    ExactSum products;

    auto fields() {
      if constexpr (kArguments == 1) {
        return std::tie(rows, not_finite, values[0], products);
      } else {
        return std::tie(rows, not_finite, values[0], values[1], products);
      }
    }
  };

  explicit Moments(const AccumulatorOptions& /*options*/) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    cell.rows += weight;
    std::array<Binary, kArguments> values{};
    for (std::size_t i = 0; i < kArguments; ++i) {
      const bool is_real = arguments[i].type() == Type::real;
      if (is_real && !std::isfinite(arguments[i].real(row))) {
        cell.not_finite += weight;
        return;
      }
      values[i] =
          is_real ? Binary::of(arguments[i].real(row)) : Binary{arguments[i].integer(row), 0};
    }
    for (std::size_t i = 0; i < kArguments; ++i) cell.values[i].add(values[i], weight);
    add_product(values.front(), values.back(), weight, cell.products);
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    if (cell.rows <= kLostDegrees) {
      results.add_null();
    } else if (cell.not_finite > 0) {
      results.add_real(std::numeric_limits<double>::quiet_NaN());
    } else if (results.type() == Type::real) {
      results.add_real(static_cast<double>(result_of(cell)));
    } else {
      results.add_integer(clamp_time(static_cast<WideTime>(std::round(result_of(cell)))));
    }
  }

  static std::size_t bytes(const Cell& cell) {
    return cell.values[0].bytes() * kArguments + cell.products.bytes();
  }

 private:
  static constexpr std::int64_t kLostDegrees = kDivisor == Divisor::sample ? 1 : 0;

  static long double result_of(const Cell& cell) {
    const int exponent =
        std::min({least_exponent(cell.values.front()), least_exponent(cell.values.back()),
                  least_exponent(cell.products) / 2});
    const BigInt first = scaled(cell.values.front(), exponent);
    const BigInt spread = scaled(cell.products, 2 * exponent) * cell.rows -
                          first * (kArguments == 1 ? first : scaled(cell.values.back(), exponent));
    const auto rows = static_cast<long double>(cell.rows);
    const long double mean = spread.convert_to<long double>() / (rows * (rows - kLostDegrees));
    return kTakesRoot ? std::ldexp(std::sqrt(mean), exponent) : std::ldexp(mean, 2 * exponent);
  }
};

Type check_deviation(const Arguments& arguments) {
  const Type type = type_among(arguments, {Type::integer, Type::real, Type::duration});
  return type == Type::duration ? type : Type::real;
}

Type check_numbers(const Arguments& arguments) {
  for (const Expr& value : arguments.positional()) {
    if (common_type(value.type(), Type::real)) continue;
    arguments.fail("argument", "must be a number, not " + std::string(type_name(value.type())));
  }
  return Type::real;
}

template <std::size_t kArguments, Divisor kDivisor, bool kTakesRoot = false>
AggregateFunction moments(std::string_view name, std::string_view usage) {
  return {.signature = {name, usage, kArguments},
          .check = kTakesRoot ? check_deviation : check_numbers,
          .make = make_accumulator<Moments<kArguments, kDivisor, kTakesRoot>>,
          .is_inexact = true};
}

}  // namespace

AggregateFunction stddev_aggregate() {
  return moments<1, Divisor::sample, true>("stddev", "stddev(value)");
}
AggregateFunction stddev_pop_aggregate() {
  return moments<1, Divisor::population, true>("stddev_pop", "stddev_pop(value)");
}
AggregateFunction var_samp_aggregate() {
  return moments<1, Divisor::sample>("var_samp", "var_samp(value)");
}
AggregateFunction var_pop_aggregate() {
  return moments<1, Divisor::population>("var_pop", "var_pop(value)");
}
AggregateFunction covar_samp_aggregate() {
  return moments<2, Divisor::sample>("covar_samp", "covar_samp(y, x)");
}
AggregateFunction covar_pop_aggregate() {
  return moments<2, Divisor::population>("covar_pop", "covar_pop(y, x)");
}

}  // namespace whilst
