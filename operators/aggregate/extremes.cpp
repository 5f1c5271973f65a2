// min, max, arg_min, arg_max and top_k.

#include <cmath>
#include <set>
#include <variant>

#include "engine/text/json.hpp"
#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {

namespace {

enum class Best : std::uint8_t { least, greatest };

/// Keeps a group's rows from the best down, by their last argument. Where no row ever leaves, it
/// keeps only as many as a result shows. `Shown` is the first argument of arg_min and arg_max, or
/// the text of a JSON value, which is ranked by what it holds.
template <Best kBest, class By, class Shown>
class Ranking {
  using Entry = std::pair<By, Shown>;

  struct Better {
    bool operator()(const Entry& a, const Entry& b) const {
      if (const auto order = a.first <=> b.first; order != 0)
        return (order < 0) == (kBest == Best::least);
      return a.second < b.second;
    }
  };

 public:
  struct Cell {
    std::multiset<Entry, Better> entries;
    std::size_t text_bytes = 0;
  };

  explicit Ranking(const AccumulatorOptions& options)
      : type_(options.arguments[0]),
        ranked_type_(options.arguments.size() > 1 ? options.arguments[1] : Type::null),
        is_list_(!options.constant.is_null()),
        shown_(options.constant.is_null() ? 1
                                          : static_cast<std::size_t>(options.constant.integer())),
        most_kept_(options.retracts ? SIZE_MAX : shown_),
        is_sliding_(options.retracts && options.is_first_in_first_out && shown_ == 1) {}

  void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) const {
    Entry entry{rank_of(arguments.back(), row), {}};
    if constexpr (kShowsOther) entry.second = held_value<Shown>(arguments[0], row);
    auto& entries = cell.entries;
    if (is_sliding_) {
      slide(cell, std::move(entry), weight);
    } else if (weight < 0) {
      cell.text_bytes -= text_bytes_of(entry);
      entries.erase(entries.find(entry));
    } else if (entries.size() < most_kept_) {
      cell.text_bytes += text_bytes_of(entry);
      entries.insert(std::move(entry));
    } else if (Better()(entry, *entries.rbegin())) {
      auto node = entries.extract(std::prev(entries.end()));
      cell.text_bytes += text_bytes_of(entry) - text_bytes_of(node.value());
      node.value() = std::move(entry);
      entries.insert(std::move(node));
    }
  }

  static void save(const Cell& cell, Packer& out) { out(cell.entries); }
  static void restore(Cell& cell, Unpacker& in) {
    in(cell.entries);
    for (const Entry& entry : cell.entries) cell.text_bytes += text_bytes_of(entry);
  }

  void write(const Cell& cell, ColumnBuilder& results) const {
    if (cell.entries.empty()) {
      results.add_null();
    } else if (!is_list_) {
      results.add(value_of(*cell.entries.begin()));
    } else {
      std::string text;
      auto entry = cell.entries.begin();
      for (std::size_t i = 0; i < std::min(shown_, cell.entries.size()); ++i)
        text.append(1, i == 0 ? '[' : ',').append(json_of(*entry++));
      results.add_string(text + ']');
    }
  }

  static std::size_t bytes(const Cell& cell) {
    return cell.entries.size() * (sizeof(Entry) + kBytesPerNode) + cell.text_bytes;
  }

 private:
  static constexpr bool kShowsOther = !std::same_as<Shown, std::monostate>;

  /// A row can never be the best once a better one has joined after it, so both ends are all that
  /// is touched.
  static void slide(Cell& cell, Entry entry, int weight) {
    auto& entries = cell.entries;
    const auto erase = [&](auto at) {
      cell.text_bytes -= text_bytes_of(*at);
      entries.erase(at);
    };
    if (weight < 0) {
      if (*entries.begin() == entry) erase(entries.begin());
      return;
    }
    while (!entries.empty() && Better()(entry, *entries.rbegin())) erase(std::prev(entries.end()));
    cell.text_bytes += text_bytes_of(entry);
    entries.insert(entries.end(), std::move(entry));
  }

  /// A word such as "-" is neither the least nor the greatest of some numbers or times.
  static std::string rank_of_json(std::string_view json) {
    std::string key = json_order_key(json);
    if (kBest == Best::greatest && key[0] == kJsonWord) key[0] = 'a';
    return key;
  }

  static By rank_of(const Column& column, RowIndex row) {
    if constexpr (std::same_as<By, std::string>) {
      if (column.type() == Type::json) return rank_of_json(column.string(row));
    }
    return held_value<By>(column, row);
  }

  static std::size_t text_bytes_of(const Entry& entry) {
    return bytes_outside(entry.first) + bytes_outside(entry.second);
  }

  std::string json_of(const Entry& entry) const {
    std::string shown = to_json(value_of(entry));
    if (ranked_type_ == Type::null) return shown;
    return R"({"item":)" + shown + R"(,"value":)" + to_json(as_value(ranked_type_, entry.first)) +
           '}';
  }

  Value value_of(const Entry& entry) const {
    return as_value(type_, std::get<kShowsOther ? 1 : 0>(entry));
  }

  Type type_;
  Type ranked_type_;  // Null unless that is another argument.
  bool is_list_;
  std::size_t shown_;
  std::size_t most_kept_;
  bool is_sliding_;
};

template <Best kBest, class Shown>
std::unique_ptr<Accumulator> make_ranking_of(const AccumulatorOptions& options) {
  return holds_text(options.arguments.back())
             ? make_accumulator<Ranking<kBest, std::string, Shown>>(options)
             : make_accumulator<Ranking<kBest, Word, Shown>>(options);
}

template <Best kBest>
std::unique_ptr<Accumulator> make_ranking(const AccumulatorOptions& options) {
  const Type shown = options.arguments[0];
  if (options.arguments.size() == 1 && shown != Type::json)
    return make_ranking_of<kBest, std::monostate>(options);
  return holds_text(shown) ? make_ranking_of<kBest, std::string>(options)
                           : make_ranking_of<kBest, Word>(options);
}

Type first_type(const Arguments& arguments) { return arguments.positional()[0].type(); }

Type check_top_k(const Arguments& arguments) {
  constexpr std::size_t kMostShown = 10'000;
  if (arguments.count(arguments.positional().size() - 1, "count") > kMostShown)
    arguments.fail("count", "can be at most 10000");
  if (arguments.positional().size() > 2 && arguments.positional()[1].type() == Type::json)
    arguments.fail("value", "is JSON; convert it with CAST(… AS DOUBLE)");
  return Type::json;
}

}  // namespace

AggregateFunction min_aggregate() {
  return {{"min", "min(value)", 1}, first_type, make_ranking<Best::least>};
}

AggregateFunction max_aggregate() {
  return {{"max", "max(value)", 1}, first_type, make_ranking<Best::greatest>};
}

AggregateFunction arg_min_aggregate() {
  return {{"arg_min", "arg_min(value, by)", 2}, first_type, make_ranking<Best::least>};
}

AggregateFunction arg_max_aggregate() {
  return {{"arg_max", "arg_max(value, by)", 2}, first_type, make_ranking<Best::greatest>};
}

AggregateFunction top_k_aggregate() {
  return {.signature = {"top_k", "top_k([item,] value, count)", 2, 3},
          .check = check_top_k,
          .make = make_ranking<Best::greatest>,
          .takes_constant = true};
}

}  // namespace whilst
