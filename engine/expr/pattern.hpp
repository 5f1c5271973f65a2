#pragma once

#include <re2/re2.h>

#include <optional>
#include <span>
#include <string>
#include <whilst/column.hpp>

namespace whilst {

/// A regular expression. RE2 takes time in proportion to the text, whatever the pattern.
class Pattern {
 public:
  /// Throws QueryError if it is none.
  explicit Pattern(std::string_view text);

  const RE2& compiled() const { return compiled_; }
  /// Throws QueryError unless there is such a group.
  void check_group(std::int64_t group) const;
  /// Sets the first so many groups of the first match. One that took no part has a null pointer.
  void find(std::string_view text, std::span<re2::StringPiece> groups) const;
  /// Sets the others, given the first, which is the whole match.
  void find_within(std::string_view text, std::span<re2::StringPiece> groups) const;

 private:
  RE2 compiled_;
  /// What every match begins with.
  std::string prefix_;
};

/// Remembers where one pattern's groups lie in its matches. Those of a log repeat, even where its
/// lines do not, and RE2 finds a match several times faster than it finds the groups.
class GroupMemo {
 public:
  /// As `Pattern::find`.
  void find(const Pattern& pattern, std::string_view text, std::span<re2::StringPiece> groups);

 private:
  struct Known {
    /// With the byte on each side, which a test such as `\b` looks at.
    std::string text;
    /// The offset in that text and the length of each group. One that took no part has no offset.
    std::vector<std::pair<std::size_t, std::size_t>> groups;
  };

  /// False if it had to ask RE2.
  bool recall(const Pattern& pattern, std::string_view text, std::span<re2::StringPiece> groups);

  std::vector<Known> known_;
  std::size_t lookups_ = 0;
  /// It grows as matches repeat. While it is negative, they are not looked up.
  std::int64_t credit_ = 0;
};

/// Remembers the groups of one pattern in the strings of one column's text. A filter and the
/// projection after it share that text, so a string is matched once for all its uses, and for all
/// its copies there.
class MatchMemo {
 public:
  /// Forgets all, unless both are those of the last call. They must last while `extract` is called.
  void turn_to(const Pattern& pattern, const Column& column);
  /// The text is one of the column's.
  std::optional<std::string_view> extract(std::string_view text, std::size_t group);
  bool is_of(const Pattern& pattern) const { return source_ == pattern.compiled().pattern(); }

 private:
  struct Known {
    std::string_view text;
    std::uint64_t turn = 0;
    /// Among `groups_`.
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

  void forget();

  const Pattern* pattern_ = nullptr;
  std::string source_;
  Array<char> text_;
  std::uint64_t turn_ = 1;
  std::vector<Known> known_;
  std::vector<re2::StringPiece> groups_;
  GroupMemo matches_;
};

}  // namespace whilst
