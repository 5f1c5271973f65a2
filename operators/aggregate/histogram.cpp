// histogram_quantile, by the rules of Prometheus.

#include <cmath>
#include <map>

#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/exact_sum.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {
namespace {

/// A row is a bucket's upper bound, and a count of the values up to that. Those of one bound add
/// up.
class HistogramQuantile {
 public:
  struct Bucket {
    ExactSum count;
    std::int64_t rows = 0;

    auto fields() { return std::tie(count, rows); }
  };
  using Cell = std::map<Word, Bucket>;

  explicit HistogramQuantile(const AccumulatorOptions& options)
      : fraction_(options.constant.real()) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    if (std::isnan(arguments[0].real(row)) || !std::isfinite(arguments[1].real(row))) return;
    const auto entry = cell.try_emplace(comparable(arguments[0], row)).first;
    entry->second.count.add(Binary::of(arguments[1].real(row)), weight);
    entry->second.rows += weight;
    if (entry->second.rows == 0) cell.erase(entry);
  }

  void write(const Cell& cell, ColumnBuilder& results) const {
    const std::optional<double> value = quantile_of(cell);
    value ? results.add_real(*value) : results.add_null();
  }

  static std::size_t bytes(const Cell& cell) {
    return cell.size() * (sizeof(Cell::value_type) + kBytesPerNode);
  }

 private:
  std::optional<double> quantile_of(const Cell& cell) const {
    std::vector<double> bounds;
    std::vector<double> counts;
    for (const auto& [bound, bucket] : cell) {
      bounds.push_back(from_comparable(bound));
      // Buckets that were not read at one moment may fall.
      counts.push_back(
          std::max(static_cast<double>(bucket.count.value()), counts.empty() ? 0 : counts.back()));
    }
    if (bounds.size() < 2 || !std::isinf(bounds.back()) || counts.back() == 0) return std::nullopt;
    const double rank = fraction_ * counts.back();
    const auto at = static_cast<std::size_t>(
        std::ranges::find_if(counts, [&](double count) { return count >= rank && count > 0; }) -
        counts.begin());
    if (at + 1 == bounds.size()) return bounds[at - 1];
    if (at == 0 && bounds[0] <= 0) return bounds[0];
    const double lower = at == 0 ? 0 : bounds[at - 1];
    const double before = at == 0 ? 0 : counts[at - 1];
    return lower + (bounds[at] - lower) * ((rank - before) / (counts[at] - before));
  }

  double fraction_;
};

Type check_histogram(const Arguments& arguments) {
  arguments.check_fraction(2);
  return Type::real;
}

}  // namespace

/// Its macro puts the fraction last, and makes all three DOUBLEs.
AggregateFunction histogram_quantile_aggregate() {
  return {.signature = {"histogram_quantile", "histogram_quantile(fraction, le, count)", 3},
          .check = check_histogram,
          .make = make_accumulator<HistogramQuantile>,
          .takes_constant = true};
}

}  // namespace whilst
