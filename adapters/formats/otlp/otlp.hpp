// OpenTelemetry's protocol. Each span, log record and data point becomes a line of JSON.

#pragma once

#include <optional>
#include <whilst/time.hpp>

#include "adapters/formats/protobuf/translation.hpp"

namespace whilst::otlp {

enum class Signal : std::uint8_t { traces, logs, metrics };

/// These add the records of an export request, and throw RunError if it is malformed. `arrival` is
/// for log records that have no time.
void translate_protobuf(std::string_view message, Signal signal, std::optional<Time> arrival,
                        Translation& out);
/// The document says which signal it has. False if it has none.
bool translate_json(std::string_view document, std::optional<Time> arrival, Translation& out);

/// The body of the reply to a request that has been taken, or else one of `google.rpc.Status`.
std::string export_response(Signal signal, std::uint64_t rejected, const std::string& reason,
                            bool is_json);
std::string status_message(const std::string& reason, bool is_json);

}  // namespace whilst::otlp
