#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <limits>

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

/// From exact sums of the values and of their squares. In floating point that formula would lose
/// every digit where the values are large and close together.
class Stddev {
 public:
  struct Cell {
    std::int64_t rows = 0;
    std::int64_t not_finite = 0;
    ExactSum values;
    ExactSum squares;

    auto fields() { return std::tie(rows, not_finite, values, squares); }
  };

  explicit Stddev(const AccumulatorOptions& options)
      : of_reals_(options.arguments[0] == Type::real) {}

  void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) const {
    cell.rows += weight;
    if (of_reals_ && !std::isfinite(arguments[0].real(row))) {
      cell.not_finite += weight;
      return;
    }
    const Binary value =
        of_reals_ ? Binary::of(arguments[0].real(row)) : Binary{arguments[0].integer(row), 0};
    cell.values.add(value, weight);
    constexpr int kPartBits = 62;
    int exponent = 2 * value.exponent;
    for (WideTime rest = WideTime{value.mantissa} * value.mantissa; rest != 0;
         rest >>= kPartBits, exponent += kPartBits) {
      cell.squares.add({static_cast<std::int64_t>(rest % (WideTime{1} << kPartBits)), exponent},
                       weight);
    }
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    if (cell.rows < 2) {
      results.add_null();
    } else if (cell.not_finite > 0) {
      results.add_real(std::numeric_limits<double>::quiet_NaN());
    } else if (results.type() == Type::real) {
      results.add_real(static_cast<double>(deviation(cell)));
    } else {
      results.add_integer(clamp_time(static_cast<WideTime>(std::round(deviation(cell)))));
    }
  }

  static std::size_t bytes(const Cell& cell) { return cell.values.bytes() + cell.squares.bytes(); }

 private:
  static long double deviation(const Cell& cell) {
    const int exponent = std::min(least_exponent(cell.values), least_exponent(cell.squares) / 2);
    const BigInt sum = scaled(cell.values, exponent);
    const BigInt spread = scaled(cell.squares, 2 * exponent) * cell.rows - sum * sum;
    const auto rows = static_cast<long double>(cell.rows);
    return std::ldexp(std::sqrt(spread.convert_to<long double>() / (rows * (rows - 1))), exponent);
  }

  bool of_reals_;
};

Type check_stddev(const Arguments& arguments) {
  const Type type = type_among(arguments, {Type::integer, Type::real, Type::duration});
  return type == Type::duration ? type : Type::real;
}

}  // namespace

AggregateFunction stddev_aggregate() {
  return {.signature = {"stddev", "stddev(value)", 1},
          .check = check_stddev,
          .make = make_accumulator<Stddev>,
          .is_inexact = true};
}

}  // namespace whilst
