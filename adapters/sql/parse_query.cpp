#include "adapters/sql/foreign_syntax.hpp"
#include "adapters/sql/parser.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

std::optional<Name> parse_alias(Tokens& tokens, After place) {
  if (tokens.accept("AS")) return tokens.any_name("a name");
  refuse_foreign_syntax(tokens, place);
  return tokens.is_name() ? std::optional(tokens.name("a name")) : std::nullopt;
}

Expression parse_stream(Tokens& tokens) {
  if (tokens.is("(")) return parse_subquery(tokens);
  if (tokens.peek().kind == Token::Kind::string) {
    tokens.peek().at.fail(
        "a file needs a name first: CREATE INPUT name FROM 'file', or -i name=file");
  }
  if (tokens.is("LATERAL") && (tokens.is("(", 1) || tokens.is("(", 2)))
    refuse_foreign_syntax(tokens, After::anything);
  const Name name = tokens.name("a stream");
  if (tokens.accept("(")) return parse_call(tokens, name);
  return {Expression::Kind::name, name.at, {name}};
}

/// Takes the words before JOIN, if there are any.
std::optional<Join::Kind> parse_join_words(Tokens& tokens) {
  using enum Join::Kind;
  tokens.refuse({"NATURAL JOIN"});
  if (tokens.is("OUTER") && tokens.is("JOIN", 1))
    tokens.peek().at.fail("an outer join is LEFT, RIGHT or FULL");
  const bool left = tokens.accept("LEFT");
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

void parse_until_options(Tokens& tokens, Join& join) {
  if (join.kind != Join::Kind::until) {
    if (!tokens.is("WITHIN")) return;
    tokens.peek().at.fail(
        "WITHIN goes only with UNTIL JOIN; to join events that are near in time, lengthen one side "
        "with lasting(x, d)");
  }
  if (tokens.accept("WITHIN")) join.within = parse_expression(tokens);
  while (tokens.accept("order_by")) {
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
  const bool has_condition = !cross && !tokens.accept(",");
  const auto kind = has_condition ? parse_join_kind(tokens) : Join::Kind::inner;
  if (!kind) return std::nullopt;
  const Location at = from.to(tokens.previous().at);
  Join join{*kind, at, parse_source(tokens)};
  if (has_condition) parse_condition(tokens, join);
  parse_until_options(tokens, join);
  return join;
}

SelectItem parse_select_item(Tokens& tokens) {
  if (tokens.is("FROM")) tokens.fail("a column");
  Expression value = parse_expression(tokens);
  const bool star = value.kind == Expression::Kind::star;
  return {std::move(value), star ? std::nullopt : parse_alias(tokens, After::value)};
}

Select parse_select(Tokens& tokens) {
  tokens.expect("SELECT");
  Select select{.distinct = !tokens.accept("ALL") && tokens.accept("DISTINCT")};
  if (select.distinct && tokens.is("ON")) {
    tokens.peek().at.fail(
        "DISTINCT ON is not supported; latest(x, key) keeps one event for each key");
  }
  if (tokens.is("TOP") && tokens.peek(1).kind == Token::Kind::number)
    tokens.peek().at.fail("TOP is not supported; end the query with ORDER BY … LIMIT");
  select.items = parse_items(tokens, parse_select_item);
  if (tokens.accept("FROM")) {
    select.from = parse_source(tokens);
    while (std::optional<Join> join = parse_join(tokens)) select.joins.push_back(std::move(*join));
  } else if (tokens.is_name()) {
    tokens.fail("FROM");
  }
  if (tokens.accept("WHERE")) select.where = parse_expression(tokens);
  if (tokens.accept("GROUP")) {
    tokens.expect("BY");
    if (tokens.is("ALL")) tokens.peek().at.fail("GROUP BY ALL is not supported; list the keys");
    if (tokens.is("SETS", 1)) tokens.refuse({"GROUPING SETS"});
    select.group_by = parse_items(tokens, parse_expression);
  }
  if (tokens.accept("HAVING")) select.having = parse_expression(tokens);
  return select;
}

Expressions parse_row(Tokens& tokens) { return parse_list(tokens, parse_expression); }

QuerySyntax::Part parse_part(Tokens& tokens) {
  const Location at = tokens.peek().at;
  if (tokens.is("(")) return {at, parse_subquery(tokens).query};
  if (tokens.accept("VALUES")) return {at, Values{parse_items(tokens, parse_row)}};
  if (at_user_query(tokens)) return {at, parse_user_query(tokens)};
  return {at, parse_select(tokens)};
}

SortItem parse_sort_item(Tokens& tokens) {
  SortItem item{parse_expression(tokens)};
  item.descending = !tokens.accept("ASC") && tokens.accept("DESC");
  if (tokens.accept("NULLS")) {
    item.nulls_first = tokens.is("FIRST");
    if (!tokens.accept("FIRST") && !tokens.accept("LAST")) tokens.fail("FIRST or LAST");
  }
  return item;
}

void parse_order(Tokens& tokens, QuerySyntax& query) {
  if (tokens.is("ORDER") || tokens.is("LIMIT")) query.ordered_at = tokens.peek().at;
  if (tokens.accept("ORDER")) {
    tokens.expect("BY");
    query.order_by = parse_items(tokens, parse_sort_item);
  }
  if (tokens.accept("LIMIT")) query.limit = parse_expression(tokens);
}

std::vector<NamedQuery> parse_with(Tokens& tokens) {
  std::vector<NamedQuery> parts;
  for (bool more = tokens.accept("WITH"); more; more = tokens.accept(",")) {
    if (tokens.is_name(1)) tokens.refuse({"RECURSIVE"});
    Name name = tokens.name("a name");
    tokens.expect("AS");
    parts.push_back({std::move(name), parse_subquery(tokens).query});
  }
  return parts;
}

}  // namespace

Source parse_source(Tokens& tokens) {
  Source source{parse_stream(tokens)};
  source.alias = parse_alias(tokens, After::source);
  if (source.alias && tokens.is("(")) source.column_names = tokens.names("a column");
  return source;
}

bool at_query(const Tokens& tokens, std::size_t ahead) {
  return tokens.is("SELECT", ahead) || tokens.is("WITH", ahead) || at_user_query(tokens, ahead) ||
         (tokens.is("VALUES", ahead) && tokens.is("(", ahead + 1));
}

QueryPtr parse_query(Tokens& tokens) {
  const Tokens::Nesting nesting(tokens);
  auto query = std::make_shared<QuerySyntax>();
  query->with = parse_with(tokens);
  query->parts.push_back(parse_part(tokens));
  while (tokens.accept("UNION")) {
    const bool distinct = tokens.accept("DISTINCT") || !tokens.accept("ALL");
    query->parts.emplace_back(parse_part(tokens)).distinct = distinct;
  }
  tokens.refuse({"EXCEPT", "INTERSECT"});
  parse_order(tokens, *query);
  return query;
}

}  // namespace whilst::sql
