// approx_quantile and approx_count_distinct. Each counts its values in buckets that depend on the
// value alone, so the result does not depend on their order, and a value can leave again.

#include <boost/container/flat_map.hpp>
#include <cmath>
#include <numbers>

#include "engine/store/frames.hpp"
#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {
namespace {

struct BucketCounts {
  boost::container::flat_map<std::int32_t, std::int64_t> counts;
  std::int64_t rows = 0;

  void add(std::int32_t bucket, int weight) {
    const auto entry = counts.try_emplace(bucket, 0).first;
    entry->second += weight;
    if (entry->second == 0) counts.erase(entry);
    rows += weight;
  }
  std::size_t bytes() const { return counts.size() * sizeof(decltype(counts)::value_type); }
  auto fields() { return std::tie(counts, rows); }
};

/// DDSketch (Masson, Rim and Lee, 2019), with the leading bits of a DOUBLE for its logarithm. There
/// are 64 buckets between two powers of two, so a bucket's middle is within 1/128 of its values.
class QuantileSketch {
 public:
  using Cell = BucketCounts;

  explicit QuantileSketch(const AccumulatorOptions& options)
      : fraction_(cast(options.constant, Type::real).node().value.real()), type_(options.result) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    const Column& values = arguments[0];
    const Word word = comparable(
        values.type() == Type::real ? values.real(row) : static_cast<double>(values.integer(row)));
    cell.add(static_cast<std::int32_t>(word / kBucketWidth), weight);
  }

  void write(const Cell& cell, ColumnBuilder& results) const {
    if (cell.rows == 0) {
      results.add_null();
      return;
    }
    const double rank = fraction_ * static_cast<double>(cell.rows - 1);
    const double below = at_rank(cell, static_cast<std::int64_t>(rank));
    const double above = at_rank(cell, static_cast<std::int64_t>(std::ceil(rank)));
    const double share = rank - std::floor(rank);
    const double value = below == above ? below : below * (1 - share) + above * share;
    type_ == Type::real ? results.add_real(value)
                        : results.add_integer(std::llround(std::clamp(value, -0x1.fp62, 0x1.fp62)));
  }

  static std::size_t bytes(const Cell& cell) { return cell.bytes(); }

 private:
  static constexpr Word kBucketWidth = Word{1} << 46;

  static double at_rank(const Cell& cell, std::int64_t rank) {
    auto entry = cell.counts.begin();
    for (; rank >= entry->second; ++entry) rank -= entry->second;
    const Word edge = entry->first * kBucketWidth;
    if (edge == 0 || !std::isfinite(from_comparable(edge))) return from_comparable(edge);
    return from_comparable(edge + (edge < 0 ? -kBucketWidth : kBucketWidth) / 2);
  }

  double fraction_;
  Type type_;
};

Type check_quantile_sketch(const Arguments& arguments) {
  arguments.check_fraction(1);
  const Type type = type_among(arguments, {Type::real, Type::integer, Type::duration});
  return type == Type::duration ? type : Type::real;
}

/// HyperLogLog, with the estimator of Ertl (2017), which needs no correction for small counts. A
/// bucket is a register and a rank. Where no value leaves, a register keeps only its greatest rank.
class DistinctSketch {
 public:
  using Cell = BucketCounts;

  explicit DistinctSketch(const AccumulatorOptions& options) : retracts_(options.retracts) {}

  void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) const {
    const Column& values = arguments[0];
    const std::uint64_t hash = holds_text(values.type()) ? checksum(values.string(row))
                                                         : checksum(pack(comparable(values, row)));
    const auto own = static_cast<std::int32_t>(hash % kRegisters) * kRanks;
    const std::int32_t bucket = own + std::min(std::countl_zero(hash), kRankBits) + 1;
    if (!retracts_) {
      const auto known = cell.counts.lower_bound(own);
      if (known != cell.counts.end() && known->first < own + kRanks) {
        if (known->first >= bucket) return;
        cell.counts.erase(known);
      }
    }
    cell.add(bucket, weight);
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    double empty = kRegisters;
    double weights = 0;
    for (auto entry = cell.counts.begin(); entry != cell.counts.end(); ++entry) {
      const auto next = std::next(entry);
      if (next != cell.counts.end() && next->first / kRanks == entry->first / kRanks) continue;
      --empty;
      weights += 1 / static_cast<double>(std::uint64_t{1} << entry->first % kRanks);
    }
    if (cell.counts.empty()) {
      results.add_integer(0);
      return;
    }
    weights += kRegisters * weight_of_empty(empty / kRegisters);
    results.add_integer(std::llround(kRegisters * kRegisters / (2 * std::numbers::ln2 * weights)));
  }

  static std::size_t bytes(const Cell& cell) { return cell.bytes(); }

 private:
  static constexpr int kRegisters = 4096;
  static constexpr int kRankBits = 52;
  static constexpr std::int32_t kRanks = 64;

  /// x + x^2 + 2 x^4 + 4 x^8 + …
  static double weight_of_empty(double share) {
    double sum = share;
    for (int term = 0; share > 0; ++term) {
      share *= share;
      sum += std::ldexp(share, term);
    }
    return sum;
  }

  bool retracts_;
};

}  // namespace

AggregateFunction approx_quantile_aggregate() {
  return {.signature = {"approx_quantile", "approx_quantile(value, fraction)", 2},
          .check = check_quantile_sketch,
          .make = make_accumulator<QuantileSketch>,
          .takes_constant = true,
          .is_inexact = true};
}

AggregateFunction approx_count_distinct_aggregate() {
  return {.signature = {"approx_count_distinct", "approx_count_distinct(value)", 1},
          .check = [](const Arguments& /*arguments*/) { return Type::integer; },
          .make = make_accumulator<DistinctSketch>,
          .counts = true};
}

}  // namespace whilst
