#include "adapters/sql/parser.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

/// Takes the words before JOIN, if there are any.
std::optional<Join::Kind> parse_join_words(Tokens& tokens) {
  using enum Join::Kind;
  if (tokens.is("OUTER") && tokens.is("JOIN", 1))
    tokens.peek().at.fail("an outer join is LEFT, RIGHT or FULL");
  const bool left = tokens.accept("LEFT");
  if (left && tokens.is("ASOF")) tokens.peek().at.fail("it is written ASOF LEFT JOIN");
  if (tokens.accept("ANTI")) return anti;
  if (tokens.accept("SEMI")) return semi;
  if (left || tokens.accept("RIGHT") || tokens.accept("FULL")) {
    const bool full = same_name(tokens.previous().text, "FULL");
    tokens.accept("OUTER");
    if (left) return left_outer;
    return full ? full_outer : right_outer;
  }
  if (tokens.accept("CLIP")) return clip;
  if (tokens.accept("UNTIL")) return until;
  return tokens.accept("INNER") ? std::optional(inner) : std::nullopt;
}

/// Takes the words up to and including JOIN, if a join with a condition comes next.
std::optional<Join::Kind> parse_join_kind(Tokens& tokens) {
  if (tokens.accept("JOIN")) return Join::Kind::inner;
  const std::optional<Join::Kind> kind = parse_join_words(tokens);
  if (kind) tokens.expect("JOIN");
  return kind;
}

void parse_join_options(Tokens& tokens, Join& join) {
  const bool is_until = join.kind == Join::Kind::until;
  if (tokens.is("WITHIN") && !is_until && !join.is_asof) {
    tokens.peek().at.fail(
        "WITHIN goes only with ASOF JOIN and UNTIL JOIN; to join events that are near in time, "
        "bound "
        "one side's time by the other's, as in `b.time BETWEEN a.time AND a.time + 1m`");
  }
  if (tokens.accept("WITHIN")) join.within = parse_expression(tokens);
  while (is_until && tokens.accept("order_by")) {
    tokens.expect("=>");
    join.order_by.push_back(parse_expression(tokens));
  }
}

void parse_condition(Tokens& tokens, Join& join) {
  if (tokens.accept("ON")) {
    join.on = parse_expression(tokens);
    return;
  }
  if (!tokens.accept("USING")) tokens.fail("ON or USING");
  join.using_columns = tokens.names("a column");
  if (join.using_columns.empty()) tokens.previous().at.fail("USING needs at least one column");
}

Join parse_apply(Tokens& tokens) {
  const Join::Kind kind = tokens.is("OUTER") ? Join::Kind::outer_apply : Join::Kind::apply;
  const Location from = tokens.take().at;
  const Location at = from.to(tokens.take().at);
  tokens.expect("EXPLODE");
  tokens.expect("(");
  Join join{kind, at, {parse_expression(tokens)}};
  tokens.expect(")");
  tokens.accept("AS");
  std::vector<Name>& names = join.right.column_names;
  names = tokens.is("(") ? tokens.names("a column")
                         : std::vector{tokens.any_name("a name for the item")};
  if (names.empty() || names.size() > 2)
    tokens.previous().at.fail("EXPLODE is followed by AS item, or by AS (name, item)");
  return join;
}

std::optional<Join> parse_join(Tokens& tokens) {
  if ((tokens.is("CROSS") || tokens.is("OUTER")) && tokens.is("APPLY", 1))
    return parse_apply(tokens);
  const Location from = tokens.peek().at;
  const bool cross = tokens.accept("CROSS");
  if (cross) tokens.expect("JOIN");
  const bool has_words = !cross && !tokens.accept(",");
  const bool is_natural = has_words && tokens.accept("NATURAL");
  const bool is_asof = has_words && !is_natural && tokens.accept("ASOF");
  const auto kind = has_words ? parse_join_kind(tokens) : Join::Kind::inner;
  if (!kind && (is_natural || is_asof)) tokens.fail("JOIN");
  if (!kind) return std::nullopt;
  const Location at = from.to(tokens.previous().at);
  if (is_asof && *kind >= Join::Kind::clip) at.fail("a join is ASOF, CLIP or UNTIL, and not two");
  Join join{.kind = *kind,
            .at = at,
            .right = parse_source(tokens),
            .is_natural = is_natural,
            .is_asof = is_asof};
  const bool may_lack_condition = is_asof && !tokens.is("ON") && !tokens.is("USING");
  if (has_words && !is_natural && !may_lack_condition) parse_condition(tokens, join);
  parse_join_options(tokens, join);
  return join;
}

/// These words are no reserved ones, so they are names wherever they cannot begin a clause.
bool at_clause(const Tokens& tokens) {
  if (tokens.is("ASOF")) {
    return std::ranges::any_of(std::array{"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "ANTI", "SEMI"},
                               [&](const char* word) { return tokens.is(word, 1); });
  }
  if (at_match(tokens)) return true;
  if (tokens.is("WINDOW")) return tokens.is_name(1) && tokens.is("AS", 2);
  if (tokens.is("FETCH")) return tokens.is("FIRST", 1) || tokens.is("NEXT", 1);
  const Token::Kind next = tokens.peek(1).kind;
  const bool value_follows = tokens.is_name(1) || tokens.is("(", 1) || tokens.is("NOT", 1) ||
                             tokens.is("CASE", 1) || tokens.is("EXISTS", 1) ||
                             tokens.is("TRUE", 1) || tokens.is("NULL", 1) ||
                             next == Token::Kind::number || next == Token::Kind::constant;
  return (tokens.is("QUALIFY") || tokens.is("OFFSET")) && value_follows;
}

void parse_source_names(Tokens& tokens, Source& source) {
  source.alias = parse_alias(tokens, After::source);
  if (source.alias && tokens.is("(")) source.column_names = tokens.names("a column");
}

}  // namespace

std::optional<Name> parse_alias(Tokens& tokens, After place) {
  if (tokens.accept("AS")) return tokens.any_name("a name");
  refuse_foreign_syntax(tokens, place);
  return tokens.is_name() && !at_clause(tokens) ? std::optional(tokens.name("a name"))
                                                : std::nullopt;
}

Expression parse_stream(Tokens& tokens) {
  if (tokens.is("(")) return parse_subquery(tokens);
  if (tokens.peek().kind == Token::Kind::string) {
    const Token& file = tokens.take();
    tokens.files.push_back(literal(file.at, file.text));
    return {Expression::Kind::name, file.at, {{file.text, file.at}}};
  }
  if (tokens.is("LATERAL") && (tokens.is("(", 1) || tokens.is("(", 2)))
    refuse_foreign_syntax(tokens, After::anything);
  const Name name = tokens.name("a stream");
  if (tokens.accept("(")) return parse_call(tokens, name);
  return {Expression::Kind::name, name.at, {name}};
}

Source parse_source(Tokens& tokens) {
  const Token& first = tokens.peek();
  Source source{{Expression::Kind::row, first.at}};
  if (tokens.is("(") && !at_subquery(tokens)) {
    const Tokens::Nesting nesting(tokens);
    tokens.take();
    source.joined = std::make_shared<const FromSyntax>(parse_from(tokens));
    tokens.expect(")");
  } else {
    source.stream = parse_stream(tokens);
  }
  parse_source_names(tokens, source);
  if (!source.alias && first.kind == Token::Kind::string) {
    const std::string file = std::filesystem::path(first.text).filename();
    source.alias = {file.substr(0, file.find('.')), first.at};
  }
  if (!at_match(tokens)) return source;
  Source matches{source.stream};
  matches.match = std::make_shared<const MatchSyntax>(parse_match(tokens, std::move(source)));
  parse_source_names(tokens, matches);
  return matches;
}

FromSyntax parse_from(Tokens& tokens) {
  FromSyntax from{parse_source(tokens)};
  while (std::optional<Join> join = parse_join(tokens)) from.joins.push_back(std::move(*join));
  return from;
}

}  // namespace whilst::sql
