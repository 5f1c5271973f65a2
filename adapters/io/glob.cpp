#include "adapters/io/glob.hpp"

#include <glob.h>

#include <filesystem>
#include <memory>
#include <set>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::vector<std::string> plain_matches(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&::globfree)> owner(&found, ::globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only the expansion of `~` is.
  if (::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::string as_pattern(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

void add_matches(const std::string& pattern, std::set<std::string>& paths);

/// `folder` is empty or ends in a slash.
void add_matches_under(const std::string& folder, const std::string& rest,
                       std::set<std::string>& paths) {
  add_matches(as_pattern(folder) + rest, paths);
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && !entry.is_symlink() && entry.is_directory())
      add_matches_under(folder + name + '/', rest, paths);
  }
  if (error) throw RunError(printable(folder) + ": cannot list it: " + error.message());
}

void add_matches(const std::string& pattern, std::set<std::string>& paths) {
  const std::size_t stars = ('/' + pattern).find("/**");
  if (stars == std::string::npos) {
    for (std::string& path : plain_matches(pattern)) paths.insert(std::move(path));
    return;
  }
  const std::string after = pattern.substr(stars + 2);
  const std::string rest =
      after.starts_with('/')
          ? after.substr(1)
          : '*' + after.substr(std::min(after.find_first_not_of('*'), after.size()));
  for (const std::string& folder :
       stars == 0 ? std::vector<std::string>(1) : plain_matches(pattern.substr(0, stars))) {
    if (folder.empty() || std::filesystem::is_directory(folder))
      add_matches_under(folder, rest, paths);
  }
}

}  // namespace

std::vector<std::string> glob_matches(const std::string& pattern) {
  std::set<std::string> paths;
  add_matches(pattern, paths);
  return {paths.begin(), paths.end()};
}

}  // namespace whilst
