#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <whilst/error.hpp>
#include <whilst/scalars.hpp>
#include <whilst/time.hpp>

namespace whilst {

/// The type of a column or an expression. Every type admits null. `decimal_type` makes the
/// DECIMALs.
// NOLINTNEXTLINE(performance-enum-size): the wider type holds the digits of a DECIMAL too.
enum class Type : std::uint16_t {
  null,  ///< Holds nothing but nulls, and converts to every other type.
  boolean,
  integer,
  real,
  string,
  timestamp,
  duration,
  json,
  uuid,
  date,  ///< Held as the TIMESTAMP of its midnight in UTC.
};

/// Throws QueryError unless `0 <= scale <= precision <= 38`.
constexpr Type decimal_type(int precision = Decimal::kMaxDigits, int scale = 9) {
  if (precision < 1 || precision > Decimal::kMaxDigits || scale < 0 || scale > precision) {
    throw QueryError("a DECIMAL has from 1 to 38 digits, and no more decimals than digits");
  }
  return static_cast<Type>(precision * 256 + scale);
}
constexpr int precision_of(Type decimal) { return static_cast<int>(decimal) / 256; }
constexpr int scale_of(Type decimal) { return static_cast<int>(decimal) % 256; }
constexpr bool is_decimal(Type type) { return precision_of(type) > 0; }

/// Whether a column of the type keeps its values as bytes, apart from its words.
constexpr bool holds_text(Type type) {
  return type == Type::string || (type >= Type::json && type != Type::date);
}

/// The type's name in SQL, such as "INT".
std::string_view type_name(Type type);

struct Field {
  std::string name;
  Type type = Type::null;

  bool operator==(const Field&) const = default;
};

using Schema = std::vector<Field>;

struct Null {};
inline constexpr Null null{};

/// One value of any type, for literals and for rows whose types are not known at compile time.
class Value {
 public:
  Value() = default;
  Value(Null /*unused*/) {}
  template <std::integral T>
  Value(T value) : Value(std::same_as<T, bool> ? Type::boolean : Type::integer, to_word(value)) {}
  Value(double value) : Value(Type::real, std::bit_cast<std::int64_t>(value)) {}
  Value(std::string value) : type_(Type::string), is_null_(false), text_(std::move(value)) {}
  Value(std::string_view value) : Value(std::string(value)) {}
  Value(const char* value) : Value(std::string(value)) {}
  template <class D>
  Value(std::chrono::sys_time<D> value) : Value(Type::timestamp, to_time(value)) {}
  template <class Rep, class Period>
  Value(std::chrono::duration<Rep, Period> value) : Value(Type::duration, Length(value).ticks()) {}
  Value(Decimal value);
  Value(const Uuid& value) : Value(Type::uuid, value.to_string()) {}
  Value(const Json& value) : Value(Type::json, value.text()) {}
  /// A type that holds text, from the bytes that a column holds for it.
  Value(Type type, std::string_view text) : type_(type), is_null_(false), text_(text) {}
  /// Any other type, from the 64 bits that a column holds for it.
  Value(Type type, std::int64_t word) : type_(type), is_null_(false), word_(word) {}

  static Value null_of(Type type) {
    Value value;
    value.type_ = type;
    return value;
  }

  Type type() const { return type_; }
  bool is_null() const { return is_null_; }
  bool boolean() const { return word_ != 0; }
  /// An INT, or the nanoseconds of a TIMESTAMP or DURATION.
  std::int64_t integer() const { return word_; }
  double real() const { return std::bit_cast<double>(word_); }
  /// A STRING, or the text of a JSON or a UUID.
  const std::string& string() const { return text_; }
  Decimal decimal() const;

  /// The value as a SQL literal.
  std::string to_sql() const;

  /// The same type and bits. Unlike SQL's `=`, a null equals a null.
  bool operator==(const Value&) const = default;

 private:
  template <class T>
  static std::int64_t to_word(T value) {
    const auto word = static_cast<std::int64_t>(value);
    if (std::unsigned_integral<T> && word < 0) {
      throw RunError(std::to_string(value) + " is too large for an INT");
    }
    return word;
  }

  Type type_ = Type::null;
  bool is_null_ = true;
  std::int64_t word_ = 0;
  std::string text_;
};

/// A row whose columns are known only at run time.
using Record = std::vector<Value>;

}  // namespace whilst
