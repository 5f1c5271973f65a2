#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace whilst {

struct PathStep {
  enum class Kind : std::uint8_t {
    key,
    index,
    any,
    /// Each element of an array, or else the value itself. No path spells this.
    any_if_array,
  };

  Kind kind;
  /// As canonical JSON has it, in quotes.
  std::string key{};
  std::int64_t index = 0;

  bool operator==(const PathStep&) const = default;
};

using JsonPath = std::vector<PathStep>;

/// `$`, and then any of `.key`, `["odd key"]`, `[0]`, `[*]` and `.*`. Throws QueryError.
JsonPath parse_json_path(std::string_view text);

/// What to add to a path's text for the member `key`.
std::string path_to_member(std::string_view key);

}  // namespace whilst
