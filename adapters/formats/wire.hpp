#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "adapters/formats/records/record_parser.hpp"
#include "adapters/formats/records/wire_fields.hpp"
#include "adapters/formats/values/cell_reader.hpp"
#include "adapters/options/settings.hpp"
#include "adapters/sql/time_column.hpp"

// What the fields of a record mean, whatever its format.

namespace whilst {

/// Ends the block before its first record that is not a whole event, such as an edge or a CTI.
void keep_whole_events(RecordBlock& block);

/// What the options say of an input's times.
struct TimeOptions {
  std::optional<Setting> time;
  std::optional<Setting> start;
  std::optional<Setting> end;
  /// Whether `end` is the option `duration`.
  bool end_is_length = false;
  std::optional<InputShape> shape;
  CellReader cells;
  /// Whether `time` or `start` was `arrival()`. Neither is set then.
  bool by_arrival = false;

  static TimeOptions read(Settings& settings);
};

/// Where a record's times are. With no fields, the input is a table, or is timed by arrival.
struct TimeLayout {
  struct Fields {
    std::string start;
    /// Empty for a point.
    std::string end{};
    bool end_is_length = false;

    auto fields() { return std::tie(start, end, end_is_length); }
  };

  /// A record uses the first of these whose `start` it has.
  std::vector<Fields> fields;
  TimeKind kind = TimeKind::any;
  bool by_arrival = false;
  /// For events that start on arrival: the field that says how long they last. Points have none.
  std::string length{};

  std::vector<sql::TimeColumn> columns() const;

  /// From the options, and the fields that the first event has.
  static TimeLayout choose(const TimeOptions& options, std::span<const std::string> present);
  /// Where no record can speak for the rest: each uses whichever of the usual fields it has.
  static TimeLayout for_any_record(const TimeOptions& options);
};

}  // namespace whilst
