// count, sum and avg.

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "engine/text/decimals.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"
#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/exact_sum.hpp"

namespace whilst {

namespace {

/// An accumulator whose state is a few integers. It runs through the changes without a branch on
/// whether each emits, and only then turns the states that it has copied into results.
template <class Total>
class Totals : public Accumulator {
 public:
  using Finish = Column (*)(Type type, std::span<const Total> totals, Faults& faults);

  Totals(Type result, Finish finish) : result_(result), finish_(finish) {}

  Column run(const Changes& changes, std::span<const Column> arguments, Faults& faults) override {
    totals_.pad(changes.groups, {});
    Buffer<Total> taken(changes.results + 1);
    const std::int64_t* values = arguments.empty() ? nullptr : arguments[0].words().data();
    if (arguments.empty() || arguments[0].nulls().empty()) {
      run(changes.list, values, taken.data(), [](RowIndex /*row*/) { return 1; });
    } else {
      run(changes.list, values, taken.data(),
          [nulls = arguments[0].nulls().data()](RowIndex row) { return 1 - nulls[row]; });
    }
    return finish_(result_, {taken.data(), changes.results}, faults);
  }

  void add_rows(Rows groups, std::size_t all_groups, std::span<const Column> arguments) override {
    if (!arguments.empty() && !arguments[0].nulls().empty()) {
      Accumulator::add_rows(groups, all_groups, arguments);
      return;
    }
    totals_.pad(all_groups, {});
    Total* totals = totals_.data();
    const std::int64_t* values = arguments.empty() ? nullptr : arguments[0].words().data();
    for (RowIndex row = 0; row < groups.size(); ++row) totals[groups[row]].add(values, row, 1);
  }

  void retain(Rows groups) override {
    if (!groups.empty()) totals_.pad(groups.back() + 1, {});
    totals_.retain(groups);
  }

  std::size_t bytes() const override { return totals_.bytes(); }

  Column save(Rows groups) const override {
    return packed_column(groups, [&](Group group, Packer& out) { out(totals_[group]); });
  }
  void restore(const Column& saved) override {
    for (Group group = 0; group < saved.size(); ++group)
      totals_.push_back(Unpacker(saved.string(group)).take<Total>());
  }

 private:
  template <class Counts>
  void run(std::span<const GroupChange> changes, const std::int64_t* values, Total* taken,
           Counts counts) {
    Total* totals = totals_.data();
    for (const GroupChange& change : changes) {
      Total total = totals[change.group];
      *taken = total;
      taken += static_cast<int>(change.emits);
      if (change.clears) total = {};
      total.add(values, change.row, change.weight * counts(change.row));
      totals[change.group] = total;
    }
  }

  Type result_;
  Finish finish_;
  Buffer<Total> totals_;
};

struct Count {
  std::int64_t rows;

  auto fields() { return std::tie(rows); }
  void add(const std::int64_t* /*values*/, RowIndex /*row*/, std::int64_t weight) {
    rows += weight;
  }
};

/// Too wide to overflow on the way, so only a result can be out of range. It is held as two words,
/// which the compiler copies better than it does one wide one.
struct WholeSum {
  std::int64_t rows;
  std::uint64_t low;
  std::int64_t high;

  auto fields() { return std::tie(rows, low, high); }
  WideTime sum() const { return WideTime{high} << 64U | low; }
  void add(const std::int64_t* values, RowIndex row, std::int64_t weight) {
    const WideTime change = WideTime{values[row]} * weight;
    const bool carries = __builtin_add_overflow(low, static_cast<std::uint64_t>(change), &low);
    high += static_cast<std::int64_t>(change >> 64U) + static_cast<std::int64_t>(carries);
    rows += weight;
  }
};

Column counts(Type type, std::span<const Count> totals, Faults& /*faults*/) {
  Buffer<std::int64_t> words(totals.size());
  std::ranges::transform(totals, words.data(), &Count::rows);
  return {type, words.share()};
}

Column whole_sums(Type type, std::span<const WholeSum> totals, Faults& faults) {
  Buffer<std::int64_t> sums(totals.size());
  Buffer<std::uint8_t> nulls;
  for (RowIndex row = 0; row < totals.size(); ++row) {
    sums[row] = static_cast<std::int64_t>(totals[row].low);
    if (totals[row].high != sums[row] >> 63U) faults.push_back({row, "a sum is out of range"});
    if (totals[row].rows != 0) continue;
    nulls.pad(totals.size(), 0);
    nulls[row] = 1;
  }
  return {type, sums.share(), nulls.share()};
}

Column whole_means(Type type, std::span<const WholeSum> totals, Faults& /*faults*/) {
  ColumnBuilder results(type);
  for (const WholeSum& total : totals) {
    const std::int64_t rows = total.rows;
    const WideTime sum = total.sum();
    if (rows == 0) {
      results.add_null();
    } else if (type == Type::real) {
      results.add_real(
          static_cast<double>(static_cast<long double>(sum) / static_cast<long double>(rows)));
    } else {
      results.add_integer(static_cast<std::int64_t>((sum + (sum < 0 ? -rows : rows) / 2) / rows));
    }
  }
  return results.share();
}

template <bool kMean>
struct RealSum {
  struct Cell {
    std::int64_t rows = 0;
    // A NaN counts as both.
    std::int64_t above_all = 0;
    std::int64_t below_all = 0;
    ExactSum finite;

    auto fields() { return std::tie(rows, above_all, below_all, finite); }
  };

  explicit RealSum(const AccumulatorOptions& /*options*/) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    const double value = arguments[0].real(row);
    cell.rows += weight;
    if (std::isfinite(value)) {
      cell.finite.add(Binary::of(value), weight);
      return;
    }
    if (!(value < 0)) cell.above_all += weight;
    if (!(value > 0)) cell.below_all += weight;
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    using Limits = std::numeric_limits<double>;
    if (cell.rows == 0) {
      results.add_null();
    } else if (cell.above_all > 0) {
      results.add_real(cell.below_all > 0 ? Limits::quiet_NaN() : Limits::infinity());
    } else if (cell.below_all > 0) {
      results.add_real(-Limits::infinity());
    } else {
      results.add_real(static_cast<double>(cell.finite.value() /
                                           static_cast<long double>(kMean ? cell.rows : 1)));
    }
  }

  static std::size_t bytes(const Cell& cell) { return cell.finite.bytes(); }
};

/// In two halves, so that only a result can be out of range.
struct DecimalSum {
  static constexpr Decimal::Units kHalf = Decimal::Units{1} << 64U;

  struct Cell {
    std::int64_t rows = 0;
    Decimal::Units high = 0;
    Decimal::Units low = 0;

    auto fields() { return std::tie(rows, high, low); }
  };

  explicit DecimalSum(const AccumulatorOptions& /*options*/) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    const Decimal::Units units = arguments[0].decimal(row).units();
    cell.rows += weight;
    cell.high += units / kHalf * weight;
    cell.low += units % kHalf * weight;
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    if (cell.rows == 0) {
      results.add_null();
      return;
    }
    const Decimal::Units limit = power_of_ten(Decimal::kMaxDigits);
    Decimal::Units sum = 0;
    if (__builtin_mul_overflow(cell.high, kHalf, &sum) ||
        __builtin_add_overflow(sum, cell.low, &sum))
      return;
    if (sum < limit && sum > -limit) results.add_decimal({sum, scale_of(results.type())});
  }

  static std::size_t bytes(const Cell& /*cell*/) { return 0; }
};

/// Of JSON numbers. It is exact while all are whole, and otherwise as that of DOUBLEs is.
struct JsonSum {
  struct Cell {
    std::int64_t rows = 0;
    std::int64_t fractions = 0;
    Decimal::Units whole = 0;
    ExactSum all;

    auto fields() { return std::tie(rows, fractions, whole, all); }
  };

  explicit JsonSum(const AccumulatorOptions& /*options*/) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    // Up to this length, a sum of any number of them fits.
    constexpr std::size_t kMostDigits = 24;
    const std::string_view text = arguments[0].string(row);
    cell.rows += weight;
    cell.all.add(Binary::of(parse_real(text).value_or(0)), weight);
    if (text.size() > kMostDigits || text.find_first_of(".e") != std::string_view::npos) {
      cell.fractions += weight;
    } else {
      cell.whole += Decimal::parse(text).value_or(Decimal()).units() * weight;
    }
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    if (cell.rows == 0) {
      results.add_null();
    } else {
      results.add_string(cell.fractions == 0 ? fmt::to_string(cell.whole)
                                             : to_json(static_cast<double>(cell.all.value())));
    }
  }

  static std::size_t bytes(const Cell& cell) { return cell.all.bytes(); }
};

template <bool kMean>
Type check_sum(const Arguments& arguments) {
  if (arguments.positional()[0].type() == Type::json) return Type::json;
  if (const Type given = arguments.positional()[0].type(); is_decimal(given))
    return decimal_type(Decimal::kMaxDigits, scale_of(given));
  const Type type =
      type_among(arguments, {Type::integer, Type::real, decimal_type(), Type::duration});
  return kMean && type == Type::integer ? Type::real : type;
}

template <bool kMean>
std::unique_ptr<Accumulator> make_sum(const AccumulatorOptions& options) {
  if (options.result == Type::json) return make_accumulator<JsonSum>(options);
  if (is_decimal(options.result)) return make_accumulator<DecimalSum>(options);
  if (options.arguments[0] == Type::real) return make_accumulator<RealSum<kMean>>(options);
  return std::make_unique<Totals<WholeSum>>(options.result, kMean ? whole_means : whole_sums);
}

std::unique_ptr<Accumulator> make_count(const AccumulatorOptions& options) {
  return std::make_unique<Totals<Count>>(options.result, counts);
}

}  // namespace

AggregateFunction count_aggregate() {
  return {.signature = {"count", "count(*) or count([DISTINCT] value)", 0, 1},
          .check = [](const Arguments& /*arguments*/) { return Type::integer; },
          .make = make_count,
          .counts = true};
}

AggregateFunction sum_aggregate() {
  return {.signature = {"sum", "sum(value)", 1},
          .check = check_sum<false>,
          .make = make_sum<false>,
          .overflows = true,
          .takes_json_numbers = true};
}

AggregateFunction avg_aggregate() {
  return {.signature = {"avg", "avg(value)", 1},
          .check = check_sum<true>,
          .make = make_sum<true>,
          .is_inexact = true};
}

}  // namespace whilst
