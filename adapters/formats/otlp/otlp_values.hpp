// The attributes and values of OTLP, as JSON. These throw RunError if a message is malformed.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace whilst::otlp {

/// As `append_json_string`, and quicker for text that has nothing to escape.
void append_text(std::string& json, std::string_view text);
/// From an `AnyValue`.
void append_value(std::string& json, std::string_view message, int depth = 0);
/// From some `KeyValue` messages.
void append_object(std::string& json, std::span<const std::string_view> pairs, int depth = 0);
/// One that JSON lacks is a string.
void append_real(std::string& json, double value);
/// A field of a message, or nothing. Of several, the last counts.
std::string_view bytes_of(std::string_view message, std::uint32_t number);

}  // namespace whilst::otlp
