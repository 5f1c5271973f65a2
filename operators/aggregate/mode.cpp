#include <map>
#include <set>

#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {
namespace {

/// The commonest value, and of several the least.
template <class Held>
class Commonest {
 public:
  struct Cell {
    std::map<Held, std::int64_t> counts;
    /// Each value after the negative of its count.
    std::set<std::pair<std::int64_t, Held>> ranked;
    std::size_t text_bytes = 0;
  };

  explicit Commonest(const AccumulatorOptions& options) : type_(options.result) {}

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    add(cell, held_value<Held>(arguments[0], row), weight);
  }

  void write(const Cell& cell, ColumnBuilder& results) const {
    cell.ranked.empty() ? results.add_null()
                        : results.add(as_value(type_, cell.ranked.begin()->second));
  }

  static void save(const Cell& cell, Packer& out) { out(cell.counts); }
  static void restore(Cell& cell, Unpacker& in) {
    for (const auto& [value, count] : in.take<std::map<Held, std::int64_t>>())
      add(cell, value, count);
  }

  static std::size_t bytes(const Cell& cell) {
    return 2 *
           (cell.counts.size() * (sizeof(Held) + sizeof(Word) + kBytesPerNode) + cell.text_bytes);
  }

 private:
  static void add(Cell& cell, const Held& value, std::int64_t copies) {
    const auto [entry, is_new] = cell.counts.try_emplace(value, 0);
    if (is_new) cell.text_bytes += bytes_outside(value);
    cell.ranked.erase({-entry->second, value});
    entry->second += copies;
    if (entry->second != 0) {
      cell.ranked.emplace(-entry->second, value);
      return;
    }
    cell.text_bytes -= bytes_outside(value);
    cell.counts.erase(entry);
  }

  Type type_;
};

std::unique_ptr<Accumulator> make_mode(const AccumulatorOptions& options) {
  return holds_text(options.result) ? make_accumulator<Commonest<std::string>>(options)
                                    : make_accumulator<Commonest<Word>>(options);
}

}  // namespace

AggregateFunction mode_aggregate() {
  return {{"mode", "mode(value)", 1},
          [](const Arguments& arguments) { return arguments.positional()[0].type(); },
          make_mode};
}

}  // namespace whilst
