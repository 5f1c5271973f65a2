#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "adapters/sql/parser.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

// One function for each level of precedence, which is PostgreSQL's.

namespace whilst::sql {
namespace {

using Kind = Expression::Kind;
Expression parse_case(Tokens& tokens) {
  const Location from = tokens.take().at;
  const auto subject = tokens.is("WHEN") ? std::nullopt : std::optional(parse_expression(tokens));
  Expressions args;
  tokens.expect("WHEN");
  for (bool more = true; more; more = tokens.accept("WHEN")) {
    Expression test = parse_expression(tokens);
    if (const Location at = test.at; subject) {
      test = operation(tokens, at, {"=", at}, list_of(*subject, std::move(test)));
    }
    args.push_back(std::move(test));
    tokens.expect("THEN");
    args.push_back(parse_expression(tokens));
  }
  if (tokens.accept("ELSE")) args.push_back(parse_expression(tokens));
  tokens.expect("END");
  return operation(tokens, from, {"CASE", from}, std::move(args));
}

Expression parse_cast(Tokens& tokens) {
  const Kind kind = tokens.is("CAST") ? Kind::cast : Kind::try_cast;
  const Location from = tokens.take().at;
  tokens.expect("(");
  Expression value = parse_expression(tokens);
  tokens.expect("AS");
  const Type type = parse_type(tokens);
  tokens.expect(")");
  return with_args({.kind = kind, .at = from.to(tokens.previous().at), .type = type},
                   list_of(std::move(value)));
}

Expression parse_name_or_call(Tokens& tokens) {
  const bool is_function = (tokens.is("LEFT") || tokens.is("RIGHT")) && tokens.is("(", 1);
  if (!tokens.is_name() && !tokens.is(".", 1) && !is_function) {
    if (tokens.peek().kind != Token::Kind::word) tokens.fail("an expression");
    tokens.name("an expression");
  }
  const bool has_scope = (tokens.is("FINAL") || tokens.is("RUNNING")) && tokens.is("(", 2) &&
                         tokens.peek(1).kind == Token::Kind::word && tokens.is_name(1) &&
                         !tokens.is("OVER", 1) && !tokens.is("QUALIFY", 1);
  const Name first = tokens.any_name("an expression");
  if (has_scope) {
    const Name callee = tokens.name("a function");
    tokens.take();
    Expression call = parse_function(tokens, callee);
    if (same_name(first.text, "RUNNING")) return call;
    return operation(tokens, first.at, {"FINAL", first.at}, list_of(std::move(call)));
  }
  if (tokens.accept("(")) return parse_function(tokens, first);
  if (!tokens.accept(".")) return {Kind::name, first.at, {first}};
  if (tokens.accept("*")) return {Kind::star, first.at.to(tokens.previous().at), {first}};
  const Name column = tokens.any_name("a column");
  return {Kind::name, first.at.to(column.at), {first, column}};
}

Expression parse_primary(Tokens& tokens) {
  if (std::optional<Expression> value = parse_literal(tokens)) return std::move(*value);
  const Location from = tokens.peek().at;
  if (tokens.peek().kind == Token::Kind::constant)
    return {Kind::constant, from, {{tokens.take().text, from}}};
  if (tokens.is("CASE")) return parse_case(tokens);
  if ((tokens.is("CAST") || tokens.is("TRY_CAST")) && tokens.is("(", 1)) return parse_cast(tokens);
  if (tokens.is("*")) return {Kind::star, tokens.take().at};
  if (tokens.is("EXISTS")) {
    tokens.take();
    return {.kind = Kind::exists, .at = from, .query = parse_subquery(tokens).query};
  }
  if (!tokens.is("(")) return parse_name_or_call(tokens);
  if (at_subquery(tokens)) return parse_subquery(tokens);
  tokens.take();
  Expressions items = parse_items(tokens, parse_expression);
  tokens.expect(")");
  Expression inner =
      items.size() == 1 ? std::move(items[0]) : with_args({Kind::row, from}, std::move(items));
  inner.at = from.to(tokens.previous().at);
  return inner;
}

/// A cast, or a step into JSON.
Expression parse_suffix(Tokens& tokens, const Location& from, Expression value) {
  const Token& symbol = tokens.take();
  if (symbol.text == "::") {
    const Type type = parse_type(tokens);
    return with_args({.kind = Kind::cast, .at = from.to(tokens.previous().at), .type = type},
                     list_of(std::move(value)));
  }
  Expressions args = list_of(std::move(value));
  if (symbol.text == ".") {
    const Name key = tokens.any_name("a field");
    args.push_back(literal(key.at, key.text));
  } else if (tokens.peek(1).kind == Token::Kind::number && tokens.accept("-")) {
    args.push_back(number_literal('-' + tokens.peek().text, tokens.peek().at));
    tokens.take();
  } else {
    args.push_back(parse_primary(tokens));
  }
  return operation(tokens, from, {symbol.text, symbol.at}, std::move(args));
}

Expression parse_unary(Tokens& tokens) {
  const Location from = tokens.peek().at;
  if (tokens.accept("-")) {
    // One literal, since the least INT has no positive twin.
    if (tokens.peek().kind == Token::Kind::number && !tokens.is("::", 1)) {
      const Token& digits = tokens.take();
      return number_literal('-' + digits.text, from.to(digits.at));
    }
    const Tokens::Nesting nesting(tokens);
    Expression operand = parse_unary(tokens);
    return operation(tokens, from, {"-", from}, list_of(std::move(operand)));
  }
  if (tokens.is("~") || (tokens.is("+") && (tokens.is("+", 1) || tokens.is("-", 1)))) {
    const Tokens::Nesting nesting(tokens);
    const bool inverts = tokens.take().text == "~";
    Expression operand = parse_unary(tokens);
    return inverts ? operation(tokens, from, {"bit_not", from}, list_of(std::move(operand)))
                   : operand;
  }
  tokens.accept("+");
  Expression value = parse_primary(tokens);
  while (tokens.is("::") || tokens.is(".") || tokens.is("->") || tokens.is("->>"))
    value = parse_suffix(tokens, from, std::move(value));
  return value;
}

Expression parse_time_zone(Tokens& tokens) {
  Expression time = parse_unary(tokens);
  if (!tokens.is("AT") || !tokens.is("TIME", 1)) return time;
  const Location from = time.at;
  const Location at = tokens.take().at;
  tokens.take();
  tokens.expect("ZONE");
  Expressions args = list_of(parse_unary(tokens), std::move(time));
  return operation(tokens, from, {"timezone", at}, std::move(args));
}

/// Operators that group from the left.
Expression parse_chain(Tokens& tokens, std::initializer_list<std::string_view> symbols,
                       Expression (*parse_operand)(Tokens&)) {
  const Location from = tokens.peek().at;
  Expression left = parse_operand(tokens);
  while (std::ranges::any_of(symbols, [&](std::string_view symbol) { return tokens.is(symbol); })) {
    const Token& symbol = tokens.take();
    Expression right = parse_operand(tokens);
    left = operation(tokens, from, {symbol.text, symbol.at},
                     list_of(std::move(left), std::move(right)));
  }
  return left;
}

Expression parse_power(Tokens& tokens) { return parse_chain(tokens, {"^"}, parse_time_zone); }

Expression parse_product(Tokens& tokens) {
  return parse_chain(tokens, {"*", "/", "//", "%"}, parse_power);
}

Expression parse_sum(Tokens& tokens) { return parse_chain(tokens, {"+", "-"}, parse_product); }

Expression negated_if(bool negate, Expression test) {
  if (!negate) return test;
  const Location at = test.at;
  return with_args({Kind::operation, at, {{"NOT", at}}}, list_of(std::move(test)));
}

Expression parse_any(Tokens& tokens, Name comparison, Expression value) {
  const Location from = value.at;
  const Expression rows = parse_subquery(tokens);
  return with_args({.kind = Kind::any,
                    .at = from.to(rows.at),
                    .names = {std::move(comparison)},
                    .query = rows.query},
                   list_of(std::move(value)));
}

Expression parse_in_list(Tokens& tokens, const Location& at, Expression value) {
  if (at_subquery(tokens)) return parse_any(tokens, {"=", at}, std::move(value));
  const Location from = value.at;
  tokens.expect("(");
  Expressions args = list_of(std::move(value), parse_expression(tokens));
  while (tokens.accept(",")) args.push_back(parse_expression(tokens));
  tokens.expect(")");
  return operation(tokens, from, {"IN", at}, std::move(args));
}

Expression parse_between(Tokens& tokens, const Location& at, const Expression& value) {
  Expression low = parse_concatenation(tokens);
  tokens.expect("AND");
  Expression high = parse_concatenation(tokens);
  return operation(
      tokens, value.at, {"AND", at},
      list_of(operation(tokens, value.at, {">=", at}, list_of(value, std::move(low))),
              operation(tokens, value.at, {"<=", at}, list_of(value, std::move(high)))));
}

/// With a backslash as its escape character, if ESCAPE names another.
Expression parse_pattern(Tokens& tokens) {
  Expression pattern = parse_concatenation(tokens);
  if (!tokens.is("ESCAPE") || tokens.is("FROM", 1) || tokens.is(",", 1)) return pattern;
  const Location from = pattern.at;
  const Name name{"like_escape", tokens.take().at};
  Expressions args = list_of(std::move(pattern), parse_concatenation(tokens));
  return operation(tokens, from, name, std::move(args));
}

Expression parse_membership(Tokens& tokens) {
  Expression value = parse_concatenation(tokens);
  const bool negate = tokens.accept("NOT");
  const Location from = value.at;
  const Location at = tokens.peek().at;
  if (tokens.accept("IN")) return negated_if(negate, parse_in_list(tokens, at, std::move(value)));
  if (tokens.accept("BETWEEN")) return negated_if(negate, parse_between(tokens, at, value));
  for (const char* word : {"LIKE", "ILIKE", "SIMILAR TO"}) {
    const bool is_similar = word[0] == 'S';
    if (is_similar ? !tokens.is("TO", 1) || !tokens.accept("SIMILAR") : !tokens.accept(word))
      continue;
    if (is_similar) tokens.take();
    Expressions args = list_of(std::move(value), parse_pattern(tokens));
    return negated_if(negate, operation(tokens, from, {word, at}, std::move(args)));
  }
  if (negate) tokens.fail("IN, BETWEEN or LIKE after NOT");
  return value;
}

Expression parse_comparison(Tokens& tokens) {
  Expression left = parse_membership(tokens);
  if (tokens.is("==")) tokens.peek().at.fail("equality is written `=`");
  constexpr auto kOpposites = std::to_array<std::pair<std::string_view, const char*>>(
      {{"=", "<>"}, {"<>", "="}, {"!=", "="}, {"<", ">="}, {"<=", ">"}, {">", "<="}, {">=", "<"}});
  for (const auto& [symbol, opposite] : kOpposites) {
    if (!tokens.is(symbol)) continue;
    const Name name{std::string(symbol == "!=" ? "<>" : symbol), tokens.take().at};
    if (tokens.is("ALL") && tokens.accept("ALL"))
      return negated_if(true, parse_any(tokens, {opposite, name.at}, std::move(left)));
    if (at_subquery(tokens, 1) && (tokens.accept("ANY") || tokens.accept("SOME")))
      return parse_any(tokens, name, std::move(left));
    const Location from = left.at;
    Expressions args = list_of(std::move(left), parse_membership(tokens));
    return operation(tokens, from, name, std::move(args));
  }
  return left;
}

Expression parse_is(Tokens& tokens) {
  Expression value = parse_comparison(tokens);
  const Location from = value.at;
  while (tokens.accept("IS")) {
    Name name{"IS DISTINCT FROM", tokens.previous().at};
    bool negate = tokens.accept("NOT");
    Expressions args = list_of(std::move(value));
    if (tokens.accept("NULL") || tokens.accept("UNKNOWN")) {
      name.text = "IS NULL";
    } else if (tokens.is("TRUE") || tokens.is("FALSE")) {
      args.push_back(parse_primary(tokens));
      negate = !negate;
    } else {
      if (!tokens.accept("DISTINCT")) tokens.fail("NULL, TRUE, FALSE or DISTINCT FROM");
      tokens.expect("FROM");
      args.push_back(parse_comparison(tokens));
    }
    value = negated_if(negate, operation(tokens, from, name, std::move(args)));
  }
  return value;
}

Expression parse_not(Tokens& tokens) {
  if (!tokens.is("NOT")) return parse_is(tokens);
  const Tokens::Nesting nesting(tokens);
  const Location from = tokens.take().at;
  Expressions args = list_of(parse_not(tokens));
  return operation(tokens, from, {"NOT", from}, std::move(args));
}

/// However long the chain, it is one operation.
Expression parse_connective(Tokens& tokens, const char* word, Expression (*parse_term)(Tokens&)) {
  Expressions terms = list_of(parse_term(tokens));
  const Location from = terms[0].at;
  const Location at = tokens.peek().at;
  while (tokens.accept(word)) terms.push_back(parse_term(tokens));
  return terms.size() == 1 ? std::move(terms[0])
                           : operation(tokens, from, {word, at}, std::move(terms));
}

Expression parse_and(Tokens& tokens) { return parse_connective(tokens, "AND", parse_not); }

}  // namespace

Expression parse_expression(Tokens& tokens) {
  const Tokens::Nesting nesting(tokens);
  return parse_connective(tokens, "OR", parse_and);
}

Expression parse_concatenation(Tokens& tokens) {
  return parse_chain(tokens, {"||", "~", "~*", "!~", "!~*", "^@", "&", "|", "<<", ">>"}, parse_sum);
}

Expression with_args(Expression expression, Expressions args) {
  for (const Expression& arg : args) expression.depth = std::max(expression.depth, arg.depth + 1);
  if (expression.depth > kMaxExprDepth) {
    expression.at.fail(fmt::format("an expression is nested more than {} deep", kMaxExprDepth));
  }
  expression.args = std::move(args);
  return expression;
}

Expression operation(const Tokens& tokens, const Location& from, Name name, Expressions args) {
  return with_args({Kind::operation, from.to(tokens.previous().at), {std::move(name)}},
                   std::move(args));
}

Expression parse_subquery(Tokens& tokens) {
  const Location from = tokens.peek().at;
  tokens.expect("(");
  QueryPtr query = parse_query(tokens);
  tokens.expect(")");
  return {.kind = Kind::subquery, .at = from.to(tokens.previous().at), .query = std::move(query)};
}

}  // namespace whilst::sql
