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

Expression call_of(const Tokens& tokens, const Name& callee, std::string function,
                   Expressions args) {
  return with_args(
      {Kind::call, callee.at.to(tokens.previous().at), {{std::move(function), callee.at}}},
      std::move(args));
}

/// Takes the `)` of a call of `function`, which the script spelt as `callee`.
Expression end_call(Tokens& tokens, const Name& callee, std::string function, Expressions args) {
  tokens.expect(")");
  return call_of(tokens, callee, std::move(function), std::move(args));
}

/// Takes IGNORE NULLS or RESPECT NULLS, if either comes next.
void parse_null_treatment(Tokens& tokens, CallClauses& clauses) {
  if (!tokens.is("NULLS", 1) || (!tokens.is("IGNORE") && !tokens.is("RESPECT"))) return;
  clauses.ignores_nulls = same_name(tokens.take().text, "IGNORE");
  tokens.take();
}

/// The rest of a call, once some arguments have been read. Only a function has `clauses`.
Expression parse_arguments(Tokens& tokens, const Name& callee, Expressions args,
                           CallClauses* clauses = nullptr) {
  for (bool more = args.empty() ? !tokens.is(")") : tokens.accept(","); more;
       more = tokens.accept(",")) {
    args.push_back(parse_argument(tokens));
    if (clauses != nullptr) parse_null_treatment(tokens, *clauses);
  }
  if (clauses != nullptr && tokens.is("ORDER")) clauses->order_by = parse_order_by(tokens);
  if (!tokens.is(")")) tokens.fail("`,` or `)`");
  return end_call(tokens, callee, callee.text, std::move(args));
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

/// substring(text [FROM first] [FOR count]), or the same with commas.
Expression parse_substring(Tokens& tokens, const Name& callee) {
  Expressions args = list_of(parse_expression(tokens));
  if (tokens.accept("FROM")) args.push_back(parse_expression(tokens));
  if (tokens.accept("FOR")) {
    if (args.size() == 1) args.push_back(literal(callee.at, 1));
    args.push_back(parse_expression(tokens));
  }
  return parse_arguments(tokens, callee, std::move(args));
}

/// trim([BOTH | LEADING | TRAILING] [characters] FROM text), or trim(text [, characters]).
Expression parse_trim(Tokens& tokens, Name callee) {
  if (tokens.peek(1).kind != Token::Kind::symbol || tokens.is("(", 1)) {
    if (tokens.accept("LEADING")) callee.text = "ltrim";
    if (tokens.accept("TRAILING")) callee.text = "rtrim";
    tokens.accept("BOTH");
  }
  Expressions args;
  if (!tokens.is("FROM") && !tokens.is(")")) args.push_back(parse_expression(tokens));
  if (tokens.accept("FROM")) args.insert(args.begin(), parse_expression(tokens));
  return parse_arguments(tokens, callee, std::move(args));
}

Expression parse_any_form(Tokens& tokens, const Name& callee, CallClauses& clauses) {
  clauses.distinct = tokens.is("DISTINCT") && tokens.accept("DISTINCT");
  if (tokens.is("ALL")) tokens.take();
  if (same_name(callee.text, "count") && tokens.accept("*"))
    return end_call(tokens, callee, "count", {});
  if (same_name(callee.text, "extract") && tokens.is("FROM", 1))
    return parse_extract(tokens, callee);
  if (same_name(callee.text, "position")) return parse_position(tokens, callee);
  if (same_name(callee.text, "substring")) return parse_substring(tokens, callee);
  if (same_name(callee.text, "trim")) return parse_trim(tokens, callee);
  return parse_arguments(tokens, callee, {}, &clauses);
}

/// `WITHIN GROUP (ORDER BY x)` gives the aggregate `x` as its first argument.
Expression parse_within_group(Tokens& tokens, const Name& callee, Expressions args) {
  for (const char* word : {"WITHIN", "GROUP", "(", "ORDER", "BY"}) tokens.expect(word);
  SortItem key = parse_sort_item(tokens);
  const bool is_continuous = same_name(callee.text, "percentile_cont");
  std::string function = is_continuous ? "quantile" : "quantile_disc";
  if (same_name(callee.text, "mode")) {
    function = "mode";
  } else if (!is_continuous && !same_name(callee.text, "percentile_disc")) {
    callee.at.fail("WITHIN GROUP goes with percentile_cont, percentile_disc and mode");
  }
  if (key.descending && (!is_continuous || args.empty()))
    key.value.at.fail("of those that take WITHIN GROUP, only percentile_cont takes DESC");
  if (key.descending)
    args[0] =
        operation(tokens, args[0].at, {"-", callee.at}, list_of(literal(callee.at, 1), args[0]));
  args.insert(args.begin(), std::move(key.value));
  return end_call(tokens, callee, function, std::move(args));
}

}  // namespace

Expression parse_call(Tokens& tokens, const Name& callee) {
  return parse_arguments(tokens, callee, {});
}

Expression parse_function(Tokens& tokens, const Name& callee) {
  CallClauses clauses;
  Expression call = parse_any_form(tokens, callee, clauses);
  if (tokens.is("WITHIN") && tokens.is("GROUP", 1) && !tokens.is("BY", 2))
    call = parse_within_group(tokens, callee, std::move(call.args));
  parse_null_treatment(tokens, clauses);
  // With nothing of theirs after them, FILTER and OVER are aliases.
  if (tokens.is("(", 1) && tokens.accept("FILTER")) {
    tokens.expect("(");
    tokens.expect("WHERE");
    clauses.filter = parse_expression(tokens);
    tokens.expect(")");
  }
  if ((tokens.is("(", 1) || tokens.is_name(1)) && tokens.accept("OVER"))
    clauses.over = parse_window(tokens);
  if (clauses.distinct || !clauses.order_by.empty() || clauses.ignores_nulls || clauses.filter ||
      clauses.over) {
    call.at = call.at.to(tokens.previous().at);
    call.clauses = std::make_shared<const CallClauses>(std::move(clauses));
  }
  return call;
}

}  // namespace whilst::sql
