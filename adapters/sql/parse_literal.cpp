#include <array>

#include "adapters/sql/parser.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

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

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text = trim(text.substr(word.size()));
  return word;
}

/// Each part has its own unit and its own sign.
std::optional<std::int64_t> sum_of_parts(std::string_view text) {
  std::optional<std::int64_t> total;
  for (text = trim(text); !text.empty();) {
    std::string part(take_word(text));
    if (part.starts_with('+')) part.erase(0, 1);
    if (!part.empty() && is_digit(part.back())) {
      const std::string_view word = take_word(text);
      const std::string_view unit = short_unit(word).value_or(word);
      if (!parse_unit(unit)) return std::nullopt;
      part += unit;
    }
    std::optional<std::int64_t> length = parse_duration(part);
    if (!length || __builtin_add_overflow(total.value_or(0), *length, &*length))
      return std::nullopt;
    total = length;
  }
  return total;
}

/// INTERVAL '5' MINUTE, or INTERVAL '1 hour 30 minutes'.
Expression parse_interval(Tokens& tokens) {
  const Location from = tokens.take().at;
  std::string words = tokens.take().text;
  if (tokens.peek().kind == Token::Kind::word && short_unit(tokens.peek().text)) {
    words += ' ' + tokens.take().text;
  }
  const Location at = from.to(tokens.previous().at);
  const std::optional<std::int64_t> nanoseconds = sum_of_parts(words);
  if (!nanoseconds) {
    at.fail(
        "each part of an interval is a number and a unit from DAY down, as in INTERVAL '5' MINUTE "
        "or INTERVAL '1 hour 30 minutes'");
  }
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

/// As in UUID '…'. A DECIMAL has the digits that it is written with.
Expression parse_typed_literal(Tokens& tokens) {
  const Location from = tokens.peek().at;
  const Type type = parse_type(tokens);
  const Token& text = tokens.take();
  const std::optional<Decimal> number = is_decimal(type) ? Decimal::parse(text.text) : std::nullopt;
  const Value value = number ? Value(*number) : parse_value(text.text, type);
  if (value.is_null()) text.at.fail("this is not a " + std::string(from.text()));
  return literal(from.to(text.at), value);
}

}  // namespace

Expression literal(Location at, Value value) {
  return {.kind = Expression::Kind::literal, .at = std::move(at), .value = std::move(value)};
}

Expression number_literal(const std::string& text, const Location& at) {
  const bool whole = text.find_first_of(".eE") == std::string::npos;
  const Value value = parse_value(text, whole ? Type::integer : Type::real);
  // Digits that an INT or a DOUBLE would lose make it a DECIMAL.
  const std::optional<Decimal> exact = Decimal::parse(text);
  if (exact && text.find_first_of("eE") == std::string::npos &&
      (value.is_null() || Decimal::parse(value.to_sql()) != exact))
    return literal(at, *exact);
  if (value.is_null()) {
    at.fail(whole ? "this has more than 38 digits; with a decimal point it is a DOUBLE"
                  : "this is too large for a DOUBLE");
  }
  return literal(at, value);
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
  if (tokens.is("TIMESTAMP") || tokens.is("TIMESTAMPTZ") || tokens.is("DATE"))
    return parse_timestamp_literal(tokens);
  if (tokens.is("DECIMAL") || tokens.is("JSON") || tokens.is("UUID"))
    return parse_typed_literal(tokens);
  return tokens.is("INTERVAL") ? std::optional(parse_interval(tokens)) : std::nullopt;
}

}  // namespace whilst::sql
