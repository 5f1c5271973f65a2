#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <whilst/types.hpp>

#include "adapters/formats/values/cell_reader.hpp"

namespace whilst {

/// The narrowest type that holds every value of a field seen so far, without changing any.
class TypeGuess {
 public:
  /// A DOUBLE gives back any number with so many.
  static constexpr std::size_t kDigitsOfDouble = 15;

  struct Example {
    std::int64_t line;
    std::string text;
  };

  void see(const Cell& cell, std::int64_t line, const CellReader& reader) {
    if (cell.kind == Cell::Kind::nested) seen_ |= kNested;
    if (cell.is_null() || is_plainly_text()) return;
    if (!cell.has_integer || cell.text.size() > kDigitsOfDouble) {
      add(cell, line, reader);
      return;
    }
    seen_ |= kInteger;
    whole_digits_ = std::max(whole_digits_, std::ssize(cell.text));
    ++typed_;
  }
  /// Whether the type would stay if it saw this too.
  bool would_hold(const Cell& cell, const CellReader& reader) const;
  /// Whether that is so of all but objects and arrays.
  bool has_text() const { return (seen_ & kText) != 0; }
  /// Whether only an object or an array could change it.
  bool is_plainly_text() const { return texts_ > typed_ + kTextsToBeSure; }
  void merge(const TypeGuess& other);

  /// Type::null if there were only nulls.
  Type type() const;
  bool has_no_values() const { return (seen_ & ~unsigned{kEmpty | kNullWord}) == 0; }
  bool has_times() const { return (seen_ & kTimestamp) != 0; }
  /// The first value that keeps a field of numbers or times from being one, if that is how it
  /// looks.
  std::optional<Example> stray() const;
  /// For a STRING whose values all look like numbers or amounts: the one that looks least so.
  std::optional<Example> amount() const;

  /// Whether a value that was not seen would be the same in a column of the guessed `type`, if it
  /// can be read as one at all.
  static bool would_keep(const Cell& cell, Type type, const CellReader& reader);

 private:
  enum Sort : std::uint16_t {
    kBoolean = 1U << 0U,
    kInteger = 1U << 1U,
    kLongInteger = 1U << 2U,  // Too long for an INT.
    kFraction = 1U << 3U,
    kNotFinite = 1U << 4U,
    kTimestamp = 1U << 5U,
    kEmpty = 1U << 6U,
    kNullWord = 1U << 7U,
    kText = 1U << 8U,
    kNested = 1U << 9U,
    // These go with the sort of a number.
    kSpaced = 1U << 10U,  // Grouped by plain spaces, as a telephone number may be.
    kPastDouble = 1U << 11U,
    kWholePastDouble = 1U << 12U,
    kNotWhole = 1U << 13U,
  };

  static constexpr std::size_t kTextsToBeSure = 100;

  void add(const Cell& cell, std::int64_t line, const CellReader& reader);
  unsigned classify(const Cell& cell, const CellReader& reader);
  unsigned classify_number(std::string_view text);
  void add_text(const Cell& cell, std::int64_t line);
  Type type_of_numbers() const;

  unsigned seen_ = 0;
  /// The most that a number has had, before and after its point.
  std::int64_t whole_digits_ = 0;
  std::int64_t decimals_ = 0;
  std::size_t typed_ = 0;  // Numbers and times.
  std::size_t texts_ = 0;
  std::size_t commas_ = 0;   // The texts that are numbers with a comma.
  std::size_t amounts_ = 0;  // Those that look like numbers in any way, and are not codes.
  std::optional<Example> first_text_;
  std::optional<Example> amount_;
};

}  // namespace whilst
