#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "adapters/sql/parser.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

// One function for each level of precedence, which is PostgreSQL's.

namespace whilst::sql {
namespace {

using Kind = Expression::Kind;
using Expressions = std::vector<Expression>;

template <class... Items>
Expressions list_of(Items... items) {
  Expressions list;
  (list.push_back(std::move(items)), ...);
  return list;
}

Expression with_args(Expression expression, Expressions args) {
  for (const Expression& arg : args) expression.depth = std::max(expression.depth, arg.depth + 1);
  if (expression.depth > kMaxExprDepth) {
    expression.at.fail(fmt::format("an expression is nested more than {} deep", kMaxExprDepth));
  }
  expression.args = std::move(args);
  return expression;
}

/// An operation whose text runs from `from` to the last token taken.
Expression operation(const Tokens& tokens, const Location& from, Name name, Expressions args) {
  return with_args({Kind::operation, from.to(tokens.previous().at), {std::move(name)}},
                   std::move(args));
}

Expression literal(Location at, Value value) {
  return {.kind = Kind::literal, .at = std::move(at), .value = std::move(value)};
}

Expression number_literal(const std::string& text, const Location& at) {
  const bool whole = text.find_first_of(".eE") == std::string::npos;
  const Value value = parse_value(text, whole ? Type::integer : Type::real);
  if (value.is_null()) {
    at.fail(whole ? "this is too large for an INT; write it with a decimal point for a DOUBLE"
                  : "this is too large for a DOUBLE");
  }
  return literal(at, value);
}

Expression duration_literal(const Token& token) {
  const std::optional<std::int64_t> nanoseconds = parse_duration(token.text);
  if (!nanoseconds) {
    token.at.fail(quote(token.text) +
                  " is not a duration of up to 292 years; the units are d, h, m, s, ms, us and ns");
  }
  return literal(token.at, Duration(*nanoseconds));
}

std::optional<std::string_view> short_unit(std::string_view word) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kUnits = {
      {{"day", "d"},
       {"hour", "h"},
       {"minute", "m"},
       {"second", "s"},
       {"millisecond", "ms"},
       {"microsecond", "us"},
       {"nanosecond", "ns"}}};
  if (word.ends_with('s') || word.ends_with('S')) word.remove_suffix(1);
  for (const auto& [name, unit] : kUnits) {
    if (same_name(word, name)) return unit;
  }
  return std::nullopt;
}

/// INTERVAL '5' MINUTE, or INTERVAL '1 hour 30 minutes'.
Expression parse_interval(Tokens& tokens) {
  const Location from = tokens.take().at;
  std::string words = tokens.take().text;
  if (tokens.peek().kind == Token::Kind::word && short_unit(tokens.peek().text)) {
    words += ' ' + tokens.take().text;
  }
  std::string text;
  for (std::string_view rest = trim(words); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    text += short_unit(word).value_or(word);
    rest = trim(rest.substr(word.size()));
  }
  const Location at = from.to(tokens.previous().at);
  const std::optional<std::int64_t> nanoseconds = parse_duration(text);
  if (!nanoseconds)
    at.fail("an interval is a number and a unit from DAY down, as in INTERVAL '5' MINUTE");
  return literal(at, Duration(*nanoseconds));
}

Expression parse_timestamp_literal(Tokens& tokens) {
  const Location from = tokens.take().at;
  const Token& text = tokens.take();
  const Value value = parse_value(text.text, Type::timestamp);
  if (value.is_null()) {
    text.at.fail("this is not a time from 1678 to 2261, written like '2026-01-31 12:00:00'");
  }
  return literal(from.to(text.at), value);
}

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
  if (!tokens.is_name() && !tokens.is(".", 1)) {
    tokens.refuse({"DISTINCT"});
    if (tokens.peek().kind != Token::Kind::word) tokens.fail("an expression");
    tokens.name("an expression");
  }
  const Name first = tokens.any_name("an expression");
  if (tokens.accept("(")) return parse_call(tokens, first);
  if (!tokens.accept(".")) return {Kind::name, first.at, {first}};
  if (tokens.accept("*")) return {Kind::star, first.at.to(tokens.previous().at), {first}};
  const Name column = tokens.any_name("a column");
  return {Kind::name, first.at.to(column.at), {first, column}};
}

std::optional<Expression> parse_literal(Tokens& tokens) {
  const Token& token = tokens.peek();
  if (token.kind == Token::Kind::number) return number_literal(token.text, tokens.take().at);
  if (token.kind == Token::Kind::duration) return duration_literal(tokens.take());
  if (token.kind == Token::Kind::string) return literal(tokens.take().at, token.text);
  if (tokens.is("NULL")) return literal(tokens.take().at, null);
  if (tokens.is("TRUE") || tokens.is("FALSE")) {
    return literal(tokens.take().at, same_name(token.text, "TRUE"));
  }
  if (tokens.peek(1).kind != Token::Kind::string) return std::nullopt;
  if (tokens.is("TIMESTAMP") || tokens.is("DATE")) return parse_timestamp_literal(tokens);
  return tokens.is("INTERVAL") ? std::optional(parse_interval(tokens)) : std::nullopt;
}

Expression parse_primary(Tokens& tokens) {
  if (std::optional<Expression> value = parse_literal(tokens)) return std::move(*value);
  const Location from = tokens.peek().at;
  if (tokens.is("CASE")) return parse_case(tokens);
  if ((tokens.is("CAST") || tokens.is("TRY_CAST")) && tokens.is("(", 1)) return parse_cast(tokens);
  if (tokens.is("*")) return {Kind::star, tokens.take().at};
  if (tokens.is("EXISTS")) {
    tokens.take();
    return {.kind = Kind::exists, .at = from, .query = parse_subquery(tokens).query};
  }
  if (!tokens.is("(")) return parse_name_or_call(tokens);
  if (at_query(tokens, 1)) return parse_subquery(tokens);
  tokens.take();
  Expression inner = parse_expression(tokens);
  tokens.expect(")");
  inner.at = from.to(tokens.previous().at);
  return inner;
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
  tokens.accept("+");
  Expression value = parse_primary(tokens);
  while (tokens.accept("::")) {
    const Type type = parse_type(tokens);
    value = with_args({.kind = Kind::cast, .at = from.to(tokens.previous().at), .type = type},
                      list_of(std::move(value)));
  }
  return value;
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

Expression parse_product(Tokens& tokens) {
  return parse_chain(tokens, {"*", "/", "//", "%"}, parse_unary);
}

Expression parse_sum(Tokens& tokens) { return parse_chain(tokens, {"+", "-"}, parse_product); }

Expression parse_concatenation(Tokens& tokens) { return parse_chain(tokens, {"||"}, parse_sum); }

Expression negated_if(bool negate, Expression test) {
  if (!negate) return test;
  const Location at = test.at;
  return with_args({Kind::operation, at, {{"NOT", at}}}, list_of(std::move(test)));
}

Expression parse_in_list(Tokens& tokens, const Location& at, Expression value) {
  const Location from = value.at;
  tokens.expect("(");
  if (at_query(tokens)) {
    tokens.peek().at.fail("IN takes a list of values; for a query, use a JOIN or NOT EXISTS");
  }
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

Expression parse_membership(Tokens& tokens) {
  Expression value = parse_concatenation(tokens);
  const bool negate = tokens.accept("NOT");
  const Location from = value.at;
  const Location at = tokens.peek().at;
  if (tokens.accept("IN")) return negated_if(negate, parse_in_list(tokens, at, std::move(value)));
  if (tokens.accept("BETWEEN")) return negated_if(negate, parse_between(tokens, at, value));
  if (tokens.accept("LIKE")) {
    Expressions args = list_of(std::move(value), parse_concatenation(tokens));
    return negated_if(negate, operation(tokens, from, {"LIKE", at}, std::move(args)));
  }
  if (negate) tokens.fail("IN, BETWEEN or LIKE after NOT");
  return value;
}

Expression parse_comparison(Tokens& tokens) {
  Expression left = parse_membership(tokens);
  if (tokens.is("==")) tokens.peek().at.fail("equality is written `=`");
  for (const std::string_view symbol : {"=", "<>", "!=", "<", "<=", ">", ">="}) {
    if (!tokens.is(symbol)) continue;
    const Name name{std::string(symbol == "!=" ? "<>" : symbol), tokens.take().at};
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
    if (tokens.accept("NULL")) {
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

bool at_lambda(const Tokens& tokens) {
  if (!tokens.is("(")) return tokens.is_name() && tokens.is("->", 1);
  std::size_t ahead = 1;
  while (tokens.is_name(ahead) || tokens.is(",", ahead)) ++ahead;
  return tokens.is(")", ahead) && tokens.is("->", ahead + 1);
}

Expression parse_argument(Tokens& tokens) {
  if (!at_lambda(tokens)) return parse_expression(tokens);
  const Location from = tokens.peek().at;
  std::vector<Name> parameters =
      tokens.is("(") ? tokens.names("a parameter") : std::vector{tokens.name("a parameter")};
  tokens.expect("->");
  Expressions body = list_of(parse_expression(tokens));
  return with_args({Kind::lambda, from.to(tokens.previous().at), std::move(parameters)},
                   std::move(body));
}

}  // namespace

Expression parse_expression(Tokens& tokens) {
  const Tokens::Nesting nesting(tokens);
  return parse_connective(tokens, "OR", parse_and);
}

Expression parse_call(Tokens& tokens, const Name& callee) {
  Expressions args;
  while (!tokens.accept(")")) {
    if (!args.empty() && !tokens.accept(",")) tokens.fail("`,` or `)`");
    args.push_back(parse_argument(tokens));
  }
  return with_args({Kind::call, callee.at.to(tokens.previous().at), {callee}}, std::move(args));
}

Expression parse_subquery(Tokens& tokens) {
  const Location from = tokens.peek().at;
  tokens.expect("(");
  QueryPtr query = parse_query(tokens);
  tokens.expect(")");
  return {.kind = Kind::subquery, .at = from.to(tokens.previous().at), .query = std::move(query)};
}

}  // namespace whilst::sql
