#pragma once

#include <string>
#include <vector>

#include "engine/text/times.hpp"
#include "engine/time/calendar.hpp"

// The patterns of glibc's strptime and strftime in the C locale, and `%f` for the fraction of a
// second. The constructors throw QueryError for a code that would not be honoured.

namespace whilst {

/// A character that stands for itself, or a `%` and what follows it.
struct PatternItem {
  bool is_code;
  char letter;
  /// What stands between the `%` and the letter.
  std::string modifiers{};
};

class ParsePattern {
 public:
  explicit ParsePattern(std::string_view pattern);

  const std::string& text() const { return text_; }
  bool has_year() const { return has_any("YyGgs"); }
  bool has_day() const { return has_any("dej"); }
  bool has_offset() const { return has_any("zs"); }
  /// `year` is for a pattern that has none.
  WrittenTime parse(std::string_view text, int year = 0) const;

 private:
  void add(std::string_view pattern);
  bool has_any(std::string_view codes) const;
  void check_combination() const;

  std::string text_;
  std::vector<PatternItem> items_;
};

class FormatPattern {
 public:
  explicit FormatPattern(std::string_view pattern);
  /// The text lasts until the next call, so only one thread may use it.
  std::string_view format(Time time, const TimeZone& zone) const;

 private:
  std::string format_anew(Time time, const TimeZone& zone) const;

  std::vector<PatternItem> items_;
  bool has_fraction_;
  // Times come mostly in order, and many in one second.
  mutable std::optional<Time> last_time_;
  mutable std::optional<TimeZone> last_zone_;
  mutable std::string last_text_;
};

}  // namespace whilst
