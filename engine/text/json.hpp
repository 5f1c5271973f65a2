#pragma once

#include <algorithm>
#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <whilst/types.hpp>

namespace whilst {

// A JSON column holds canonical text: no spaces, one spelling of each string, no key twice in an
// object, and numbers as they were written. The functions that read it expect that.

inline constexpr std::size_t kMaxJsonDepth = 500;

/// Sets `canonical`. Returns why the text is not JSON, or nothing.
std::string_view canonicalize_json(std::string_view text, std::string& canonical);
/// Puts U+FFFD in the place of each escaped half of a surrogate pair that lacks the other, as a
/// string that was cut short may have.
void mend_surrogates(std::string& json);
/// JSON's grammar for a number, of any size.
bool is_json_number(std::string_view text);
bool is_utf8(std::string_view text);

std::string json_escape(char c);
/// In quotes.
template <class Text>
void append_json_string(Text& text, std::string_view value) {
  const auto needs_escape = [](char c) {
    return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\';
  };
  text.push_back('"');
  while (!value.empty()) {
    const std::string_view plain(value.begin(), std::ranges::find_if(value, needs_escape));
    text.append(plain);
    if (plain.size() == value.size()) break;
    text.append(json_escape(value[plain.size()]));
    value.remove_prefix(plain.size() + 1);
  }
  text.push_back('"');
}
std::string json_string(std::string_view value);
/// As an output in JSON Lines has it.
std::string to_json(const Value& value);
/// Writes what the valid text between a string's quotes stands for, which is no longer than that.
/// Returns its end.
char* unescape_json(std::string_view escaped, char* out);
/// Valid JSON without the spaces between its tokens.
void minify_json(std::string_view json, std::string& minified);
/// A string without its quotes and escapes. Any other value stays as it is.
std::string json_unquoted(std::string_view json);

/// Whether it is null, or a string that stands for null where a number or a time is wanted.
bool is_json_null_word(std::string_view json);
/// Text that compares as what the value holds: booleans, then numbers, times, other strings
/// (kJsonWord begins their keys), and last arrays and objects. A string that spells a number or an
/// ISO 8601 time counts as one.
std::string json_order_key(std::string_view json);
inline constexpr char kJsonWord = 'w';
/// By that order, in which 1 and 1.0 are equivalent.
std::weak_ordering compare_json(std::string_view a, std::string_view b);

/// Finds where a value ends, in text that may arrive in pieces. It checks only quotes and brackets.
class JsonScanner {
 public:
  /// `text` begins with the value, and with what the last call was given. Nothing if the value may
  /// go on past it. Once it has answered, it is ready for the next value.
  std::optional<std::size_t> length(std::string_view text);
  /// After `length` has given nothing: the next text will lack its first `count` bytes, which must
  /// leave at least one.
  void drop(std::size_t count) { at_ -= count; }

 private:
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  bool in_string_ = false;
};

/// Goes through an array's elements or an object's members. Any other value has none.
class JsonItems {
 public:
  explicit JsonItems(std::string_view json);
  bool next();
  /// In its quotes. Empty in an array.
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }

 private:
  std::string_view take();

  bool is_object_;
  std::string_view rest_;
  std::string_view key_;
  std::string_view value_;
};

/// These are empty if there is no such item. The key is in its quotes. A negative index counts from
/// the end.
std::string_view json_member(std::string_view json, std::string_view key);
std::string_view json_element(std::string_view json, std::int64_t index);
std::int64_t json_size(std::string_view json);

}  // namespace whilst
