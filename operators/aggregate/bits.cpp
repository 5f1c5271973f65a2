// bit_and, bit_or and bit_xor.

#include "operators/aggregate/accumulator.hpp"

namespace whilst {
namespace {

/// Counts the rows that have each bit, so that a row can leave again.
template <bool (*kIsSet)(std::int64_t with_bit, std::int64_t rows)>
struct BitCounts {
  static constexpr unsigned kBits = 64;

  struct Cell {
    std::int64_t rows = 0;
    std::vector<std::int64_t> with_bit;

    auto fields() { return std::tie(rows, with_bit); }
  };

  explicit BitCounts(const AccumulatorOptions& /*options*/) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    cell.rows += weight;
    cell.with_bit.resize(kBits);
    for (auto bits = static_cast<std::uint64_t>(arguments[0].integer(row)); bits != 0;
         bits &= bits - 1)
      cell.with_bit[static_cast<std::size_t>(std::countr_zero(bits))] += weight;
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    std::uint64_t bits = 0;
    for (unsigned bit = 0; bit < cell.with_bit.size(); ++bit)
      bits |= std::uint64_t{kIsSet(cell.with_bit[bit], cell.rows)} << bit;
    cell.rows == 0 ? results.add_null() : results.add_integer(static_cast<std::int64_t>(bits));
  }

  static std::size_t bytes(const Cell& cell) { return cell.with_bit.size() * sizeof(std::int64_t); }
};

bool is_in_all(std::int64_t with_bit, std::int64_t rows) { return with_bit == rows; }
bool is_in_any(std::int64_t with_bit, std::int64_t /*rows*/) { return with_bit > 0; }
bool is_in_odd_number(std::int64_t with_bit, std::int64_t /*rows*/) { return with_bit % 2 != 0; }

Type check_bits(const Arguments& arguments) { return type_among(arguments, {Type::integer}); }

}  // namespace

AggregateFunction bit_and_aggregate() {
  return {{"bit_and", "bit_and(value)", 1}, check_bits, make_accumulator<BitCounts<is_in_all>>};
}

AggregateFunction bit_or_aggregate() {
  return {{"bit_or", "bit_or(value)", 1}, check_bits, make_accumulator<BitCounts<is_in_any>>};
}

AggregateFunction bit_xor_aggregate() {
  return {
      {"bit_xor", "bit_xor(value)", 1}, check_bits, make_accumulator<BitCounts<is_in_odd_number>>};
}

}  // namespace whilst
