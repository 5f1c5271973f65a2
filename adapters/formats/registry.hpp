#pragma once

#include <whilst/extensions.hpp>

#include "adapters/formats/format.hpp"

namespace whilst {

/// The built-in formats, and those of a user's code, which hide any of the same name.
class Formats {
 public:
  enum class Use : std::uint8_t { reading, writing };

  Formats(Use use, const Extensions& extensions);

  /// The one that the option `format` names, or else the one called `otherwise`.
  const Format& choose(Settings& settings, const std::function<std::string()>& otherwise) const;
  /// Call it once the chosen one has read its options. Those of other formats throw, unless they
  /// are to be ignored.
  void check_options(const Format& chosen, Settings& settings, bool ignores_others) const;

 private:
  std::vector<Format> formats_;
};

/// Null if there is none.
const Format* find_built_in_format(std::string_view name);
/// The format's name. Nothing if the extension does not say.
std::optional<std::string> format_by_extension(const std::string& place);

/// With the options for moving time that suit its format's senders, where it gives none.
sql::Declaration with_live_defaults(sql::Declaration declared);

}  // namespace whilst
