#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "adapters/formats/records/record_parser.hpp"

// The fields of a record that are not columns.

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

inline FieldMap wire_field_map(bool learns) {
  FieldMap fields(learns);
  for (const std::string_view name : kWireFields) fields.add(name);
  return fields;
}

/// Whether the record is an event, as opposed to a CTI or a request for an acknowledgement.
inline bool is_event(const TextRecord& record) {
  return record.cells[kCtiSlot].is_blank() && record.cells[kSyncSlot].is_blank();
}

}  // namespace whilst
