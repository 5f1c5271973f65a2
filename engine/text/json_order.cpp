#include <fmt/core.h>

#include "engine/text/decimals.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

bool is_json_null_word(std::string_view json) {
  return json == "null" || (json.starts_with('"') && is_null_word(json_unquoted(json)));
}

std::string json_order_key(std::string_view json) {
  if (json == "true" || json == "false") return 'b' + std::string(json);
  if (json.starts_with('[') || json.starts_with('{')) return 'z' + std::string(json);
  const std::string text = json_unquoted(json);
  if (const std::optional<std::string> number = number_key(text)) return 'n' + *number;
  const Parsed time = parse_iso_time(text).time;
  return time.has_value() ? fmt::format("t{:020}", WideTime{time.value} - kAlways)
                          : kJsonWord + text;
}

std::weak_ordering compare_json(std::string_view a, std::string_view b) {
  if (a == b) return std::weak_ordering::equivalent;
  if (std::ranges::all_of(a, is_digit) && std::ranges::all_of(b, is_digit))
    return std::pair(a.size(), a) <=> std::pair(b.size(), b);
  return json_order_key(a) <=> json_order_key(b);
}

}  // namespace whilst
