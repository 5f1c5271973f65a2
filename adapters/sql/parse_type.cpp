#include <fmt/core.h>

#include <array>
#include <climits>

#include "adapters/sql/parser.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

constexpr auto kSpellings = std::to_array<std::pair<std::string_view, Type>>({
    {"BOOL", Type::boolean},       {"BOOLEAN", Type::boolean},     {"INT", Type::integer},
    {"INTEGER", Type::integer},    {"BIGINT", Type::integer},      {"SMALLINT", Type::integer},
    {"TINYINT", Type::integer},    {"LONG", Type::integer},        {"INT2", Type::integer},
    {"INT4", Type::integer},       {"INT8", Type::integer},        {"INT64", Type::integer},
    {"DOUBLE", Type::real},        {"FLOAT", Type::real},          {"REAL", Type::real},
    {"FLOAT4", Type::real},        {"FLOAT8", Type::real},         {"STRING", Type::string},
    {"TEXT", Type::string},        {"VARCHAR", Type::string},      {"CHAR", Type::string},
    {"CHARACTER", Type::string},   {"TIMESTAMP", Type::timestamp}, {"TIMESTAMPTZ", Type::timestamp},
    {"DATETIME", Type::timestamp}, {"DURATION", Type::duration},   {"INTERVAL", Type::duration},
    {"JSON", Type::json},          {"JSONB", Type::json},          {"UUID", Type::uuid},
    {"DATE", Type::date},
});

/// The words and lengths that other dialects put after a type, none of which matters here.
void skip_modifiers(Tokens& tokens, Type type) {
  if (type == Type::real) tokens.accept("PRECISION");
  if (type == Type::string) tokens.accept("VARYING");
  if ((type == Type::string || type == Type::timestamp) && tokens.accept("(")) {
    if (tokens.peek().kind != Token::Kind::number) tokens.fail("a length");
    tokens.take();
    tokens.expect(")");
  }
  if (type == Type::timestamp && tokens.is("TIME", 1) &&
      (tokens.accept("WITH") || tokens.accept("WITHOUT"))) {
    tokens.expect("TIME");
    tokens.expect("ZONE");
  }
}

int parse_digits(Tokens& tokens) {
  const bool is_number = tokens.peek().kind == Token::Kind::number;
  const std::optional<std::int64_t> count =
      is_number ? parse_integer(tokens.peek().text) : std::nullopt;
  if (!count) tokens.fail("a number of digits");
  tokens.take();
  return static_cast<int>(std::min<std::int64_t>(*count, INT_MAX));
}

Type parse_decimal_type(Tokens& tokens, const Name& name) {
  if (!tokens.accept("(")) return decimal_type();
  const int precision = parse_digits(tokens);
  const int scale = tokens.accept(",") ? parse_digits(tokens) : 0;
  tokens.expect(")");
  return name.at.to(tokens.previous().at).blame([=] { return decimal_type(precision, scale); });
}

}  // namespace

ColumnDefinition parse_column(Tokens& tokens) {
  ColumnDefinition column{tokens.any_name("a column"), parse_type(tokens)};
  if (!tokens.accept("PATH")) return column;
  if (tokens.peek().kind != Token::Kind::string) tokens.fail("a path in quotes, such as '$.a.b'");
  const Token& path = tokens.take();
  column.path = {path.text, path.at};
  return column;
}

Type parse_type(Tokens& tokens) {
  const Name name = tokens.name("a type");
  if (same_name(name.text, "DECIMAL") || same_name(name.text, "NUMERIC"))
    return parse_decimal_type(tokens, name);
  for (const auto& [spelling, type] : kSpellings) {
    if (!same_name(name.text, spelling)) continue;
    skip_modifiers(tokens, type);
    return type;
  }
  std::vector<std::string> types = {"DECIMAL"};
  for (const Type type : {Type::boolean, Type::integer, Type::real, Type::string, Type::timestamp,
                          Type::date, Type::duration, Type::json, Type::uuid}) {
    types.emplace_back(type_name(type));
  }
  name.at.fail(
      fmt::format("no type {}{}", quote(name.text), suggest(name.text, types, "the types are")));
}

}  // namespace whilst::sql
