#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <whilst/types.hpp>

#include "engine/text/date_spellings.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

/// Reads text as the word that a column of `type` holds, unless the type holds text. CAST and the
/// file readers share it, so that they agree on what fits. A bare number is a duration in seconds.
inline std::optional<std::int64_t> parse_word(std::string_view text, Type type) {
  const auto value_of = [](Parsed parsed) {
    return parsed.has_value() ? std::optional(parsed.value) : std::nullopt;
  };
  text = trim(text);
  switch (type) {
    case Type::integer: return parse_integer(text);
    case Type::real:
      if (const auto value = parse_real(text)) return std::bit_cast<std::int64_t>(*value);
      break;
    case Type::boolean:
      if (const auto value = parse_boolean(text)) return *value ? 1 : 0;
      break;
    case Type::timestamp: return value_of(parse_spelt_time(text).time);
    case Type::date:
      if (const auto time = value_of(parse_spelt_time(text).time)) return date_of(*time);
      break;
    case Type::duration:
      if (const auto seconds = value_of(parse_scaled(text, kSecond))) return seconds;
      return parse_duration(text);
    case Type::null:
    case Type::string:
    case Type::json:
    case Type::uuid: break;
  }
  return std::nullopt;
}

}  // namespace whilst
