#pragma once

#include "adapters/connectors/columns/dataset.hpp"
#include "adapters/formats/wire.hpp"

namespace whilst {

/// An input's lifetimes, where its columns hold them as they are, so that none need be spelt out.
class ColumnTimes {
 public:
  /// `fields` is null for a table.
  ColumnTimes(const Dataset& dataset, const TimeLayout::Fields* fields, const TimeOptions& options,
              TimeKind kind);

  /// The field of the starts, if they are such.
  std::optional<std::size_t> start_field() const { return start_; }
  /// One of its values as a time. Nothing if it is null or out of range.
  std::optional<Time> time_of(const Value& value) const;
  /// Empty if one of the starts needs a closer look.
  Array<Time> starts(const Chunk& chunk) const;
  /// The same for the ends.
  Array<Time> ends(const Chunk& chunk, const Array<Time>& starts) const;

 private:
  /// The nanoseconds or ticks in one of that type. 0 if its values must be spelt out.
  Time unit_of(Type type, bool is_local) const;

  TimeKind kind_;
  Time unit_of_numbers_ = 0;
  bool has_zone_;
  bool has_points_ = true;
  bool end_is_length_ = false;
  bool is_end_computed_ = false;
  std::optional<std::size_t> start_;
  std::optional<std::size_t> end_;
};

}  // namespace whilst
