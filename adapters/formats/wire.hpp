#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "adapters/formats/records/record_parser.hpp"
#include "adapters/formats/values/cell_reader.hpp"
#include "adapters/options/settings.hpp"

// What the fields of a record mean, whatever its format.

namespace whilst {

inline constexpr std::string_view kEdgeField = "$edge";
inline constexpr std::string_view kIdField = "$id";
inline constexpr std::string_view kCtiField = "$cti";
inline constexpr std::string_view kSyncField = "$sync";
inline constexpr std::string_view kOutputField = "$output";
inline constexpr std::array kWireFields = {kEdgeField, kIdField, kCtiField, kSyncField,
                                           kOutputField};

/// The slots of the wire fields, in a map that `wire_field_map` made.
enum WireSlot : std::uint8_t { kEdgeSlot, kIdSlot, kCtiSlot, kSyncSlot };

FieldMap wire_field_map(bool learns);

/// Whether the record is an event, as opposed to a CTI or a request for an acknowledgement.
inline bool is_event(const TextRecord& record) {
  return record.cells[kCtiSlot].is_blank() && record.cells[kSyncSlot].is_blank();
}

/// Whether each of its records is a whole event.
inline bool has_only_intervals(const RecordBlock& block) {
  return std::ranges::none_of(block.fields(), [](const RecordBlock::Field& field) {
    return field.slot < kWireFields.size();
  });
}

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

  /// The names of all the fields.
  std::vector<std::string> names() const;

  /// From the options, and the fields that the first event has.
  static TimeLayout choose(const TimeOptions& options, std::span<const std::string> present);
  /// Where no record can speak for the rest: each uses whichever of the usual fields it has.
  static TimeLayout for_any_record(const TimeOptions& options);
};

}  // namespace whilst
