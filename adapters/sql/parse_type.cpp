#include <fmt/core.h>

#include <array>

#include "adapters/sql/parser.hpp"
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

}  // namespace

Type parse_type(Tokens& tokens) {
  const Name name = tokens.name("a type");
  for (const auto& [spelling, type] : kSpellings) {
    if (!same_name(name.text, spelling)) continue;
    skip_modifiers(tokens, type);
    return type;
  }
  std::vector<std::string> types;
  for (const Type type : {boolean, integer, real, string, timestamp, duration}) {
    types.emplace_back(type_name(type));
  }
  name.at.fail(
      fmt::format("no type {}{}", quote(name.text), suggest(name.text, types, "the types are")));
}

}  // namespace whilst::sql
