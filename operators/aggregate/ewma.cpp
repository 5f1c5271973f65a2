#include <cmath>
#include <map>

#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/exact_sum.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {
namespace {

/// A mean in which each row weighs 2 to the power of its second argument. Such weights soon pass
/// any DOUBLE, so they are summed by *era*, relative to its start. Only the last two eras count.
class DecayedMean {
 public:
  struct Era {
    ExactSum weighted;
    ExactSum weights;
    std::int64_t rows = 0;

    auto fields() { return std::tie(weighted, weights, rows); }
  };
  using Cell = std::map<std::int64_t, Era>;

  explicit DecayedMean(const AccumulatorOptions& options) : retracts_(options.retracts) {}

  void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) const {
    const double value = arguments[0].real(row);
    if (!std::isfinite(value)) return;
    const double era = std::floor(arguments[1].real(row) / kHalfLivesInEra);
    const double share = std::exp2(arguments[1].real(row) - (era + 1) * kHalfLivesInEra);
    const auto entry = cell.try_emplace(static_cast<std::int64_t>(era)).first;
    entry->second.weighted.add(Binary::of(value * share), weight);
    entry->second.weights.add(Binary::of(share), weight);
    entry->second.rows += weight;
    if (entry->second.rows == 0) cell.erase(entry);
    if (!retracts_) cell.erase(cell.begin(), cell.lower_bound(cell.rbegin()->first - 1));
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    if (cell.empty()) {
      results.add_null();
      return;
    }
    long double weighted = 0;
    long double weights = 0;
    const std::int64_t last = cell.rbegin()->first;
    for (auto era = cell.lower_bound(last - 1); era != cell.end(); ++era) {
      const int age = era->first == last ? 0 : -kHalfLivesInEra;
      weighted += std::ldexp(era->second.weighted.value(), age);
      weights += std::ldexp(era->second.weights.value(), age);
    }
    results.add_real(static_cast<double>(weighted / weights));
  }

  static std::size_t bytes(const Cell& cell) {
    return cell.size() * (sizeof(Cell::value_type) + kBytesPerNode);
  }

 private:
  static constexpr int kHalfLivesInEra = 64;

  bool retracts_;
};

}  // namespace

/// Its macro gives it a DOUBLE, and the row's start in half-lives.
AggregateFunction ewma_aggregate() {
  return {{"ewma", "ewma(value, half-life)", 2},
          [](const Arguments& /*arguments*/) { return Type::real; },
          make_accumulator<DecayedMean>};
}

}  // namespace whilst
