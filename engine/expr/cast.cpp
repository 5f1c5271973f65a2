#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <optional>

#include "engine/expr/evaluate.hpp"
#include "engine/expr/functions.hpp"
#include "engine/expr/json_values.hpp"
#include "engine/text/decimals.hpp"
#include "engine/text/json.hpp"
#include "engine/text/parse_word.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Word = std::int64_t;

/// Adds one value that is not null to a column of another type, unless it does not convert.
struct Conversion {
  void (*convert)(const Column& column, std::size_t row, ColumnBuilder& result);
  bool can_fail;
};

std::optional<Word> real_word(double value) { return std::bit_cast<Word>(value); }

std::optional<Word> round_to_word(long double value) {
  const long double whole = std::nearbyint(value);
  const bool fits =
      whole >= static_cast<long double>(INT64_MIN) && whole <= static_cast<long double>(INT64_MAX);
  return fits ? std::optional(static_cast<Word>(whole)) : std::nullopt;
}

std::optional<Word> from_integer(const Column& column, std::size_t row, Type to) {
  const Word value = column.integer(row);
  if (to == Type::boolean) return value != 0 ? 1 : 0;
  if (to == Type::real) return real_word(static_cast<double>(value));
  if (to == Type::duration) return round_to_word(static_cast<long double>(value) * kSecond);
  return value;
}

std::optional<Word> from_real(const Column& column, std::size_t row, Type to) {
  const long double value = column.real(row);
  return round_to_word(to == Type::duration ? value * kSecond : value);
}

std::optional<Word> from_duration(const Column& column, std::size_t row, Type to) {
  const long double seconds = static_cast<long double>(column.integer(row)) / kSecond;
  return to == Type::real ? real_word(static_cast<double>(seconds)) : round_to_word(seconds);
}

std::optional<Word> from_time(const Column& column, std::size_t row, Type to) {
  return to == Type::date ? date_of(column.integer(row)) : column.integer(row);
}

template <auto convert>
void to_word(const Column& column, std::size_t row, ColumnBuilder& result) {
  if (const std::optional<Word> word = convert(column, row, result.type()))
    result.add_integer(*word);
}

void add_parsed(std::string_view text, Rounding rounding, ColumnBuilder& result) {
  const Type type = result.type();
  if (type == Type::string) {
    result.add_string(text);
  } else if (type == Type::json) {
    if (std::string json; canonicalize_json(text, json).empty()) result.add_string(json);
  } else if (type == Type::uuid) {
    if (const std::optional<Uuid> uuid = Uuid::parse(trim(text))) result.add(*uuid);
  } else if (is_decimal(type)) {
    if (const std::optional<Decimal> number = parse_decimal(text, type, rounding))
      result.add_decimal(*number);
  } else if (const std::optional<Word> word = parse_word(text, type)) {
    result.add_integer(*word);
  }
}

std::string as_text(const Value& value) {
  if (value.type() == Type::json) return json_unquoted(value.string());
  if (value.type() == Type::string || value.type() == Type::uuid) return value.string();
  if (value.type() == Type::timestamp) return written(write_timestamp, value.integer());
  if (value.type() == Type::date) return written(write_date, value.integer());
  std::string text = value.to_sql();
  if (value.type() == Type::real && text.ends_with(".0")) text.resize(text.size() - 2);
  return text;
}

void from_string(const Column& column, std::size_t row, ColumnBuilder& result) {
  add_parsed(column.string(row), Rounding::half_away, result);
}

void through_text(const Column& column, std::size_t row, ColumnBuilder& result) {
  const bool keeps_words = result.type() == Type::string;
  if (column.type() == Type::json &&
      (keeps_words ? column.string(row) == "null" : is_json_null_word(column.string(row))))
    result.add_null();
  else if (column.type() == Type::json && keeps_words)
    add_unquoted(column.string(row), result);
  else
    add_parsed(as_text(column.value(row)), Rounding::half_away, result);
}

void as_json(const Column& column, std::size_t row, ColumnBuilder& result) {
  result.add_string(to_json(column.value(row)));
}

void to_decimal(const Column& column, std::size_t row, ColumnBuilder& result) {
  const Decimal value =
      column.type() == Type::integer ? Decimal(column.integer(row)) : column.decimal(row);
  if (const std::optional<Decimal> fitted = fit_decimal(value, result.type()))
    result.add_decimal(*fitted);
}

std::optional<Word> from_decimal(const Column& column, std::size_t row, Type to) {
  if (to == Type::real) return real_word(column.decimal(row).to_double());
  const Decimal::Units whole = column.decimal(row).with_scale(0).value().units();
  return whole == static_cast<Word>(whole) ? std::optional(static_cast<Word>(whole)) : std::nullopt;
}

std::optional<Conversion> find_decimal_conversion(Type from, Type to) {
  if (to == Type::integer || to == Type::real)
    return Conversion{to_word<from_decimal>, to == Type::integer};
  if (from == Type::real) return Conversion{through_text, true};
  if (from == Type::integer) from = kIntegerAsDecimal;
  if (!is_decimal(from) || !is_decimal(to)) return std::nullopt;
  const int spare = (precision_of(to) - scale_of(to)) - (precision_of(from) - scale_of(from));
  // Rounding can carry into one more digit.
  return Conversion{to_decimal, spare < (scale_of(to) < scale_of(from) ? 1 : 0)};
}

/// Numbers and durations convert as seconds.
std::optional<Conversion> find_conversion(Type from, Type to) {
  using enum Type;
  if (from == string) return Conversion{from_string, true};
  if (to == string || from == json) return Conversion{through_text, to != string};
  if (to == json) return Conversion{as_json, false};
  if (is_decimal(from) || is_decimal(to)) return find_decimal_conversion(from, to);
  if (from == boolean && to == integer) return Conversion{to_word<from_integer>, false};
  if (common_type(from, to) == timestamp) return Conversion{to_word<from_time>, to == date};
  if (from == integer && to != timestamp && to != date && to != uuid)
    return Conversion{to_word<from_integer>, to == duration};
  if (from == real && (to == integer || to == duration))
    return Conversion{to_word<from_real>, true};
  if (from == duration && (to == integer || to == real))
    return Conversion{to_word<from_duration>, false};
  return std::nullopt;
}

std::string_view advice_on(const Value& value, Type to) {
  switch (to == Type::timestamp ? parse_spelt_time(as_text(value)).lacks : SpeltTime::Lack::none) {
    case SpeltTime::Lack::order:
    case SpeltTime::Lack::full_year:
      return ", since it can mean more than one day; say which, as in strptime(x, '%d/%m/%Y')";
    case SpeltTime::Lack::year: return ", since it has no year";
    default: return " (TRY_CAST would give null)";
  }
}

Column convert(const Call& call, Conversion conversion) {
  const Column from = call.arg(0);
  const Type to = call.function().result;
  ColumnBuilder result(to);
  result.reserve(call.size());
  for (std::size_t row = 0; row < call.size(); ++row) {
    if (!from.is_null(row)) conversion.convert(from, row, result);
    if (result.size() > row) continue;
    result.add_null();
    if (from.is_null(row) || !call.function().can_fail) continue;
    call.fail(row, fmt::format("cannot cast {} to {}{}", quote(from.value(row).to_sql()),
                               type_name(to), advice_on(from.value(row), to)));
  }
  return result.share();
}

Column to_nulls(Call& call) {
  call.arg(0);  // For its faults.
  return Column::repeat(Value::null_of(call.function().result), call.size());
}

Expr make_cast(const Expr& value, Type to, bool strict) {
  const Type from = value.type();
  if (from == to) return value;
  Function function{strict ? "CAST" : "TRY_CAST", Function::Notation::cast, to};
  if (from == Type::null) {
    function.kernel = to_nulls;

  } else if (const auto conversion = find_conversion(from, to); conversion && to != Type::null) {
    function.kernel = [how = *conversion](Call& call) { return convert(call, how); };
    function.can_fail = strict && conversion->can_fail;
  } else {
    throw QueryError(
        fmt::format("cannot cast {} to {}{}", type_name(from), type_name(to),
                    to == Type::timestamp ? "; to_timestamp(n) counts seconds from 1970" : ""));
  }
  return make_call(std::move(function), {value});
}

}  // namespace

Expr cast(const Expr& value, Type type) { return make_cast(value, type, true); }

Expr try_cast(const Expr& value, Type type) { return make_cast(value, type, false); }

Value parse_value(std::string_view text, Type type) {
  ColumnBuilder result(type);
  add_parsed(text, Rounding::refuse, result);
  return result.size() == 0 ? Value::null_of(type) : result.share().value(0);
}

}  // namespace whilst
