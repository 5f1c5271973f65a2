#include "adapters/sql/parser.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

using Kind = Expression::Kind;

Expression option(Name name, Expression value) {
  const Location at = value.at;
  return with_args({Kind::option, at, {std::move(name)}}, list_of(std::move(value)));
}

bool at_lambda(const Tokens& tokens) {
  if (!tokens.is("(")) {
    const Token::Kind next = tokens.peek(tokens.is("-", 2) ? 3 : 2).kind;
    const bool may_be_key =
        next == Token::Kind::string || next == Token::Kind::number || next == Token::Kind::constant;
    return tokens.is_name() && tokens.is("->", 1) && !may_be_key;
  }
  std::size_t ahead = 1;
  while (tokens.is_name(ahead) || tokens.is(",", ahead)) ++ahead;
  return tokens.is(")", ahead) && tokens.is("->", ahead + 1);
}

Expression parse_argument(Tokens& tokens) {
  if (tokens.is("=>", 1)) {
    Name name = tokens.any_name("an option");
    tokens.take();
    return option(std::move(name), parse_expression(tokens));
  }
  if (!at_lambda(tokens)) return parse_expression(tokens);
  const Location from = tokens.peek().at;
  std::vector<Name> parameters =
      tokens.is("(") ? tokens.names("a parameter") : std::vector{tokens.name("a parameter")};
  tokens.expect("->");
  Expressions body = list_of(parse_expression(tokens));
  return with_args({Kind::lambda, from.to(tokens.previous().at), std::move(parameters)},
                   std::move(body));
}

/// Takes the `)` of a call of `function`, which the script spelt as `callee`.
Expression end_call(Tokens& tokens, const Name& callee, std::string function, Expressions args) {
  tokens.expect(")");
  return with_args(
      {Kind::call, callee.at.to(tokens.previous().at), {{std::move(function), callee.at}}},
      std::move(args));
}

/// The rest of a call, once some arguments have been read.
Expression parse_arguments(Tokens& tokens, const Name& callee, Expressions args) {
  while (!tokens.is(")")) {
    if (!args.empty() && !tokens.accept(",")) tokens.fail("`,` or `)`");
    args.push_back(parse_argument(tokens));
  }
  return end_call(tokens, callee, callee.text, std::move(args));
}

Expression parse_distinct_call(Tokens& tokens, const Name& callee) {
  if (!same_name(callee.text, "count")) {
    tokens.previous().at.fail(
        "of the aggregates, only `count` takes DISTINCT; for another, SELECT DISTINCT in a "
        "subquery");
  }
  return end_call(tokens, callee, "count_distinct", list_of(parse_expression(tokens)));
}

/// EXTRACT(part FROM time)
Expression parse_extract(Tokens& tokens, const Name& callee) {
  const Token& part = tokens.take();
  tokens.expect("FROM");
  Expression time = parse_expression(tokens);
  if (same_name(part.text, "epoch"))
    return end_call(tokens, callee, "epoch", list_of(std::move(time)));
  return end_call(tokens, callee, "date_part",
                  list_of(literal(part.at, part.text), std::move(time)));
}

/// position(part IN text)
Expression parse_position(Tokens& tokens, const Name& callee) {
  const Tokens::Nesting nesting(tokens);
  Expression part = parse_concatenation(tokens);
  tokens.expect("IN");
  return end_call(tokens, callee, "strpos", list_of(parse_expression(tokens), std::move(part)));
}

/// substring(text FROM first [FOR count]), or the same with commas.
Expression parse_substring(Tokens& tokens, const Name& callee) {
  Expressions args = list_of(parse_expression(tokens));
  if (tokens.accept("FROM")) {
    args.push_back(parse_expression(tokens));
    if (tokens.accept("FOR")) args.push_back(parse_expression(tokens));
  }
  return parse_arguments(tokens, callee, std::move(args));
}

Expression parse_any_form(Tokens& tokens, const Name& callee) {
  if (tokens.is("DISTINCT") && tokens.accept("DISTINCT"))
    return parse_distinct_call(tokens, callee);
  if (same_name(callee.text, "count") && tokens.accept("*"))
    return end_call(tokens, callee, "count", {});
  if (same_name(callee.text, "extract") && tokens.is("FROM", 1))
    return parse_extract(tokens, callee);
  if (same_name(callee.text, "position")) return parse_position(tokens, callee);
  if (same_name(callee.text, "substring")) return parse_substring(tokens, callee);
  return parse_arguments(tokens, callee, {});
}

/// Takes `word (`, if that comes next. Without the parenthesis, the word would be an alias.
bool accept_clause(Tokens& tokens, std::string_view word) {
  return tokens.is("(", 1) && tokens.accept(word) && tokens.accept("(");
}

Expression parse_filter(Tokens& tokens, Expression call) {
  const Location from = call.at;
  tokens.expect("WHERE");
  Expressions args = list_of(std::move(call), parse_expression(tokens));
  tokens.expect(")");
  return with_args({Kind::filter, from.to(tokens.previous().at)}, std::move(args));
}

Expression parse_over(Tokens& tokens, const Name& callee, Expression call) {
  if (!same_name(callee.text, "lag") || call.kind != Kind::call) {
    callee.at.fail(
        "only `lag` takes OVER; to aggregate the latest events, GROUP BY LAST_N(n) or HOP(size, "
        "hop)");
  }
  Expressions args = list_of(std::move(call));
  for (const char* clause : {"PARTITION", "ORDER"}) {
    if (!tokens.accept(clause)) continue;
    const Name name{clause, tokens.previous().at};
    tokens.expect("BY");
    for (Expression& key : parse_items(tokens, parse_expression))
      args.push_back(option(name, std::move(key)));
  }
  tokens.accept("ASC");
  tokens.expect(")");
  return with_args({Kind::over, callee.at.to(tokens.previous().at)}, std::move(args));
}

}  // namespace

Expression parse_call(Tokens& tokens, const Name& callee) {
  return parse_arguments(tokens, callee, {});
}

Expression parse_function(Tokens& tokens, const Name& callee) {
  Expression call = parse_any_form(tokens, callee);
  if (accept_clause(tokens, "FILTER")) call = parse_filter(tokens, std::move(call));
  return accept_clause(tokens, "OVER") ? parse_over(tokens, callee, std::move(call)) : call;
}

}  // namespace whilst::sql
