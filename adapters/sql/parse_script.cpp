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

CreateInput::ColumnDefinition parse_column(Tokens& tokens) {
  return {tokens.any_name("a column"), parse_type(tokens)};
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
  if (tokens.is("(")) input.columns = parse_list(tokens, parse_column);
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

Statement parse_statement(Tokens& tokens) {
  if (at_query(tokens) || tokens.is("(")) {
    return CreateOutput{.name = {"result", tokens.peek().at}, .query = parse_query(tokens)};
  }
  if (tokens.accept("DECLARE")) return parse_declare(tokens);
  tokens.refuse({"IMPORT"});
  if (!tokens.accept("CREATE")) {
    tokens.accept("SELECT");
    tokens.fail("SELECT, WITH, DECLARE or CREATE");
  }
  if (tokens.accept("INPUT")) return parse_input(tokens);
  if (tokens.accept("OUTPUT")) return parse_output(tokens);
  if (tokens.accept("VIEW")) return NamedQuery{tokens.name("the view's name"), parse_body(tokens)};
  if (!tokens.accept("MACRO")) tokens.fail("INPUT, VIEW, OUTPUT or MACRO");
  return CreateMacro{tokens.name("the macro's name"), tokens.names("a parameter"),
                     parse_body(tokens)};
}

}  // namespace

Script parse(SourceText source) {
  Tokens tokens(tokenize(std::make_shared<const SourceText>(std::move(source))));
  Script script;
  while (!tokens.at_end()) {
    if (tokens.accept(";")) continue;
    script.statements.push_back(parse_statement(tokens));
    if (!tokens.at_end() && !tokens.accept(";")) tokens.fail("`;` or the end of the script");
  }
  script.end = tokens.peek().at;
  return script;
}

}  // namespace whilst::sql
