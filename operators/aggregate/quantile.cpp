#include <cmath>
#include <set>

#include "engine/base/wide_time.hpp"
#include "engine/expr/functions.hpp"
#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {

namespace {

/// Keeps the values in two halves, between which the quantile lies. A change moves the boundary by
/// at most one value.
class Quantile {
 public:
  struct Cell {
    std::multiset<Word> lower;
    std::multiset<Word> upper;

    auto fields() { return std::tie(lower, upper); }
  };

  explicit Quantile(const AccumulatorOptions& options)
      : of_reals_(options.arguments[0] == Type::real),
        fraction_(options.constant.is_null()
                      ? 0.5
                      : cast(options.constant, Type::real).node().value.real()) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    const Word value = held_value<Word>(arguments[0], row);
    std::multiset<Word>& half =
        !cell.lower.empty() && value <= *cell.lower.rbegin() ? cell.lower : cell.upper;
    if (weight > 0) {
      half.insert(value);
    } else {
      half.erase(half.find(value));
    }
  }

  void write(Cell& cell, ColumnBuilder& results) const {
    auto& [lower, upper] = cell;
    if (lower.empty() && upper.empty()) {
      results.add_null();
      return;
    }
    const double rank = fraction_ * static_cast<double>(lower.size() + upper.size() - 1);
    const auto below = static_cast<std::size_t>(rank) + 1;
    while (lower.size() < below) lower.insert(lower.end(), upper.extract(upper.begin()));
    while (lower.size() > below) upper.insert(upper.begin(), lower.extract(std::prev(lower.end())));
    const double part = rank - std::floor(rank);
    write_between(*lower.rbegin(), part == 0 ? *lower.rbegin() : *upper.begin(), part, results);
  }

  static std::size_t bytes(const Cell& cell) {
    return (cell.lower.size() + cell.upper.size()) * (sizeof(Word) + kBytesPerNode);
  }

 private:
  void write_between(Word low, Word high, long double part, ColumnBuilder& results) const {
    if (results.type() != Type::real) {
      const long double distance = part * static_cast<long double>(WideTime{high} - low);
      results.add_integer(clamp_time(low + static_cast<WideTime>(std::round(distance))));
      return;
    }
    const auto number = [&](Word word) {
      return of_reals_ ? from_comparable(word) : static_cast<long double>(word);
    };
    // This form is right also where one of the two is infinite.
    results.add_real(static_cast<double>(
        low == high ? number(low) : (1 - part) * number(low) + part * number(high)));
  }

  bool of_reals_;
  double fraction_;
};

Type type_between(const Arguments& arguments) {
  const Type type =
      type_among(arguments, {Type::integer, Type::real, Type::duration, Type::timestamp});
  return type == Type::integer ? Type::real : type;
}

Type check_quantile(const Arguments& arguments) {
  const Value given = arguments.constant(arguments.positional()[1], "fraction");
  const double fraction =
      common_type(given.type(), Type::real) ? cast(given, Type::real).node().value.real() : -1;
  if (std::isnan(fraction) || fraction < 0 || fraction > 1)
    arguments.fail("fraction", "must be from 0 to 1, as in 0.99");
  return type_between(arguments);
}

}  // namespace

AggregateFunction median_aggregate() {
  return {.signature = {"median", "median(value)", 1},
          .check = type_between,
          .make = make_accumulator<Quantile>,
          .is_inexact = true};
}

AggregateFunction quantile_aggregate() {
  return {.signature = {"quantile", "quantile(value, fraction)", 2},
          .check = check_quantile,
          .make = make_accumulator<Quantile>,
          .takes_constant = true,
          .is_inexact = true};
}

}  // namespace whilst
