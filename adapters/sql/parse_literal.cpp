#include "adapters/sql/parser.hpp"
#include "engine/expr/functions.hpp"
#include "engine/expr/months.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"
#include "engine/time/calendar.hpp"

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

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text = trim(text.substr(word.size()));
  return word;
}

/// "1:30" or "-1:30:15.5".
std::optional<std::int64_t> parse_clock_length(std::string part) {
  const bool has_seconds = std::ranges::count(part, ':') > 1;
  part[part.find(':')] = 'h';
  if (has_seconds) part[part.find(':')] = 'm';
  return parse_duration(part + (has_seconds ? 's' : 'm'));
}

/// Each part has its own unit and its own sign.
std::optional<UnitLength> sum_of_parts(std::string_view text) {
  std::optional<UnitLength> total;
  for (text = trim(text); !text.empty();) {
    std::string part(take_word(text));
    if (part.starts_with('+')) part.erase(0, 1);
    std::optional<std::int64_t> count;
    bool is_months = false;
    if (part.find(':') != std::string::npos) {
      count = parse_clock_length(part);
    } else if (part.empty() || !is_digit(part.back())) {
      count = parse_duration(part);
    } else if (const std::optional<UnitLength> unit = find_unit(take_word(text))) {
      is_months = unit->months > 0;
      const Parsed scaled = parse_scaled(part, is_months ? unit->months : unit->nanoseconds);
      if (scaled.has_value() && (!is_months || parse_integer(part))) count = scaled.value;
    }
    total = total.value_or(UnitLength{});
    std::int64_t& sum = is_months ? total->months : total->nanoseconds;
    if (!count || __builtin_add_overflow(sum, *count, &sum)) return std::nullopt;
  }
  return total;
}

Expression interval_of(const Tokens& tokens, const Location& from, const UnitLength& length) {
  const Location at = from.to(tokens.previous().at);
  Expression fixed = literal(at, Duration(length.nanoseconds));
  if (length.months == 0) return fixed;
  Expression months = operation(tokens, from, {kMonths, at}, list_of(literal(at, length.months)));
  if (length.nanoseconds == 0) return months;
  return operation(tokens, from, {"+", at}, list_of(std::move(months), std::move(fixed)));
}

std::optional<UnitLength> unit_at(const Tokens& tokens, std::size_t ahead) {
  const Token& word = tokens.peek(ahead);
  return word.kind == Token::Kind::word && word.text.size() > 2 ? find_unit(word.text)
                                                                : std::nullopt;
}

bool at_interval(const Tokens& tokens) {
  if (!tokens.is("INTERVAL")) return false;
  if (tokens.is("(", 1)) return unit_at(tokens, tokens.after_parentheses(1)).has_value();
  return tokens.peek(1).kind == Token::Kind::string || tokens.peek(1).kind == Token::Kind::number;
}

/// INTERVAL 5 MINUTE, INTERVAL '1 hour 30 minutes' or INTERVAL (n) DAY.
Expression parse_interval(Tokens& tokens) {
  const Location from = tokens.take().at;
  if (tokens.accept("(")) {
    Expression count = parse_expression(tokens);
    tokens.expect(")");
    const UnitLength unit = find_unit(tokens.take().text).value();
    return operation(tokens, from, {"*", from},
                     list_of(std::move(count), interval_of(tokens, from, unit)));
  }
  std::string words = tokens.take().text;
  if (!words.empty() && is_digit(words.back()) && unit_at(tokens, 0))
    words += ' ' + tokens.take().text;
  const std::optional<UnitLength> length = sum_of_parts(words);
  if (!length) {
    from.to(tokens.previous().at)
        .fail(
            "each part of an interval is a number and a unit, as in INTERVAL 5 MINUTE or INTERVAL "
            "'1 "
            "hour 30 minutes'");
  }
  return interval_of(tokens, from, *length);
}

Expression parse_timestamp_literal(Tokens& tokens) {
  const Location from = tokens.peek().at;
  const Type type = parse_type(tokens);
  const Token& text = tokens.take();
  const Value value = parse_value(text.text, type);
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
  if (at_interval(tokens)) return parse_interval(tokens);
  if (tokens.peek(1).kind != Token::Kind::string) return std::nullopt;
  if (tokens.is("TIMESTAMP") || tokens.is("TIMESTAMPTZ") || tokens.is("DATE"))
    return parse_timestamp_literal(tokens);
  if (tokens.is("DECIMAL") || tokens.is("JSON") || tokens.is("UUID"))
    return parse_typed_literal(tokens);
  return std::nullopt;
}

}  // namespace whilst::sql
