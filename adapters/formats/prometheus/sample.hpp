// A sample as a line of Prometheus's text: `name{label="text"} 1.5 1700000000000`.

#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <whilst/time.hpp>

namespace whilst::prometheus {

/// In the place of a value, it says that the series has ended.
inline constexpr std::string_view kStale = "Stale";

struct Label {
  std::string_view name;
  std::string_view value;
};

/// Whether Prometheus 2 takes the character in the name of a label.
inline bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}
/// With `_` for each other character, and before a first digit.
std::string as_name(std::string_view text);

/// Sorts them by name, and drops the empty ones. False if two have one name.
bool put_in_order(std::vector<Label>& labels);
/// The labels are in order.
void append_series(std::string& text, std::string_view name, const std::vector<Label>& labels);

struct Sample {
  std::string_view name;
  /// In order.
  std::vector<Label> labels;
  /// Empty unless the line spells it as `append_series` does, with nothing escaped.
  std::string_view plain_series;
  std::string_view value;
  std::optional<Time> time;

  /// Returns why the line is none, or nothing. The views last until the next call.
  std::string_view parse(std::string_view line);

 private:
  bool take(char c);
  void skip_blanks();
  std::string_view take_word();
  std::optional<std::string_view> take_quoted();
  bool take_labels();

  std::string_view rest_;
  bool is_plain_ = true;
  std::deque<std::string> unescaped_;
};

}  // namespace whilst::prometheus
