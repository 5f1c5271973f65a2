// User code of every kind, for tests/cases/user_code.test.

#include <sstream>
#include <whilst/whilst.hpp>

namespace {

using namespace whilst;

/// Makes the mistake that its argument names.
auto make_blunder(const Setup& setup) {
  return [mistake = setup.arguments.at(0).string()](const RowView& row, RowWriter& result) {
    if (mistake == "throw") throw std::runtime_error("out of luck");
    if (mistake == "odd throw") throw 7;
    if (mistake == "get") result.set(0, row.get<std::int64_t>("vv"));
    if (mistake == "type") result.set(0, row.get<std::int64_t>("k"));
    if (mistake == "null") result.set(0, row.get<std::int64_t>("v"));
    if (mistake == "set") result.set("k", 1);
    if (mistake == "position") result.set(9, 1);
    return true;
  };
}

bool halve_evens(const RowView& row, RowWriter& result) {
  const auto value = row.get<std::optional<std::int64_t>>("v");
  if (value) result.set("half", *value / 2);
  return value.value_or(0) % 2 == 0;
}

bool draw_id(const RowView& /*row*/, RowWriter& result) {
  result.set("id", Uuid::random());
  return true;
}

/// One row, with each side's values of `v` in order.
void list_sides(std::span<const RowGroup> sides, RowEmitter& results) {
  std::string text;
  for (const RowGroup side : sides) {
    text += '(';
    for (const RowView& row : side)
      text += (text.ends_with('(') ? "" : " ") + row.value("v").to_sql();
    text += ')';
  }
  results.set("sides", text);
  results.emit();
}

struct SumOfSquares {
  void add(double value) { total += value * value; }
  void remove(double value) { total -= value * value; }
  double result() const { return total; }
  double total = 0;
};

struct BitOr {
  void add(std::int64_t value) { bits |= static_cast<std::uint64_t>(value); }
  std::uint64_t result() const { return bits; }
  std::uint64_t bits = 0;
};

/// Lines of `name=value` words, where a value of digits is an INT.
FileReader::Read make_word_reader(const FormatSetup& setup) {
  return [comment = setup.option("comment").value_or("#")](std::string_view bytes, bool ended,
                                                           FieldWriter& record) -> std::size_t {
    const std::size_t end = bytes.find('\n');
    if (end == std::string_view::npos && !ended) return 0;
    std::istringstream words(bytes.starts_with(comment) ? "" : std::string(bytes.substr(0, end)));
    for (std::string word; words >> word;) {
      const std::size_t equals = word.find('=');
      const std::string value = word.substr(equals + 1);
      if (equals == std::string::npos) record.reject("a word has no =");
      record.set(word.substr(0, equals), value.find_first_not_of("0123456789") == std::string::npos
                                             ? Value(std::stoll(value))
                                             : Value(value));
    }
    return std::min(end, bytes.size() - 1) + 1;
  };
}

FileWriter::Write make_word_writer(const FormatSetup& setup) {
  const auto write = [](const RowView& record, std::string& bytes) {
    for (const Field& field : record.schema())
      bytes += (bytes.empty() ? "" : " ") + field.name + '=' + record.value(field.name).to_sql();
    bytes += '\n';
  };
  return {write,
          [count = setup.columns.size()](std::string& bytes) {
            bytes = "# " + std::to_string(count) + " fields\n";
          },
          [](std::string& bytes) { bytes = "# done\n"; }};
}

}  // namespace

WHILST_PLUGIN(extensions) {
  extensions.add(Processor("blunder", make_blunder));
  extensions.add(Processor("halve_evens", halve_evens));
  extensions.add(Processor("draw_id", draw_id));
  extensions.add(Reducer(
      "list_rows", [](RowGroup rows, RowEmitter& results) { list_sides({&rows, 1}, results); }));
  extensions.add(Reducer("count_if_long", [](RowGroup rows, RowEmitter& results) {
    if (rows[0].get<std::string>("k").size() < 2) throw std::runtime_error("too short");
    results.set("n", std::ssize(rows));
    results.emit();
  }));
  extensions.add(Combiner("list_full", CombinerMode::full, list_sides));
  extensions.add(Combiner("list_left", CombinerMode::left, list_sides));
  extensions.add(Combiner("list_right", CombinerMode::right, list_sides));
  extensions.add(Combiner("list_inner", CombinerMode::inner, list_sides));
  extensions.add(ScalarFunction("letter_at", [](const std::string& text, std::int64_t at) {
    return std::string(1, text.at(static_cast<std::size_t>(at)));
  }));
  extensions.add(
      ScalarFunction("or_zero", [](std::optional<double> value) { return value.value_or(0); }));
  extensions.add(Aggregate::of<SumOfSquares>("sum_of_squares"));
  extensions.add(Aggregate::of<BitOr>("bit_or"));
  extensions.add(FileReader{"words", make_word_reader});
  extensions.add(FileWriter{"words", make_word_writer});
}
