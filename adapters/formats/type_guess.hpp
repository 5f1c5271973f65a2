#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <whilst/types.hpp>

#include "adapters/formats/cell_reader.hpp"
#include "adapters/formats/record_parser.hpp"

namespace whilst {

/// The narrowest type that holds every value of a field seen so far, without changing any.
class TypeGuess {
 public:
  /// A value that is no number, in a field whose other values mostly are.
  struct Stray {
    std::int64_t line;
    std::string text;
  };

  void see(const Cell& cell, std::int64_t line, const CellReader& reader) {
    if (cell.kind == Cell::Kind::nested) seen_ |= kNested;
    if (!cell.is_null() && !is_plainly_text()) add(cell, line, reader);
  }
  void see_integers(std::size_t count) {
    if (is_plainly_text()) return;
    seen_ |= kInteger;
    numbers_ += count;
  }
  /// Whether only an object or an array could change it.
  bool is_plainly_text() const { return texts_ > numbers_ + kTextsToBeSure; }
  void merge(const TypeGuess& other) { seen_ |= other.seen_; }

  /// The first value that keeps a field of numbers from being one, if that is how it looks.
  std::optional<Stray> stray() const {
    return numbers_ > texts_ || commas_ == texts_ ? first_text_ : std::nullopt;
  }

  /// Type::null if there were only nulls.
  Type type() const;

 private:
  enum Sort : std::uint16_t {
    kBoolean = 1,
    kInteger = 2,
    kLongInteger = 4,  // Too long for an INT, and a DOUBLE would lose digits.
    kFraction = 8,
    kNotFinite = 16,
    kTimestamp = 32,
    kEmpty = 64,
    kText = 128,
    kNested = 256,
  };

  static constexpr std::size_t kTextsToBeSure = 100;

  void add(const Cell& cell, std::int64_t line, const CellReader& reader);
  static Sort classify(const Cell& cell, const CellReader& reader);
  static Sort classify_number(std::string_view text);

  unsigned seen_ = 0;
  std::size_t numbers_ = 0;
  std::size_t texts_ = 0;
  std::size_t commas_ = 0;  // The texts that are numbers with a comma.
  std::optional<Stray> first_text_;
};

}  // namespace whilst
