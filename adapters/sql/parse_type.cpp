#include <fmt/core.h>

#include <array>
#include <climits>

#include "adapters/sql/parser.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

using enum Type;

constexpr auto kSpellings = std::to_array<std::pair<std::string_view, Type>>({
    {"BOOL", boolean},       {"BOOLEAN", boolean},     {"INT", integer},
    {"INTEGER", integer},    {"BIGINT", integer},      {"SMALLINT", integer},
    {"TINYINT", integer},    {"LONG", integer},        {"INT2", integer},
    {"INT4", integer},       {"INT8", integer},        {"INT64", integer},
    {"DOUBLE", real},        {"FLOAT", real},          {"REAL", real},
    {"FLOAT4", real},        {"FLOAT8", real},         {"STRING", string},
    {"TEXT", string},        {"VARCHAR", string},      {"CHAR", string},
    {"CHARACTER", string},   {"TIMESTAMP", timestamp}, {"TIMESTAMPTZ", timestamp},
    {"DATETIME", timestamp}, {"DURATION", duration},   {"INTERVAL", duration},
    {"JSON", json},          {"JSONB", json},          {"UUID", uuid},
});

/// The words and lengths that other dialects put after a type, none of which matters here.
void skip_modifiers(Tokens& tokens, Type type) {
  if (type == real) tokens.accept("PRECISION");
  if (type == string) tokens.accept("VARYING");
  if ((type == string || type == timestamp) && tokens.accept("(")) {
    if (tokens.peek().kind != Token::Kind::number) tokens.fail("a length");
    tokens.take();
    tokens.expect(")");
  }
  if (type == timestamp && tokens.is("TIME", 1) &&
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
  for (const Type type : {boolean, integer, real, string, timestamp, duration, json, uuid}) {
    types.emplace_back(type_name(type));
  }
  name.at.fail(
      fmt::format("no type {}{}", quote(name.text), suggest(name.text, types, "the types are")));
}

}  // namespace whilst::sql
