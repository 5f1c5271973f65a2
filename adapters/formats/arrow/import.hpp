#pragma once

#include <cstring>
#include <map>
#include <whilst/column.hpp>

#include "adapters/formats/arrow/arrow_type.hpp"

// From Arrow's arrays to columns.

namespace whilst {

struct Imported {
  Column values;
  /// The values that do not fit the column's type, as text, by their rows. They are null in it.
  std::map<RowIndex, std::string> misfits{};
};

/// Some rows of an array.
struct ArrowSlice {
  const ArrowType& type;
  const ArrowArray& array;
  /// It keeps the array alive.
  const std::shared_ptr<const void>& owner;
  /// In its buffers, so with its offset.
  std::size_t first;
  std::size_t size;

  template <class T>
  T at(std::size_t row, std::size_t buffer = 1) const {
    T value;
    std::memcpy(&value, bytes(buffer) + (first + row) * sizeof(T), sizeof(T));
    return value;
  }
  const char* bytes(std::size_t buffer) const {
    return static_cast<const char*>(array.buffers[buffer]);
  }
  bool bit(std::size_t row, std::size_t buffer) const {
    return (static_cast<unsigned char>(bytes(buffer)[(first + row) / 8]) >> (first + row) % 8 &
            1U) != 0;
  }
  bool may_have_nulls() const { return array.null_count != 0 && array.buffers[0] != nullptr; }
  bool is_null(std::size_t row) const { return may_have_nulls() && !bit(row, 0); }

  /// These two throw RunError if it lacks those rows.
  ArrowSlice child(std::size_t index, std::size_t from, std::size_t count) const;
  ArrowSlice dictionary(std::size_t from, std::size_t count) const;
};

/// Its values, of the type that `ArrowType::type` says.
Imported import_column(const ArrowSlice& slice);
/// One field of a record batch.
Imported import_field(const ArrowType& type, const SharedArray& batch, std::size_t field,
                      std::size_t first, std::size_t count);

// The parts of that.
Imported import_nested(const ArrowSlice& slice);
Imported import_scalars(const ArrowSlice& slice);

}  // namespace whilst
