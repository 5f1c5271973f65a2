// The text of a file for `whilst test`. docs/testing.md describes it.
#pragma once

#include "adapters/sql/syntax.hpp"

namespace whilst::cli {

/// Each has as many cells as the header. An empty cell has no value.
struct TestTable {
  struct Cell {
    std::optional<std::string> text;
    Location at;
  };
  struct Row {
    std::vector<Cell> cells;
    Location at;
    std::int64_t line;
  };

  /// Of the input or output.
  sql::Name name;
  /// For what an output holds at one instant.
  std::optional<sql::Name> instant{};
  std::vector<sql::Name> header{};
  std::vector<Row> rows{};

  /// Its position in the header.
  std::optional<std::size_t> column(std::string_view wanted) const;
};

struct RuleTest {
  sql::Name name{};
  std::optional<sql::Name> script{};
  /// Each name, and its value.
  std::vector<std::pair<sql::Name, std::string>> constants{};
  std::optional<sql::Name> begin{};
  std::optional<sql::Name> until{};
  std::vector<TestTable> given{};
  std::vector<TestTable> expected{};
};

/// Each test has what stands before the first one too. Mistakes throw QueryError.
std::vector<RuleTest> parse_tests(SourceText source);

}  // namespace whilst::cli
