#include "adapters/sql/parser.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

using SetOperator = QuerySyntax::Operator;

/// A list in parentheses, or one item without them.
template <class ParseItem>
auto parse_one_or_list(Tokens& tokens, ParseItem parse_item) {
  return tokens.is("(") ? parse_list(tokens, parse_item) : std::vector{parse_item(tokens)};
}

SelectItem parse_renaming(Tokens& tokens) {
  Expression value = parse_expression(tokens);
  tokens.expect("AS");
  return {std::move(value), tokens.any_name("a column")};
}

SelectItem parse_select_item(Tokens& tokens) {
  if (tokens.is("FROM")) tokens.fail("a column");
  SelectItem item{parse_expression(tokens), {}};
  if (item.value.kind != Expression::Kind::star) {
    item.alias = parse_alias(tokens, After::value);
    return item;
  }
  if (tokens.accept("EXCLUDE")) item.exclude = parse_one_or_list(tokens, parse_expression);
  if (tokens.accept("REPLACE")) item.replace = parse_one_or_list(tokens, parse_renaming);
  if (tokens.accept("RENAME")) item.rename = parse_one_or_list(tokens, parse_renaming);
  return item;
}

Expression parse_group_key(Tokens& tokens) {
  const Location from = tokens.peek().at;
  if (tokens.accept("ALL")) return {Expression::Kind::star, from};
  if (tokens.is(")", 1) && tokens.accept("("))
    return {Expression::Kind::row, from.to(tokens.take().at)};
  if (!tokens.is("SETS", 1) || !tokens.accept("GROUPING")) return parse_expression(tokens);
  const Tokens::Nesting nesting(tokens);
  tokens.take();
  Expressions sets = parse_list(tokens, parse_group_key);
  return with_args(
      {Expression::Kind::call, from.to(tokens.previous().at), {{std::string(kGroupingSets), from}}},
      std::move(sets));
}

NamedWindow parse_named_window(Tokens& tokens) {
  Name name = tokens.name("the window's name");
  tokens.expect("AS");
  return {std::move(name), parse_window(tokens)};
}

void parse_select_list(Tokens& tokens, Select& select) {
  tokens.expect("SELECT");
  select.distinct = !tokens.accept("ALL") && tokens.accept("DISTINCT");
  if (select.distinct && tokens.accept("ON")) {
    select.distinct = false;
    select.distinct_on = parse_list(tokens, parse_expression);
  }
  if (tokens.is("TOP") && tokens.peek(1).kind == Token::Kind::number)
    tokens.peek().at.fail("TOP is not supported; end the query with ORDER BY … LIMIT");
  select.items = parse_items(tokens, parse_select_item);
}

/// FROM may come first, and then `SELECT *` may be left out.
Select parse_select(Tokens& tokens) {
  Select select{.items = {{{Expression::Kind::star, tokens.peek().at}, {}}}};
  if (tokens.is("FROM") && tokens.accept("FROM")) select.from = parse_from(tokens);
  if (!select.from || tokens.is("SELECT")) parse_select_list(tokens, select);
  if (!select.from && tokens.accept("FROM")) select.from = parse_from(tokens);
  if (tokens.accept("WHERE")) select.where = parse_expression(tokens);
  if (tokens.accept("GROUP")) {
    tokens.expect("BY");
    select.group_by = parse_items(tokens, parse_group_key);
  }
  if (tokens.accept("HAVING")) select.having = parse_expression(tokens);
  if (tokens.accept("WINDOW")) select.windows = parse_items(tokens, parse_named_window);
  if (tokens.accept("QUALIFY")) select.qualify = parse_expression(tokens);
  if (select.windows.empty() && tokens.accept("WINDOW"))
    select.windows = parse_items(tokens, parse_named_window);
  if (!select.from && tokens.is_name() && !tokens.is("OFFSET") && !tokens.is("FETCH"))
    tokens.fail("FROM");
  return select;
}

Expressions parse_row(Tokens& tokens) { return parse_list(tokens, parse_expression); }

Describe parse_describe(Tokens& tokens) {
  tokens.has_describe = true;
  if (!at_query(tokens)) return {parse_stream(tokens)};
  return {
      {.kind = Expression::Kind::subquery, .at = tokens.peek().at, .query = parse_query(tokens)}};
}

bool at_describe(const Tokens& tokens, std::size_t ahead) {
  return tokens.is("DESCRIBE", ahead) &&
         (tokens.is_name(ahead + 1) || tokens.is("SELECT", ahead + 1) ||
          tokens.is("WITH", ahead + 1) || tokens.peek(ahead + 1).kind == Token::Kind::string ||
          (tokens.is("(", ahead + 1) && tokens.is("SELECT", ahead + 2)));
}

QuerySyntax::Part parse_part(Tokens& tokens) {
  const Location at = tokens.peek().at;
  if (tokens.is("(")) return {at, parse_subquery(tokens).query};
  if (tokens.accept("VALUES")) return {at, Values{parse_items(tokens, parse_row)}};
  if (at_describe(tokens, 0) && tokens.accept("DESCRIBE")) return {at, parse_describe(tokens)};
  if (at_user_query(tokens)) return {at, parse_user_query(tokens)};
  return {at, parse_select(tokens)};
}

/// After the operator's word.
QuerySyntax::Part parse_operand(Tokens& tokens, SetOperator joined_by,
                                QuerySyntax::Part (*parse_next)(Tokens&)) {
  const bool distinct = tokens.accept("DISTINCT") || !tokens.accept("ALL");
  QuerySyntax::Part part = parse_next(tokens);
  part.joined_by = joined_by;
  part.distinct = distinct;
  return part;
}

/// INTERSECT binds more tightly than the other two.
QuerySyntax::Part parse_intersection(Tokens& tokens) {
  QuerySyntax::Part first = parse_part(tokens);
  if (!tokens.is("INTERSECT")) return first;
  auto all = std::make_shared<QuerySyntax>();
  all->parts.push_back(std::move(first));
  while (tokens.accept("INTERSECT"))
    all->parts.push_back(parse_operand(tokens, SetOperator::intersect, parse_part));
  return {all->parts[0].at, QueryPtr(all)};
}

bool accept_rows(Tokens& tokens) { return tokens.accept("ROWS") || tokens.accept("ROW"); }

/// FETCH FIRST [n] ROWS ONLY, after its first word.
Expression parse_fetch(Tokens& tokens) {
  if (!tokens.accept("NEXT")) tokens.expect("FIRST");
  const bool has_count = !tokens.is("ROW") && !tokens.is("ROWS");
  Expression count = has_count ? parse_expression(tokens) : literal(tokens.previous().at, 1);
  if (!accept_rows(tokens)) tokens.fail("ROWS");
  tokens.expect("ONLY");
  return count;
}

void parse_order(Tokens& tokens, QuerySyntax& query) {
  const Location at = tokens.peek().at;
  const auto parse_offset = [&] {
    if (query.offset || !tokens.accept("OFFSET")) return;
    query.offset = parse_expression(tokens);
    accept_rows(tokens);
  };
  query.order_by = parse_order_by(tokens);
  parse_offset();
  if (tokens.accept("FETCH")) {
    query.limit = parse_fetch(tokens);
  } else if (tokens.accept("LIMIT") && !tokens.accept("ALL")) {
    query.limit = parse_expression(tokens);
  }
  parse_offset();
  if (!query.order_by.empty() || query.limit || query.offset) query.ordered_at = at;
}

std::vector<NamedQuery> parse_with(Tokens& tokens) {
  std::vector<NamedQuery> parts;
  for (bool more = tokens.accept("WITH"); more; more = tokens.accept(",")) {
    if (tokens.is_name(1)) tokens.refuse({"RECURSIVE"});
    NamedQuery& part = parts.emplace_back(NamedQuery{tokens.name("a name"), {}});
    if (tokens.is("(")) part.column_names = tokens.names("a column");
    tokens.expect("AS");
    // Each is computed once in any case.
    if (tokens.accept("NOT") || tokens.is("MATERIALIZED")) tokens.expect("MATERIALIZED");
    part.query = parse_subquery(tokens).query;
  }
  return parts;
}

}  // namespace

bool at_query(const Tokens& tokens, std::size_t ahead) {
  return tokens.is("SELECT", ahead) || tokens.is("WITH", ahead) || tokens.is("FROM", ahead) ||
         at_user_query(tokens, ahead) || at_describe(tokens, ahead) ||
         (tokens.is("VALUES", ahead) && tokens.is("(", ahead + 1));
}

bool at_subquery(const Tokens& tokens, std::size_t ahead) {
  if (!tokens.is("(", ahead)) return false;
  for (++ahead; tokens.is("(", ahead); ++ahead) {
    const auto follows = [&, next = tokens.after_parentheses(ahead)](const char* word) {
      return tokens.is(word, next);
    };
    if (std::ranges::none_of(std::array{")", "UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT"},
                             follows))
      return false;
  }
  return at_query(tokens, ahead);
}

QueryPtr parse_query(Tokens& tokens) {
  const Tokens::Nesting nesting(tokens);
  auto query = std::make_shared<QuerySyntax>();
  query->with = parse_with(tokens);
  query->parts.push_back(parse_intersection(tokens));
  while (tokens.accept("UNION") || tokens.accept("EXCEPT")) {
    const bool unites = same_name(tokens.previous().text, "UNION");
    query->parts.push_back(parse_operand(tokens, unites ? SetOperator::unite : SetOperator::except,
                                         parse_intersection));
  }
  parse_order(tokens, *query);
  return query;
}

}  // namespace whilst::sql
