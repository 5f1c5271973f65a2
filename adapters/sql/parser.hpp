#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adapters/sql/foreign_syntax.hpp"
#include "adapters/sql/tokens.hpp"

namespace whilst::sql {

// The parts of the grammar that call each other.

using Expressions = std::vector<Expression>;

template <class... Items>
Expressions list_of(Items... items) {
  Expressions list;
  (list.push_back(std::move(items)), ...);
  return list;
}

/// One item, and then one more after each comma.
template <class ParseItem>
auto parse_items(Tokens& tokens, ParseItem parse_item) {
  std::vector<decltype(parse_item(tokens))> items;
  for (bool more = true; more; more = tokens.accept(",")) items.push_back(parse_item(tokens));
  return items;
}

/// The same in parentheses.
template <class ParseItem>
auto parse_list(Tokens& tokens, ParseItem parse_item) {
  tokens.expect("(");
  auto items = parse_items(tokens, parse_item);
  if (!tokens.accept(")")) tokens.fail("`,` or `)`");
  return items;
}

// parse_expression.cpp
Expression parse_expression(Tokens& tokens);
/// An operand of a comparison, IN or LIKE.
Expression parse_concatenation(Tokens& tokens);
/// `(query)`
Expression parse_subquery(Tokens& tokens);
/// Throws if that nests too deep.
Expression with_args(Expression expression, Expressions args);
/// An operation whose text runs from `from` to the last token taken.
Expression operation(const Tokens& tokens, const Location& from, Name name, Expressions args);

// parse_window.cpp
SortItem parse_sort_item(Tokens& tokens);
/// None unless ORDER BY comes next.
std::vector<SortItem> parse_order_by(Tokens& tokens);
/// `(…)`, or a name.
WindowSyntax parse_window(Tokens& tokens);

// parse_literal.cpp
std::optional<Expression> parse_literal(Tokens& tokens);
Expression literal(Location at, Value value);
Expression number_literal(const std::string& text, const Location& at);

// parse_call.cpp
/// A call's arguments, after its `(`. They may be lambdas, queries and options too. `x -> 1` is
/// left as an element of JSON, and becomes a lambda only if it is called.
Expression parse_call(Tokens& tokens, const Name& callee);
/// The same for a call that gives a value, which has more forms.
Expression parse_function(Tokens& tokens, const Name& callee);

// parse_type.cpp
Type parse_type(Tokens& tokens);
/// `name type [PATH 'path']`
ColumnDefinition parse_column(Tokens& tokens);

// parse_user_query.cpp
bool at_user_query(const Tokens& tokens, std::size_t ahead = 0);
UserQuery parse_user_query(Tokens& tokens);

// parse_from.cpp
std::optional<Name> parse_alias(Tokens& tokens, After place);
/// A name, a file, a call or a subquery.
Expression parse_stream(Tokens& tokens);
Source parse_source(Tokens& tokens);
FromSyntax parse_from(Tokens& tokens);

// parse_match.cpp
bool at_match(const Tokens& tokens);
MatchSyntax parse_match(Tokens& tokens, Source input);

// parse_query.cpp
QueryPtr parse_query(Tokens& tokens);
bool at_query(const Tokens& tokens, std::size_t ahead = 0);
/// Whether a query in parentheses begins there, as opposed to a value or a join that begins with
/// one.
bool at_subquery(const Tokens& tokens, std::size_t ahead = 0);

}  // namespace whilst::sql
