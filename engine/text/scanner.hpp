#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "engine/text/wording.hpp"

namespace whilst {

/// Reads short text from left to right. What a `take` does not find, it leaves.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }

  bool take(char c) {
    if (rest_.empty() || rest_.front() != c) return false;
    rest_.remove_prefix(1);
    return true;
  }
  /// In any letter case.
  bool take(std::string_view word) {
    if (rest_.size() < word.size() || !same_name(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  template <class Test>
  std::string_view take_while(Test test, std::size_t most = SIZE_MAX) {
    const std::string_view head = rest_.substr(0, most);
    const std::string_view taken(head.begin(), std::ranges::find_if_not(head, test));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view take_any(std::string_view characters) {
    return take_while([=](char c) { return characters.find(c) != std::string_view::npos; });
  }
  std::string_view take_digits(std::size_t most = SIZE_MAX) {
    return take_while([](char c) { return is_digit(c); }, most);
  }
  std::string_view take_letters() {
    return take_while([](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); });
  }

  /// Of just so many digits, which is below 10.
  template <std::size_t kDigits>
  std::optional<int> take_fixed() {
    if (rest_.size() < kDigits) return std::nullopt;
    int number = 0;
    for (std::size_t i = 0; i < kDigits; ++i) {
      if (!is_digit(rest_[i])) return std::nullopt;
      number = number * 10 + (rest_[i] - '0');
    }
    rest_.remove_prefix(kDigits);
    return number;
  }
  /// Of one digit or more, up to `most`, which is below 10.
  std::optional<int> take_number(std::size_t most) {
    if (!at_digit()) return std::nullopt;
    int number = 0;
    for (; most > 0 && at_digit(); --most, rest_.remove_prefix(1))
      number = number * 10 + (rest_.front() - '0');
    return number;
  }

 private:
  std::string_view rest_;
};

}  // namespace whilst
