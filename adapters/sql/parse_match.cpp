// MATCH_RECOGNIZE

#include <charconv>

#include "adapters/sql/parser.hpp"

namespace whilst::sql {
namespace {

using pattern::RowPattern;

void expect_all(Tokens& tokens, std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) tokens.expect(word);
}

std::optional<std::size_t> parse_count(Tokens& tokens) {
  if (tokens.peek().kind != Token::Kind::number) return std::nullopt;
  const Token& token = tokens.take();
  std::uint32_t count = 0;
  const char* end = token.text.data() + token.text.size();
  const auto [stop, error] = std::from_chars(token.text.data(), end, count);
  if (stop != end || error != std::errc()) token.at.fail("expected a count of events");
  return count;
}

RowPattern with_quantifier(Tokens& tokens, RowPattern part) {
  if (tokens.accept("*")) {
    part = part.repeat(0);
  } else if (tokens.accept("+")) {
    part = part.repeat(1);
  } else if (tokens.accept("?")) {
    part = part.repeat(0, 1);
  } else if (!tokens.is("-", 1) && tokens.accept("{")) {
    const std::optional<std::size_t> least = parse_count(tokens);
    const bool is_range = tokens.accept(",");
    if (!least && !is_range) tokens.fail("a count");
    part = part.repeat(least.value_or(0),
                       is_range ? parse_count(tokens).value_or(RowPattern::kAny) : *least);
    tokens.expect("}");
  } else {
    return part;
  }
  part.is_reluctant = tokens.accept("?");
  return part;
}

class PatternParser {
 public:
  PatternParser(Tokens& tokens, std::vector<std::string>& variables)
      : tokens_(tokens), variables_(variables) {}

  RowPattern choice() {
    const Tokens::Nesting nesting(tokens_);
    RowPattern all{RowPattern::Kind::choice};
    for (bool more = true; more; more = tokens_.accept("|")) all.parts.push_back(sequence());
    return all.parts.size() == 1 ? std::move(all.parts[0]) : all;
  }

 private:
  RowPattern sequence() {
    RowPattern all;
    const auto is_next = [&](const char* word) { return tokens_.is(word); };
    while (std::ranges::none_of(std::array{")", "|", ",", "-"}, is_next))
      all.parts.push_back(with_quantifier(tokens_, primary()));
    return all.parts.size() == 1 ? std::move(all.parts[0]) : all;
  }

  RowPattern primary() {
    if (tokens_.accept("^")) return {RowPattern::Kind::beginning};
    if (tokens_.accept("$")) return {RowPattern::Kind::end};
    if (tokens_.accept("(")) {
      RowPattern inner = choice();
      tokens_.expect(")");
      return inner;
    }
    if (tokens_.accept("{")) {
      tokens_.expect("-");
      RowPattern excluded{RowPattern::Kind::exclusion, {choice()}};
      expect_all(tokens_, {"-", "}"});
      return excluded;
    }
    if (tokens_.is("(", 1) && tokens_.accept("PERMUTE"))
      return pattern::permute(parse_list(tokens_, [&](Tokens& /*same*/) { return choice(); }));
    const bool is_absent = tokens_.accept("NOT");
    variables_.push_back(tokens_.name("a variable").text);
    return is_absent ? pattern::absence(variables_.back()) : pattern::variable(variables_.back());
  }

  Tokens& tokens_;
  std::vector<std::string>& variables_;
};

SelectItem parse_measure(Tokens& tokens) {
  SelectItem item{parse_expression(tokens), std::nullopt};
  if (tokens.accept("AS")) item.alias = tokens.any_name("a name");
  return item;
}

SelectItem parse_definition(Tokens& tokens) {
  const Name variable = tokens.name("a variable");
  tokens.expect("AS");
  return {parse_expression(tokens), variable};
}

pattern::Subset parse_subset(Tokens& tokens) {
  pattern::Subset subset{tokens.name("a subset").text};
  tokens.expect("=");
  subset.variables = parse_list(tokens, [](Tokens& same) { return same.name("a variable").text; });
  return subset;
}

void parse_rows_per_match(Tokens& tokens, pattern::Match& match) {
  using enum pattern::RowsPerMatch;
  if (tokens.accept("ONE")) {
    expect_all(tokens, {"ROW", "PER", "MATCH"});
  } else if (tokens.accept("ALL")) {
    expect_all(tokens, {"ROWS", "PER", "MATCH"});
    match.rows = tokens.is("OMIT") ? all_but_empty_matches : all;
    if (tokens.accept("SHOW") || tokens.accept("OMIT")) expect_all(tokens, {"EMPTY", "MATCHES"});
  }
  if (!tokens.accept("WITH")) return;
  if (match.rows == all && tokens.accept("UNMATCHED")) {
    match.rows = all_and_unmatched;
  } else {
    tokens.expect("TIMEOUT");
    match.shows_timeouts = true;
  }
  tokens.expect("ROWS");
}

void parse_skip(Tokens& tokens, pattern::Match& match) {
  if (!tokens.accept("AFTER")) return;
  expect_all(tokens, {"MATCH", "SKIP"});
  if (tokens.accept("PAST")) {
    expect_all(tokens, {"LAST", "ROW"});
    return;
  }
  tokens.expect("TO");
  if (tokens.is("ROW", 1) && tokens.accept("NEXT")) {
    tokens.take();
    match.skip = pattern::Skip::to_next_row;
    return;
  }
  const bool has_end = !tokens.is("(", 2);
  match.skip = has_end && tokens.accept("FIRST") ? pattern::Skip::to_first : pattern::Skip::to_last;
  if (has_end && match.skip == pattern::Skip::to_last) tokens.accept("LAST");
  match.skip_to = tokens.name("a variable").text;
}

}  // namespace

bool at_match(const Tokens& tokens) { return tokens.is("MATCH_RECOGNIZE") && tokens.is("(", 1); }

MatchSyntax parse_match(Tokens& tokens, Source input) {
  MatchSyntax match{tokens.take().at, std::move(input)};
  tokens.expect("(");
  if (tokens.accept("PARTITION")) {
    tokens.expect("BY");
    match.partition_by = parse_items(tokens, parse_expression);
  }
  match.order_by = parse_order_by(tokens);
  if (tokens.accept("MEASURES")) match.measures = parse_items(tokens, parse_measure);
  parse_rows_per_match(tokens, match.plain);
  parse_skip(tokens, match.plain);
  expect_all(tokens, {"PATTERN", "("});
  match.plain.pattern = PatternParser(tokens, match.variables).choice();
  tokens.expect(")");
  if (tokens.accept("WITHIN")) match.within = parse_expression(tokens);
  if (tokens.accept("SUBSET")) match.plain.subsets = parse_items(tokens, parse_subset);
  for (const pattern::Subset& subset : match.plain.subsets) match.variables.push_back(subset.name);
  if (tokens.accept("DEFINE")) match.define = parse_items(tokens, parse_definition);
  tokens.expect(")");
  return match;
}

}  // namespace whilst::sql
