#include "engine/expr/pattern.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// Whether it may have `^`, or a test of a word's boundary.
bool may_look_behind(std::string_view pattern) {
  static const RE2 assertion(R"(\\[bBA]|(?:^|[^[]|\\\[)\^)", RE2::Latin1);
  return RE2::PartialMatch({pattern.data(), pattern.size()}, assertion);
}

}  // namespace

Pattern::Pattern(std::string_view text) : compiled_({text.data(), text.size()}, RE2::Quiet) {
  if (!compiled_.ok()) {
    throw QueryError(fmt::format("{} is not a regular expression: {}", quote(text),
                                 printable(compiled_.error())));
  }
  constexpr int kLongestPrefix = 8;
  std::string greatest;
  // The range is that of the matches at a text's start.
  if (compiled_.NumberOfCapturingGroups() == 0 || may_look_behind(text) ||
      !compiled_.PossibleMatchRange(&prefix_, &greatest, kLongestPrefix))
    prefix_.clear();
  prefix_.erase(std::ranges::mismatch(prefix_, greatest).in1, prefix_.end());
}

void Pattern::check_group(std::int64_t group) const {
  const int groups = compiled_.NumberOfCapturingGroups();
  if (group >= 0 && group <= groups) return;
  throw QueryError(fmt::format("{} has {}, so there is no group {}", quote(compiled_.pattern()),
                               count_of(static_cast<std::size_t>(groups), "group"), group));
}

/// Finding the groups of a match whose start is known takes RE2 one pass in place of three.
void Pattern::find(std::string_view text, std::span<re2::StringPiece> groups) const {
  const std::size_t first = text.find(prefix_);
  const auto match = [&](RE2::Anchor anchor) {
    return compiled_.Match({text.empty() ? "" : text.data(), text.size()}, first, text.size(),
                           anchor, groups.data(), static_cast<int>(groups.size()));
  };
  const bool found = first != std::string_view::npos &&
                     ((!prefix_.empty() && match(RE2::ANCHOR_START)) || match(RE2::UNANCHORED));
  if (!found) std::ranges::fill(groups, re2::StringPiece());
}

void Pattern::find_within(std::string_view text, std::span<re2::StringPiece> groups) const {
  const auto first = static_cast<std::size_t>(groups[0].data() - text.data());
  compiled_.Match({text.data(), text.size()}, first, first + groups[0].size(), RE2::ANCHOR_BOTH,
                  groups.data(), static_cast<int>(groups.size()));
}

void GroupMemo::find(const Pattern& pattern, std::string_view text,
                     std::span<re2::StringPiece> groups) {
  constexpr std::int64_t kTrialRows = 4096;
  constexpr std::int64_t kRowsAtRest = 32 * kTrialRows;
  if (credit_ < 0 || groups.size() == 1 || text.empty()) {
    credit_ += static_cast<std::int64_t>(credit_ < 0);
    pattern.find(text, groups);
    return;
  }
  if (credit_ == 0) credit_ = kTrialRows;
  pattern.find(text, groups.first(1));
  if (groups[0].data() == nullptr) {
    std::ranges::fill(groups, re2::StringPiece());
    return;
  }
  credit_ = std::min(kTrialRows, credit_ + (recall(pattern, text, groups) ? 1 : -1));
  if (credit_ == 0) credit_ = -kRowsAtRest;
}

bool GroupMemo::recall(const Pattern& pattern, std::string_view text,
                       std::span<re2::StringPiece> groups) {
  constexpr std::size_t kSlots = 4096;
  constexpr std::size_t kLongestKept = 256;
  const auto first = static_cast<std::size_t>(groups[0].data() - text.data());
  const std::size_t before = std::min<std::size_t>(first, 1);
  const std::string_view around = text.substr(first - before, before + groups[0].size() + 1);
  // It grows with use, since a memo may soon be given to another pattern.
  known_.resize(std::bit_ceil(std::min(++lookups_, kSlots)));
  Known& known = known_[XXH3_64bits(around.data(), around.size()) & (known_.size() - 1)];
  if (known.groups.size() >= groups.size() && known.text == around &&
      known.groups[0] == std::pair(before, groups[0].size())) {
    for (std::size_t i = 1; i < groups.size(); ++i) {
      const auto [offset, size] = known.groups[i];
      groups[i] = {offset == SIZE_MAX ? nullptr : around.data() + offset, size};
    }
    return true;
  }
  pattern.find_within(text, groups);
  if (around.size() > kLongestKept) return false;
  known.text = around;
  known.groups.clear();
  for (const re2::StringPiece group : groups) {
    known.groups.emplace_back(
        group.data() == nullptr ? SIZE_MAX : static_cast<std::size_t>(group.data() - around.data()),
        group.size());
  }
  return false;
}

void MatchMemo::turn_to(const Pattern& pattern, const Column& column) {
  constexpr std::size_t kSlots = std::size_t{1} << 13U;
  if (!is_of(pattern)) matches_ = {};
  if (!is_of(pattern) || column.text().data() != text_.data()) forget();
  pattern_ = &pattern;
  source_ = pattern.compiled().pattern();
  text_ = column.text();
  known_.resize(kSlots);
}

void MatchMemo::forget() {
  groups_.clear();
  ++turn_;
}

std::optional<std::string_view> MatchMemo::extract(std::string_view text, std::size_t group) {
  // With more groups than these RE2 is slower, so those are not asked for in vain.
  constexpr std::size_t kQuickGroups = 4;
  Known& known = known_[XXH3_64bits(text.data(), text.size()) & (known_.size() - 1)];
  if (known.turn != turn_ || known.count <= group || known.text != text) {
    if (groups_.size() > kQuickGroups * known_.size()) forget();
    const auto all = static_cast<std::size_t>(pattern_->compiled().NumberOfCapturingGroups());
    const std::size_t count = (all <= kQuickGroups ? all : group) + 1;
    known = {text, turn_, static_cast<std::uint32_t>(groups_.size()),
             static_cast<std::uint32_t>(count)};
    groups_.resize(groups_.size() + count);
    matches_.find(*pattern_, text, std::span(groups_).last(count));
  }
  const re2::StringPiece part = groups_[known.first + group];
  if (part.data() == nullptr) return std::nullopt;
  return std::string_view(part.data(), part.size());
}

}  // namespace whilst
