#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <optional>

#include "engine/expr/evaluate.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/parse_word.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Word = std::int64_t;

/// Turns one value that is not null into the word of another type, if it can.
struct Conversion {
  std::optional<Word> (*convert)(const Column& column, std::size_t row, Type to);
  bool can_fail;
};

std::optional<Word> real_word(double value) { return std::bit_cast<Word>(value); }

std::optional<Word> round_to_word(long double value) {
  const long double whole = std::nearbyint(value);
  const bool fits =
      whole >= static_cast<long double>(INT64_MIN) && whole <= static_cast<long double>(INT64_MAX);
  return fits ? std::optional(static_cast<Word>(whole)) : std::nullopt;
}

std::optional<Word> from_string(const Column& column, std::size_t row, Type to) {
  return parse_word(column.string(row), to);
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

/// Numbers and durations convert as seconds.
std::optional<Conversion> find_conversion(Type from, Type to) {
  using enum Type;
  if (to == json) return std::nullopt;
  if (from == string) return Conversion{from_string, true};
  if (from == boolean && to == integer) return Conversion{from_integer, false};
  if (from == integer && to != timestamp) return Conversion{from_integer, to == duration};
  if (from == real && (to == integer || to == duration)) return Conversion{from_real, true};
  if (from == duration && (to == integer || to == real)) return Conversion{from_duration, false};
  return std::nullopt;
}

Column convert(const Call& call, Conversion conversion) {
  const Column from = call.arg(0);
  const Type to = call.function().result;
  ColumnBuilder result(to);
  result.reserve(call.size());
  for (std::size_t row = 0; row < call.size(); ++row) {
    const auto word = from.is_null(row) ? std::nullopt : conversion.convert(from, row, to);
    if (word) {
      result.add_integer(*word);
      continue;
    }
    result.add_null();
    if (from.is_null(row) || !call.function().can_fail) continue;
    call.fail(row, fmt::format("cannot cast {} to {} (TRY_CAST would give null)",
                               quote(from.value(row).to_sql()), type_name(to)));
  }
  return result.share();
}

std::string as_text(const Value& value) {
  if (value.type() == Type::json) return value.string();
  if (value.type() == Type::timestamp) return written(write_timestamp, value.integer());
  std::string text = value.to_sql();
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return text;
}

Column to_strings(Call& call) {
  const Column from = call.arg(0);
  ColumnBuilder result(Type::string);
  for (std::size_t row = 0; row < call.size(); ++row) {
    if (from.is_null(row)) {
      result.add_null();
    } else {
      result.add_string(as_text(from.value(row)));
    }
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
  } else if (to == Type::string) {
    function.kernel = to_strings;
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
  if (type == Type::string) return text;
  const std::optional<Word> word = parse_word(text, type);
  return word ? Value(type, *word) : Value::null_of(type);
}

}  // namespace whilst
