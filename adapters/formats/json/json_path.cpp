#include "adapters/formats/json/json_path.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <whilst/error.hpp>

#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// Takes the step at the start of `rest`.
PathStep take_step(re2::StringPiece& rest) {
  static const RE2 any(R"(\.\*|\.?\[\s*\*\s*\])");
  static const RE2 index(R"(\.?\[\s*(\d+)\s*\])");
  static const RE2 quoted(R"(\.?\[\s*("(?:[^"\\]|\\.)*")\s*\]|\.("(?:[^"\\]|\\.)*"))");
  static const RE2 plain(R"(\.?\[\s*'([^']*)'\s*\]|\.([^.\[\]"*]+))");
  PathStep step{PathStep::Kind::key};
  std::string bracketed;
  std::string dotted;
  if (RE2::Consume(&rest, any)) return {PathStep::Kind::any};
  if (RE2::Consume(&rest, index, &step.index)) return {PathStep::Kind::index, "", step.index};
  if (RE2::Consume(&rest, quoted, &bracketed, &dotted) &&
      canonicalize_json(bracketed + dotted, step.key).empty())
    return step;
  if (step.key.empty() && (bracketed + dotted).empty() &&
      RE2::Consume(&rest, plain, &bracketed, &dotted))
    return {PathStep::Kind::key, json_string(bracketed + dotted)};
  throw QueryError(
      fmt::format(R"(the path cannot be read from {} on; a step is .key, ["odd key"], [0] or [*])",
                  quote(bracketed + dotted + std::string(rest))));
}

}  // namespace

JsonPath parse_json_path(std::string_view text) {
  if (!text.starts_with('$')) throw QueryError("a path begins with $, as in '$.items[*].name'");
  JsonPath path;
  for (re2::StringPiece rest(text.data() + 1, text.size() - 1); !rest.empty();) {
    if (path.size() == kMaxJsonDepth)
      throw QueryError(fmt::format("a path has more than {} steps", kMaxJsonDepth));
    path.push_back(take_step(rest));
  }
  return path;
}

std::string path_to_member(std::string_view key) {
  static const RE2 plain(R"(\w+)");
  return RE2::FullMatch({key.data(), key.size()}, plain) ? fmt::format(".{}", key)
                                                         : fmt::format("[{}]", json_string(key));
}

}  // namespace whilst
