#pragma once

#include <cstdint>
#include <whilst/types.hpp>

#include "adapters/formats/record_parser.hpp"

namespace whilst {

/// The narrowest type that holds every value of a field seen so far, without changing any.
class TypeGuess {
 public:
  void see(const Cell& cell) {
    if (!cell.is_null() && (seen_ & kText) == 0) seen_ |= classify(cell);
  }
  void merge(const TypeGuess& other) { seen_ |= other.seen_; }

  /// Type::null if there were only nulls.
  Type type() const;

 private:
  enum Sort : std::uint8_t {
    kBoolean = 1,
    kInteger = 2,
    kLongInteger = 4,  // Too long for an INT, and a DOUBLE would lose digits.
    kFraction = 8,
    kNotFinite = 16,
    kTimestamp = 32,
    kEmpty = 64,
    kText = 128,
  };

  static Sort classify(const Cell& cell);
  static Sort classify_number(std::string_view text);

  unsigned seen_ = 0;
};

}  // namespace whilst
