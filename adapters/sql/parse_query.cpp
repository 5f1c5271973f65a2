#include "adapters/sql/parser.hpp"

namespace whilst::sql {
namespace {

std::optional<Name> parse_alias(Tokens& tokens) {
  if (tokens.accept("AS")) return tokens.any_name("a name");
  return tokens.is_name() ? std::optional(tokens.name("a name")) : std::nullopt;
}

Expression parse_stream(Tokens& tokens) {
  if (tokens.is("(")) return parse_subquery(tokens);
  if (tokens.peek().kind == Token::Kind::string) {
    tokens.peek().at.fail(
        "a file needs a name first: CREATE INPUT name FROM 'file', or -i name=file");
  }
  const Name name = tokens.name("a stream");
  if (tokens.accept("(")) return parse_call(tokens, name);
  return {Expression::Kind::name, name.at, {name}};
}

Source parse_source(Tokens& tokens) {
  Source source{parse_stream(tokens)};
  source.alias = parse_alias(tokens);
  if (source.alias && tokens.is("(")) source.column_names = tokens.names("a column");
  return source;
}

/// Takes the words up to and including JOIN, if a join with a condition comes next.
std::optional<Join::Kind> parse_join_kind(Tokens& tokens) {
  tokens.refuse({"RIGHT JOIN", "FULL JOIN", "NATURAL JOIN", "CLIP JOIN", "UNTIL JOIN"});
  if (tokens.accept("JOIN")) return Join::Kind::inner;
  const bool left = tokens.accept("LEFT");
  tokens.refuse({"SEMI JOIN"});
  std::optional<Join::Kind> kind;
  if (tokens.accept("ANTI")) {
    kind = Join::Kind::anti;
  } else if (left) {
    tokens.accept("OUTER");
    kind = Join::Kind::left_outer;
  } else if (tokens.accept("INNER")) {
    kind = Join::Kind::inner;
  }
  if (kind) tokens.expect("JOIN");
  return kind;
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

std::optional<Join> parse_join(Tokens& tokens) {
  const Location from = tokens.peek().at;
  const bool cross = tokens.accept("CROSS");
  if (cross) tokens.expect("JOIN");
  const bool has_condition = !cross && !tokens.accept(",");
  const auto kind = has_condition ? parse_join_kind(tokens) : Join::Kind::inner;
  if (!kind) return std::nullopt;
  const Location at = from.to(tokens.previous().at);
  Join join{*kind, at, parse_source(tokens)};
  if (has_condition) parse_condition(tokens, join);
  return join;
}

Select parse_select(Tokens& tokens) {
  tokens.refuse({"VALUES"});
  tokens.expect("SELECT");
  tokens.accept("ALL");
  std::vector<SelectItem> items;
  for (bool more = true; more; more = tokens.accept(",")) {
    if (tokens.is("FROM")) tokens.fail("a column");
    Expression value = parse_expression(tokens);
    const bool star = value.kind == Expression::Kind::star;
    items.push_back({std::move(value), star ? std::nullopt : parse_alias(tokens)});
  }
  tokens.expect("FROM");
  Select select{std::move(items), parse_source(tokens)};
  while (std::optional<Join> join = parse_join(tokens)) select.joins.push_back(std::move(*join));
  if (tokens.accept("WHERE")) select.where = parse_expression(tokens);
  return select;
}

bool parse_union_all(Tokens& tokens) {
  tokens.refuse({"GROUP BY", "HAVING", "ORDER BY", "LIMIT", "EXCEPT", "INTERSECT"});
  if (!tokens.accept("UNION")) return false;
  if (!tokens.accept("ALL")) tokens.previous().at.fail("UNION is supported only as UNION ALL");
  return true;
}

std::vector<NamedQuery> parse_with(Tokens& tokens) {
  std::vector<NamedQuery> parts;
  for (bool more = tokens.accept("WITH"); more; more = tokens.accept(",")) {
    Name name = tokens.name("a name");
    tokens.expect("AS");
    parts.push_back({std::move(name), parse_subquery(tokens).query});
  }
  return parts;
}

}  // namespace

bool at_query(const Tokens& tokens, std::size_t ahead) {
  return tokens.is("SELECT", ahead) || tokens.is("WITH", ahead);
}

QueryPtr parse_query(Tokens& tokens) {
  const Tokens::Nesting nesting(tokens);
  auto query = std::make_shared<QuerySyntax>();
  query->with = parse_with(tokens);
  for (bool more = true; more; more = parse_union_all(tokens)) {
    const Location at = tokens.peek().at;
    if (tokens.is("(")) {
      query->parts.push_back({at, nullptr, parse_subquery(tokens).query});
    } else {
      query->parts.push_back({at, std::make_shared<Select>(parse_select(tokens)), nullptr});
    }
  }
  return query;
}

}  // namespace whilst::sql
