#pragma once

#include <cstdint>
#include <string_view>

namespace whilst {

/// One field of a record, before it has a type.
struct Cell {
  enum class Kind : std::uint8_t {
    missing,
    no_value,  ///< JSON's null, or an empty field.
    text,      ///< Of delimited text, where anything may be a number. Not checked to be UTF-8.
    string,    ///< A JSON string, unescaped.
    number,    ///< A JSON number, as written.
    boolean,   ///< "true" or "false"
    nested,    ///< A JSON object or array, as written.
  };

  Kind kind = Kind::missing;
  std::string_view text{};
  bool quoted = false;  ///< For `text` alone.
  /// A parser may say that the text is all digits, and what they come to, to save reading it again.
  bool has_integer = false;
  std::int64_t integer = 0;

  bool is_null() const { return kind == Kind::missing || kind == Kind::no_value; }
  /// Also the `""` of a file that quotes every field, for a column that cannot hold a string.
  bool is_blank() const { return is_null() || (kind == Kind::text && text.empty()); }
};

}  // namespace whilst
