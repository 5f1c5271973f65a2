#include "adapters/sql/foreign_syntax.hpp"

#include <fmt/core.h>

#include <array>

namespace whilst::sql {
namespace {

struct ForeignSyntax {
  After place;
  /// Any one of these words begins it.
  std::string_view words;
  /// The word that completes its name.
  std::string_view next{};
  /// Whether the first word says enough, so that it is never an alias.
  bool is_distinctive = true;
  std::string_view advice{};
};

constexpr auto kForeignSyntax = std::to_array<ForeignSyntax>({
    {After::source, "POSITIONAL ANY GLOBAL", "JOIN"},
    {After::source,
     "ARRAY BROADCAST DIRECTED HASH HORIZON INTERVAL LAST LOCAL LOOKUP LOOP LT MERGE NEAREST PASTE "
     "REMOTE SPLICE TEMPORAL",
     "JOIN", false},
    {After::source, "LATERAL UNNEST", "", true, "CROSS APPLY EXPLODE(x) gives the items of JSON"},
    {After::source, "PIVOT", "", true, "write a column for each, as in sum(x) FILTER (WHERE …)"},
    {After::source, "MINUS", "", true, "write EXCEPT"},
    {After::source, "INTO", "", true, "write CREATE OUTPUT name TO 'file' AS SELECT …"},
    {After::source, "PREWHERE", "", true, "write WHERE"},
    {After::source, "FOR", "", true,
     "a JOIN already pairs the rows that are live at the same time"},
    {After::source,
     "EMIT FINAL MATCH_CONDITION NOLOCK OPTION PARTITION RETURNING SAMPLE "
     "SETTINGS STRAIGHT_JOIN TABLESAMPLE UNPIVOT"},
    {After::source, "CLUSTER CONNECT DISTRIBUTE INDEXED SORT TIMESTAMP", "BY", false},
    {After::source, "FORCE IGNORE USE", "INDEX", false},
    {After::source, "START", "WITH", false},
    {After::source, "LATEST", "ON", false, "latest(x, key) keeps one event for each key"},
    {After::value, "ISNULL NOTNULL", "", true, "write IS NULL or IS NOT NULL"},
    {After::value, "GLOB REGEXP RLIKE", "", true, "use LIKE or regexp_matches(text, pattern)"},
    {After::value, "DIV MOD", "", true, "the operators are // and %"},
    {After::value, "INTO", "", true, "write CREATE OUTPUT name TO 'file' AS SELECT …"},
    {After::value, "COLLATE OVERLAPS XOR"},
    {After::anything, "WITH", "ORDINALITY", false},
    {After::anything, "WITH", "ROLLUP", false, "write GROUP BY ROLLUP (keys)"},
    {After::anything, "WITH", "TIES", false, "write QUALIFY rank() OVER (ORDER BY …) <= n"},
});

bool is_any_of(std::string_view words, std::string_view word) {
  return (' ' + lower_case(words) + ' ').find(' ' + lower_case(word) + ' ') != std::string::npos;
}

bool begins(const Tokens& tokens, const ForeignSyntax& syntax) {
  const std::string& word = tokens.peek().text;
  return is_any_of(syntax.words, word) &&
         (syntax.is_distinctive || (tokens.is(syntax.next, 1) && !tokens.has_qualifier(word)));
}

/// The next word is then a slip of the pen, and not an alias.
void refuse_misspelt_join(const Tokens& tokens) {
  static const std::vector<std::string> words = {"LEFT", "RIGHT", "FULL",  "ANTI",
                                                 "SEMI", "CLIP",  "UNTIL", "CROSS"};
  const Token& word = tokens.peek();
  if (!tokens.is_name() || !tokens.is("JOIN", 1) || tokens.has_qualifier(word.text)) return;
  const std::string guess = word.text.size() < 4 ? "" : did_you_mean(word.text, words);
  if (!guess.empty())
    word.at.fail("no join " + quote(word.text) + guess + " An alias of that name needs AS");
}

}  // namespace

void refuse_foreign_syntax(const Tokens& tokens, After place) {
  const Token& word = tokens.peek();
  if (word.kind != Token::Kind::word) return;
  for (const ForeignSyntax& syntax : kForeignSyntax) {
    if ((place != After::anything && syntax.place != place) || !begins(tokens, syntax)) continue;
    std::string name = word.text;
    std::ranges::transform(name, name.begin(), [](char c) { return std::toupper(c); });
    word.at.fail(fmt::format("{}{}{} is not supported{}{}{}", name, syntax.next.empty() ? "" : " ",
                             syntax.next, syntax.advice.empty() ? "" : "; ", syntax.advice,
                             place == After::anything ? "" : ". An alias of that name needs AS"));
  }
  if (place == After::source) refuse_misspelt_join(tokens);
}

}  // namespace whilst::sql
