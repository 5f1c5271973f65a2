#include <algorithm>
#include <cmath>
#include <set>

#include "engine/base/wide_time.hpp"
#include "engine/expr/functions.hpp"
#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {

namespace {

/// The values of a group from which none leaves, as two heaps. Those that have come since the last
/// result wait in a list, so that a window with one result sorts nothing.
struct GrowingHalves {
  std::size_t size() const { return lower.size() + upper.size() + fresh.size(); }
  std::size_t bytes() const { return size() * sizeof(Word); }
  void change(Word value, int /*weight*/) { fresh.push_back(value); }

  void split_after(std::size_t count) {
    if (fresh.size() > size() / 8) {
      split_anew(count);
      return;
    }
    for (const Word value : fresh)
      value <= lower.front() ? push(lower, value, std::less()) : push(upper, value, std::greater());
    fresh.clear();
    while (lower.size() < count) push(lower, pop(upper, std::greater()), std::less());
    while (lower.size() > count) push(upper, pop(lower, std::less()), std::greater());
  }
  Word greatest_lower() const { return lower.front(); }
  Word least_upper() const { return upper.front(); }

  void save(Packer& out) const {
    std::vector<Word> rest = upper;
    rest.insert(rest.end(), fresh.begin(), fresh.end());
    out(lower, rest);
  }
  void restore(Unpacker& in) {
    in(fresh, upper);
    fresh.insert(fresh.end(), upper.begin(), upper.end());
    upper.clear();
  }

  std::vector<Word> lower;
  std::vector<Word> upper;
  std::vector<Word> fresh;

 private:
  void split_anew(std::size_t count) {
    fresh.insert(fresh.end(), lower.begin(), lower.end());
    fresh.insert(fresh.end(), upper.begin(), upper.end());
    lower = std::exchange(fresh, {});
    const auto boundary = lower.begin() + static_cast<std::ptrdiff_t>(count);
    std::ranges::nth_element(lower, boundary);
    upper.assign(boundary, lower.end());
    lower.resize(count);
    std::ranges::make_heap(lower, std::less());
    std::ranges::make_heap(upper, std::greater());
  }
  static void push(std::vector<Word>& heap, Word value, auto order) {
    heap.push_back(value);
    std::ranges::push_heap(heap, order);
  }
  static Word pop(std::vector<Word>& heap, auto order) {
    std::ranges::pop_heap(heap, order);
    const Word top = heap.back();
    heap.pop_back();
    return top;
  }
};

/// The same for a group from which any may leave, as two trees.
struct SlidingHalves {
  std::size_t size() const { return lower.size() + upper.size(); }
  std::size_t bytes() const { return size() * (sizeof(Word) + kBytesPerNode); }
  void change(Word value, int weight) {
    std::multiset<Word>& half = !lower.empty() && value <= *lower.rbegin() ? lower : upper;
    if (weight > 0) {
      half.insert(value);
    } else {
      half.erase(half.find(value));
    }
  }

  void split_after(std::size_t count) {
    while (lower.size() < count) lower.insert(lower.end(), upper.extract(upper.begin()));
    while (lower.size() > count) upper.insert(upper.begin(), lower.extract(std::prev(lower.end())));
  }
  Word greatest_lower() const { return *lower.rbegin(); }
  Word least_upper() const { return *upper.begin(); }

  void save(Packer& out) const { out(lower, upper); }
  void restore(Unpacker& in) { in(lower, upper); }

  std::multiset<Word> lower;
  std::multiset<Word> upper;
};

/// Keeps the values in two halves, between which the quantile lies. A change moves the boundary by
/// at most one value.
template <class Halves, bool kIsDiscrete>
class Quantile {
 public:
  using Cell = Halves;

  explicit Quantile(const AccumulatorOptions& options)
      : of_reals_(options.arguments[0] == Type::real),
        fraction_(options.constant.is_null()
                      ? 0.5
                      : cast(options.constant, Type::real).node().value.real()) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    cell.change(held_value<Word>(arguments[0], row), weight);
  }

  void write(Cell& cell, ColumnBuilder& results) const {
    if (cell.size() == 0) {
      results.add_null();
      return;
    }
    if constexpr (kIsDiscrete) {
      const double count = std::ceil(fraction_ * static_cast<double>(cell.size()));
      cell.split_after(std::max<std::size_t>(static_cast<std::size_t>(count), 1));
      results.add(as_value(results.type(), cell.greatest_lower()));
      return;
    }
    const double rank = fraction_ * static_cast<double>(cell.size() - 1);
    cell.split_after(static_cast<std::size_t>(rank) + 1);
    const double part = rank - std::floor(rank);
    const Word low = cell.greatest_lower();
    write_between(low, part == 0 ? low : cell.least_upper(), part, results);
  }

  static std::size_t bytes(const Cell& cell) { return cell.bytes(); }
  static void save(const Cell& cell, Packer& out) { cell.save(out); }
  static void restore(Cell& cell, Unpacker& in) { cell.restore(in); }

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

template <bool kIsDiscrete>
std::unique_ptr<Accumulator> make_quantile(const AccumulatorOptions& options) {
  return options.retracts ? make_accumulator<Quantile<SlidingHalves, kIsDiscrete>>(options)
                          : make_accumulator<Quantile<GrowingHalves, kIsDiscrete>>(options);
}

Type type_between(const Arguments& arguments) {
  if (arguments.positional()[0].type() == Type::date) return Type::timestamp;
  const Type type =
      type_among(arguments, {Type::integer, Type::real, Type::duration, Type::timestamp});
  return type == Type::integer ? Type::real : type;
}

Type check_quantile(const Arguments& arguments) {
  arguments.check_fraction(1);
  return type_between(arguments);
}

}  // namespace

AggregateFunction median_aggregate() {
  return {.signature = {"median", "median(value)", 1},
          .check = type_between,
          .make = make_quantile<false>,
          .is_inexact = true};
}

AggregateFunction quantile_disc_aggregate() {
  const auto check = [](const Arguments& arguments) {
    const Type between = check_quantile(arguments);
    const Type given = arguments.positional()[0].type();
    return given == Type::null ? between : given;
  };
  return {.signature = {"quantile_disc", "quantile_disc(value, fraction)", 2},
          .check = check,
          .make = make_quantile<true>,
          .takes_constant = true,
          .is_inexact = true};
}

AggregateFunction quantile_aggregate() {
  return {.signature = {"quantile", "quantile(value, fraction)", 2},
          .check = check_quantile,
          .make = make_quantile<false>,
          .takes_constant = true,
          .is_inexact = true};
}

}  // namespace whilst
