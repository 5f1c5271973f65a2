#pragma once

#include <functional>

#include "engine/runtime/entry.hpp"

namespace whilst {

/// Takes an input's events, CTIs, bad records and end, each with the copies of its records, if any
/// were made.
using DecoderTarget = std::function<void(Entry::Body, std::string copies)>;

SendResult send_to(BatchProducer& producer, Entry::Body body, std::string copies);

/// For a reader that has nobody to tell if the input is closed. The producer must outlive the
/// result.
DecoderTarget target_of(BatchProducer& producer);

}  // namespace whilst
