#include "adapters/formats/json/json_fault.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace whilst {

std::int64_t lines_before_json_fault(std::string_view text) {
  const auto keep_nothing = [](int /*depth*/, nlohmann::json::parse_event_t /*event*/,
                               nlohmann::json& /*value*/) { return false; };
  try {
    std::ignore = nlohmann::json::parse(text, keep_nothing);
  } catch (const nlohmann::json::parse_error& error) {
    return std::ranges::count(text.substr(0, error.byte - 1), '\n');
  } catch (const nlohmann::json::out_of_range&) {
    return 0;
  }
  return 0;
}

}  // namespace whilst
