#include "adapters/job/places.hpp"

#include <algorithm>
#include <filesystem>

#include "adapters/io/glob.hpp"
#include "adapters/io/output_file.hpp"
#include "adapters/io/transcoder.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

bool is_folder(const std::string& place) {
  std::error_code unknown;
  return std::filesystem::is_directory(place, unknown);
}

std::string file_place(const sql::Name& place) {
  if (place.text.empty())
    place.at.fail("a place is a file's name, or - for standard input or output");
  if (is_topic(place))
    place.at.fail("a topic is for the `whilst` program; give a file in its place");
  if (is_address(place.text))
    place.at.fail(
        "an address is for `whilst serve`, unless it is a topic's kafka://…; to replay, give a "
        "file with -i or -o");
  return place.text;
}

std::vector<std::string> files_at(const sql::Name& place) {
  const std::string pattern = file_place(place);
  std::error_code ignored;
  if (pattern.find_first_of("*?[") == std::string::npos ||
      std::filesystem::exists(pattern, ignored))
    return {pattern};
  std::vector<std::string> files = glob_matches(pattern);
  std::erase_if(files, [&](const std::string& file) {
    return std::filesystem::exists(file, ignored) &&
           !std::filesystem::is_regular_file(file, ignored);
  });
  if (files.empty()) throw RunError(printable(pattern) + ": no file matches");
  return files;
}

bool is_among(const std::string& file, std::span<const std::string> files) {
  return std::ranges::any_of(files, [&](const std::string& own) {
    return own != kStandardPlace && same_place(own, file);
  });
}

}  // namespace whilst
