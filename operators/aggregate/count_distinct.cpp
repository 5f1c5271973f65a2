#include <boost/unordered/unordered_flat_map.hpp>

#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {

namespace {

template <class Held>
struct CountDistinct {
  struct Cell {
    /// How often each value is there.
    boost::unordered_flat_map<Held, std::int64_t, std::hash<Held>> counts;
    std::size_t text_bytes = 0;
  };

  explicit CountDistinct(const AccumulatorOptions& /*options*/) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    const auto [entry, is_new] = cell.counts.try_emplace(held_value<Held>(arguments[0], row), 0);
    if (is_new) cell.text_bytes += bytes_outside(entry->first);
    entry->second += weight;
    if (entry->second != 0) return;
    cell.text_bytes -= bytes_outside(entry->first);
    cell.counts.erase(entry);
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    results.add_integer(std::ssize(cell.counts));
  }

  static void save(const Cell& cell, Packer& out) { out(cell.counts); }
  static void restore(Cell& cell, Unpacker& in) {
    in(cell.counts);
    for (const auto& [value, count] : cell.counts) cell.text_bytes += bytes_outside(value);
  }

  /// The table may be half empty.
  static std::size_t bytes(const Cell& cell) {
    return 2 * cell.counts.size() * (sizeof(Held) + sizeof(std::int64_t)) + cell.text_bytes;
  }
};

std::unique_ptr<Accumulator> make_count_distinct(const AccumulatorOptions& options) {
  return holds_text(options.arguments[0]) ? make_accumulator<CountDistinct<std::string>>(options)
                                          : make_accumulator<CountDistinct<Word>>(options);
}

}  // namespace

AggregateFunction count_distinct_aggregate() {
  return {.signature = {"count_distinct", "count(DISTINCT value)", 1},
          .check = [](const Arguments& /*arguments*/) { return Type::integer; },
          .make = make_count_distinct,
          .counts = true};
}

}  // namespace whilst
