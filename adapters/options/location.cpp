#include "adapters/options/location.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

// How much of a long line is shown on each side of the caret.
constexpr std::size_t kContextBytes = 80;

std::string shown(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '\t', ' ');
  return printable(spaced);
}

}  // namespace

Location Location::of_argument(std::string_view flag, std::string_view value) {
  auto source = std::make_shared<SourceText>(SourceText{"", fmt::format("{} {}", flag, value)});
  return {source, flag.size() + 1, source->text.size()};
}

std::string_view Location::text() const {
  return std::string_view(source_->text).substr(begin_, end_ - begin_);
}

std::size_t Location::line_begin() const {
  return std::string_view(source_->text).substr(0, begin_).rfind('\n') + 1;
}

std::string Location::position() const {
  const std::string_view before = std::string_view(source_->text).substr(0, begin_);
  const auto column = std::ranges::count(before.substr(line_begin()), false, is_continuation);
  return fmt::format("{}:{}:{}", source_->name, std::ranges::count(before, '\n') + 1, column + 1);
}

std::string Location::excerpt() const {
  const std::string_view all = source_->text;
  const std::size_t line_end = std::min(all.find_first_of("\r\n", begin_), all.size());
  std::size_t from = std::max(line_begin(), begin_ - std::min(begin_, kContextBytes));
  std::size_t to = std::min(line_end, begin_ + kContextBytes);
  while (from < begin_ && is_continuation(all[from])) ++from;
  while (to < line_end && is_continuation(all[to])) ++to;

  const std::string before =
      (from > line_begin() ? "…" : "") + shown(all.substr(from, begin_ - from));
  const std::size_t marked = display_width(shown(all.substr(begin_, std::min(end_, to) - begin_)));
  return fmt::format("  {}{}{}\n  {}{}", before, shown(all.substr(begin_, to - begin_)),
                     to < line_end ? "…" : "", std::string(display_width(before), ' '),
                     std::string(std::max<std::size_t>(marked, 1), '^'));
}

void Location::fail(std::string_view cause) const {
  if (source_ == nullptr) throw QueryError(std::string(cause));
  const std::string place = source_->name.empty() ? "" : position() + ": ";
  throw LocatedError(fmt::format("{}{}\n{}", place, cause, excerpt()), source_->name,
                     std::string(cause));
}

}  // namespace whilst
