#pragma once

#include <whilst/data_frame.hpp>

#include "adapters/formats/decoder_target.hpp"
#include "engine/exec/input_spec.hpp"

namespace whilst {

/// Gives `target` the events and bad records of a frame, for an input that a host program feeds.
/// Throws QueryError first if it lacks the times for that.
void decode_frame(const DataFrame& frame, const InputSpec& input, const DecoderTarget& target);

}  // namespace whilst
