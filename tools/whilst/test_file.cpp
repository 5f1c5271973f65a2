#include "tools/whilst/test_file.hpp"

#include <fmt/core.h>

#include "engine/text/wording.hpp"

namespace whilst::cli {
namespace {

bool is_comment(std::string_view line) { return line.starts_with('#') || line.starts_with("--"); }

/// As under the header of a Markdown table.
bool is_rule(std::string_view line) {
  return line.find("---") != std::string_view::npos &&
         line.find_first_not_of("|-+: ") == std::string_view::npos;
}

class TestParser {
 public:
  explicit TestParser(SourceText source)
      : source_(std::make_shared<const SourceText>(std::move(source))) {}

  std::vector<RuleTest> parse() {
    for (std::string_view rest = source_->text; !rest.empty(); ++line_) {
      const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
      rest.remove_prefix(std::min(
          rest.size(), line.size() + (rest.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
      const std::string_view text = trim(line);
      if (text.empty() || is_rule(text) || is_comment(text)) continue;
      const bool is_row = text.data() != line.data() || text.starts_with('|');
      is_row ? take_row(text) : take_statement(text);
    }
    if (tests_.empty())
      at(std::string_view(source_->text).substr(0, 0))
          .fail("the file has no test; one begins with `test NAME`");
    for (const RuleTest& test : tests_) {
      if (!test.script) test.name.at.fail("say which script is tested, with `import FILE`");
      if (test.expected.empty())
        test.name.at.fail("this test expects nothing; add `expect OUTPUT`");
    }
    return std::move(tests_);
  }

 private:
  Location at(std::string_view part) const {
    const auto begin = static_cast<std::size_t>(part.data() - source_->text.data());
    return {source_, begin, begin + part.size()};
  }

  static std::string_view take_word(std::string_view& text) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    text = trim(text.substr(word.size()));
    return word;
  }

  /// Quotes are needed only for what would be read otherwise.
  static std::string unquoted(std::string_view text) {
    const bool is_quoted =
        text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
    if (!is_quoted) return std::string(text);
    std::string plain;
    for (std::size_t i = 1; i + 1 < text.size(); ++i) {
      plain += text[i];
      if (text[i] == text[0] && text[i + 1] == text[0]) ++i;
    }
    return plain;
  }

  sql::Name name_in(std::string_view text, std::string_view keyword, std::string_view what) const {
    if (text.empty()) at(keyword).fail(fmt::format("`{}` needs {}", keyword, what));
    return {unquoted(text), at(text)};
  }

  RuleTest& current() { return tests_.empty() ? common_ : tests_.back(); }

  void take_statement(std::string_view text) {
    static const std::vector<std::string> keywords = {"import", "set",   "begin", "test",
                                                      "given",  "until", "expect"};
    if (text.ends_with(';') || text.ends_with(':')) text = trim(text.substr(0, text.size() - 1));
    const std::string_view word = take_word(text);
    const std::string keyword = lower_case(word);
    table_ = nullptr;
    if (keyword == "test") {
      tests_.emplace_back(common_).name = name_in(text, word, "a name");
    } else if (keyword == "import") {
      current().script = name_in(text, word, "a script's file");
    } else if (keyword == "begin" || keyword == "until") {
      (keyword == "begin" ? current().begin : current().until) = name_in(text, word, "a time");
    } else if (keyword == "set") {
      take_constant(text, word);
    } else if (keyword == "given") {
      table_ = &current().given.emplace_back(TestTable{name_in(text, word, "an input")});
    } else if (keyword == "expect") {
      take_expectation(text, word);
    } else {
      at(word).fail(fmt::format("no statement {}{}; the rows of a table are indented", quote(word),
                                suggest(keyword, keywords, "there is")));
    }
  }

  void take_constant(std::string_view text, std::string_view keyword) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) at(keyword).fail("expected `set NAME = VALUE`");
    const std::size_t first = text.starts_with('@') ? 1 : 0;
    current().constants.emplace_back(
        name_in(trim(text.substr(first, equals - first)), keyword, "a name"),
        unquoted(trim(text.substr(equals + 1))));
  }

  void take_expectation(std::string_view text, std::string_view keyword) {
    if (tests_.empty())
      at(keyword).fail("`expect` belongs to a test, which begins with `test NAME`");
    const std::size_t mark = lower_case(text).rfind(" at ");
    table_ = &current().expected.emplace_back(
        TestTable{name_in(trim(text.substr(0, mark)), keyword, "an output or a view")});
    if (mark != std::string::npos)
      table_->instant = name_in(trim(text.substr(mark + 4)), keyword, "a time");
  }

  std::vector<TestTable::Cell> cells_of(std::string_view text) const {
    std::vector<TestTable::Cell> cells;
    for (bool has_more = true; has_more;) {
      text = trim(text);
      const bool is_quoted = text.starts_with('\'') || text.starts_with('"');
      std::size_t end = 0;
      for (bool is_inside = false; end < text.size() && (is_inside || text[end] != '|'); ++end)
        is_inside = is_inside != (is_quoted && text[end] == text[0]);
      const std::string_view cell = trim(text.substr(0, end));
      cells.push_back({cell.empty() ? std::nullopt : std::optional(unquoted(cell)), at(cell)});
      has_more = end < text.size();
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    return cells;
  }

  void take_row(std::string_view text) {
    if (table_ == nullptr)
      at(text).fail("this line is indented as a row is, and follows no `given` or `expect`");
    // If the header has a bar at each side, so has every row.
    if (table_->header.empty())
      has_side_bars_ = text.size() > 1 && text.starts_with('|') && text.ends_with('|');
    std::vector<TestTable::Cell> cells = cells_of(text);
    if (has_side_bars_ && cells.size() > 2 && !cells.front().text && !cells.back().text)
      cells = {cells.begin() + 1, cells.end() - 1};
    if (table_->header.empty()) {
      take_header(cells);
    } else if (cells.size() != table_->header.size()) {
      at(text).fail(fmt::format("this row has {}, and the header {}; put `|` between them",
                                count_of(cells.size(), "cell"), table_->header.size()));
    } else {
      table_->rows.push_back({std::move(cells), at(text), line_});
    }
  }

  void take_header(std::span<const TestTable::Cell> cells) {
    for (const TestTable::Cell& cell : cells) {
      if (!cell.text) cell.at.fail("each column of the header needs a name");
      if (table_->column(*cell.text)) cell.at.fail(quote(*cell.text) + " is listed twice");
      table_->header.push_back({*cell.text, cell.at});
    }
  }

  std::shared_ptr<const SourceText> source_;
  std::int64_t line_ = 1;
  RuleTest common_;
  std::vector<RuleTest> tests_;
  /// The one that takes rows.
  TestTable* table_ = nullptr;
  bool has_side_bars_ = false;
};

}  // namespace

std::optional<std::size_t> TestTable::column(std::string_view wanted) const {
  const auto found = std::ranges::find_if(
      header, [&](const sql::Name& own) { return same_name(own.text, wanted); });
  if (found == header.end()) return std::nullopt;
  return found - header.begin();
}

std::vector<RuleTest> parse_tests(SourceText source) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (source.text.starts_with(kByteOrderMark)) source.text.erase(0, kByteOrderMark.size());
  return TestParser(std::move(source)).parse();
}

}  // namespace whilst::cli
