#include <boost/unordered/unordered_flat_map.hpp>

#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {

namespace {

template <class Held>
struct CountDistinct {
  /// How often each value is there.
  using Cell = boost::unordered_flat_map<Held, std::int64_t>;

  explicit CountDistinct(const AccumulatorOptions& /*options*/) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    const auto entry = cell.try_emplace(held_value<Held>(arguments[0], row), 0).first;
    entry->second += weight;
    if (entry->second == 0) cell.erase(entry);
  }

  static void write(const Cell& cell, ColumnBuilder& results) {
    results.add_integer(std::ssize(cell));
  }
  static std::size_t bytes(const Cell& cell) {
    return cell.size() * (sizeof(Held) + kBytesPerNode);
  }
};

std::unique_ptr<Accumulator> make_count_distinct(const AccumulatorOptions& options) {
  return holds_text(options.arguments[0]) ? make_accumulator<CountDistinct<std::string>>(options)
                                          : make_accumulator<CountDistinct<Word>>(options);
}

}  // namespace

AggregateFunction count_distinct_aggregate() {
  return {{"count_distinct", "count(DISTINCT value)", 1},
          [](const Arguments& /*arguments*/) { return Type::integer; },
          make_count_distinct};
}

}  // namespace whilst
