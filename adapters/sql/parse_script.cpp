#include <algorithm>

#include "adapters/sql/parser.hpp"

namespace whilst::sql {
namespace {

Option parse_option(Tokens& tokens) {
  Name name = tokens.any_name("an option");
  tokens.expect("=");
  return {std::move(name), parse_expression(tokens)};
}

std::vector<Option> parse_options(Tokens& tokens) {
  return tokens.accept("WITH") ? parse_list(tokens, parse_option) : std::vector<Option>();
}

Declare parse_declare(Tokens& tokens) {
  const Token& first = tokens.peek();
  Name name = first.kind == Token::Kind::constant ? Name{tokens.take().text.substr(1), first.at}
                                                  : tokens.any_name("a name");
  tokens.expect("=");
  return {std::move(name), parse_expression(tokens)};
}

QueryPtr parse_body(Tokens& tokens) {
  tokens.expect("AS");
  return parse_query(tokens);
}

CreateInput parse_input(Tokens& tokens) {
  CreateInput input{tokens.name("the input's name")};
  if (tokens.is("(")) {
    input.columns = parse_list(tokens, parse_column);
  } else if (tokens.accept("LIKE")) {
    input.like = tokens.name("a type");
  }
  if (tokens.accept("FROM")) input.place = parse_expression(tokens);
  input.options = parse_options(tokens);
  return input;
}

CreateOutput parse_output(Tokens& tokens) {
  CreateOutput output{tokens.name("the output's name")};
  if (tokens.accept("TO")) output.place = parse_expression(tokens);
  output.options = parse_options(tokens);
  output.query = parse_body(tokens);
  return output;
}

NamedQuery parse_view(Tokens& tokens) {
  NamedQuery view{tokens.name("the view's name"), {}};
  if (tokens.is("(")) view.column_names = tokens.names("a column");
  view.query = parse_body(tokens);
  return view;
}

CreateMacro parse_macro(Tokens& tokens) {
  CreateMacro macro{tokens.name("the macro's name")};
  tokens.expect("(");
  while (!tokens.accept(")")) {
    if (!macro.parameters.empty() && !tokens.accept(",")) tokens.fail("`,` or `)`");
    const Name name = tokens.name("a parameter");
    if (std::ranges::any_of(macro.parameters,
                            [&](const Name& other) { return same_name(other.text, name.text); })) {
      name.at.fail(quote(name.text) + " is listed twice");
    }
    macro.parameters.push_back(name);
    macro.types.push_back(tokens.is_name() ? std::optional(tokens.name("a type")) : std::nullopt);
  }
  if (tokens.accept("RETURNS")) macro.returns = tokens.name("a type");
  macro.body = parse_body(tokens);
  return macro;
}

using Conflict = Statement::Conflict;

Conflict parse_or_replace(Tokens& tokens) {
  if (!tokens.accept("OR")) return Conflict::fail;
  tokens.expect("REPLACE");
  return Conflict::replace;
}

Conflict parse_if_not_exists(Tokens& tokens, Conflict so_far) {
  if (!tokens.is("IF") || !tokens.is("NOT", 1)) return so_far;
  if (so_far == Conflict::replace)
    tokens.peek().at.fail("give OR REPLACE or IF NOT EXISTS, and not both");
  for (const char* word : {"IF", "NOT", "EXISTS"}) tokens.expect(word);
  return Conflict::skip;
}

Statement parse_create(Tokens& tokens) {
  Conflict conflict = parse_or_replace(tokens);
  const auto accept = [&](std::string_view kind) {
    if (!tokens.accept(kind)) return false;
    conflict = parse_if_not_exists(tokens, conflict);
    return true;
  };
  if (accept("INPUT")) return {parse_input(tokens), conflict};
  if (accept("OUTPUT")) return {parse_output(tokens), conflict};
  if (accept("VIEW")) return {parse_view(tokens), conflict};
  if (accept("TYPE"))
    return {CreateType{tokens.name("the type's name"), parse_list(tokens, parse_column)}, conflict};
  if (!accept("MACRO")) tokens.fail("INPUT, VIEW, OUTPUT, MACRO or TYPE");
  return {parse_macro(tokens), conflict};
}

Statement parse_statement(Tokens& tokens) {
  const Location at = tokens.peek().at;
  if (at_query(tokens) || tokens.is("("))
    return {CreateOutput{.name = {"result", at}, .query = parse_query(tokens)}};
  if (tokens.accept("IMPORT")) return {Import{{"IMPORT", at}, parse_expression(tokens)}};
  if (tokens.accept("DECLARE")) {
    const Conflict conflict = parse_if_not_exists(tokens, parse_or_replace(tokens));
    return {parse_declare(tokens), conflict};
  }
  if (tokens.accept("CREATE")) return parse_create(tokens);
  tokens.accept("SELECT");
  tokens.fail("SELECT, WITH, CREATE, DECLARE or IMPORT");
}

}  // namespace

Script parse(SourceText source) {
  std::vector<Token> all = tokenize(std::make_shared<const SourceText>(std::move(source)));
  Script script;
  script.reads_file_names = std::ranges::any_of(all, [](const Token& token) {
    return token.kind == Token::Kind::quoted_name && same_name(token.text, kFileColumn);
  });
  for (const Token& token : all) script.names.insert(lower_case(token.text));
  Tokens tokens(std::move(all));
  while (!tokens.at_end()) {
    if (tokens.accept(";")) continue;
    script.statements.push_back(parse_statement(tokens));
    if (!tokens.at_end() && !tokens.accept(";")) tokens.fail("`;` or the end of the script");
  }
  for (const Expression& file : tokens.files) {
    const CreateInput input{
        .name = {file.value.string(), file.at}, .place = file, .is_implied = true};
    script.statements.push_back({input, Conflict::skip});
  }
  script.describes = tokens.has_describe;
  script.end = tokens.peek().at;
  return script;
}

Expression parse_lone_expression(SourceText source) {
  Tokens tokens(tokenize(std::make_shared<const SourceText>(std::move(source))));
  Expression expression = parse_expression(tokens);
  if (!tokens.at_end()) tokens.fail("the end of the expression");
  return expression;
}

}  // namespace whilst::sql
