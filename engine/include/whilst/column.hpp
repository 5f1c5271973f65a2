#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <whilst/array.hpp>
#include <whilst/types.hpp>

namespace whilst {

/// An immutable column. Every type is one 64-bit word a row, so most code need not know the type:
/// a BOOL is 0 or 1, a DOUBLE is its bits, and a STRING is an offset and a length in shared text. A
/// JSON, a UUID and a DECIMAL are held as a STRING is.
class Column {
 public:
  static constexpr unsigned kLengthBits = 28;
  static constexpr std::size_t kMaxStringBytes = (std::size_t{1} << kLengthBits) - 1;

  Column() = default;
  /// `nulls` is 1 where a row is null, or empty if none is. Make strings with a ColumnBuilder.
  Column(Type type, Array<std::int64_t> words, Array<std::uint8_t> nulls = {},
         Array<char> text = {})
      : type_(type), words_(std::move(words)), nulls_(std::move(nulls)), text_(std::move(text)) {}

  static Column repeat(const Value& value, std::size_t count);

  Type type() const { return type_; }
  std::size_t size() const { return words_.size(); }
  /// The word of a null row means nothing.
  const Array<std::int64_t>& words() const { return words_; }
  const Array<std::uint8_t>& nulls() const { return nulls_; }
  const Array<char>& text() const { return text_; }

  bool is_null(std::size_t row) const { return !nulls_.empty() && nulls_[row] != 0; }
  bool boolean(std::size_t row) const { return words_[row] != 0; }
  /// An INT, or the nanoseconds of a TIMESTAMP or DURATION.
  std::int64_t integer(std::size_t row) const { return words_[row]; }
  double real(std::size_t row) const { return std::bit_cast<double>(words_[row]); }
  std::string_view string(std::size_t row) const { return unpack(words_[row], text_.data()); }
  Decimal decimal(std::size_t row) const;
  Value value(std::size_t row) const;

  Column slice(std::size_t first, std::size_t count) const;
  Column gather(std::span<const RowIndex> rows) const;

 private:
  friend class ColumnBuilder;

  static std::int64_t pack(std::size_t offset, std::size_t length) {
    return static_cast<std::int64_t>(offset << kLengthBits | length);
  }
  static std::string_view unpack(std::int64_t word, const char* text) {
    const auto bits = static_cast<std::uint64_t>(word);
    return {text + (bits >> kLengthBits), bits & kMaxStringBytes};
  }

  Type type_ = Type::null;
  Array<std::int64_t> words_;
  Array<std::uint8_t> nulls_;
  Array<char> text_;
};

/// Makes a Column by appending. It copies the text of strings, so it pins nothing else in memory.
/// What is added must be of the builder's type.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Type type) : type_(type) {}

  Type type() const { return type_; }
  std::size_t size() const { return words_.size(); }
  std::size_t bytes() const { return words_.bytes() + nulls_.bytes() + text_.bytes(); }

  void reserve(std::size_t rows, std::size_t text_bytes = 0) {
    words_.prepare(rows);
    text_.prepare(text_bytes);
  }
  void add_null();
  /// A BOOL, an INT, or the nanoseconds of a TIMESTAMP or DURATION.
  void add_integer(std::int64_t value) {
    words_.push_back(value);
    if (!nulls_.empty()) nulls_.push_back(0);
  }
  void add_real(double value) { add_integer(std::bit_cast<std::int64_t>(value)); }
  /// Throws RunError past Column::kMaxStringBytes.
  void add_string(std::string_view value);
  /// Rounds it to the type's scale. Throws RunError if it is too large.
  void add_decimal(Decimal value);
  void add(const Value& value);
  void append(const Column& column);
  /// Keeps only `rows`, and lets go of the other rows' text unless that is little.
  void retain(std::span<const RowIndex> rows);

  bool is_null(std::size_t row) const { return !nulls_.empty() && nulls_[row] != 0; }
  std::int64_t integer(std::size_t row) const { return words_[row]; }
  std::string_view string(std::size_t row) const {
    return Column::unpack(words_[row], text_.data());
  }

  /// What has been added so far, without a copy. Adding may go on.
  Column share() const { return {type_, words_.share(), nulls_.share(), text_.share()}; }

 private:
  std::int64_t store(std::string_view text);

  Type type_;
  Buffer<std::int64_t> words_;
  Buffer<std::uint8_t> nulls_;  // Empty until the first null.
  Buffer<char> text_;
};

}  // namespace whilst
