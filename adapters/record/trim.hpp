#pragma once

#include "adapters/record/record_options.hpp"
#include "adapters/store/disk.hpp"

namespace whilst::record {

/// Drops a recording's oldest segments until it keeps to the limits, with `room` bytes to spare.
/// The newest always stays. What a replay cannot do without is carried over: the rows of tables,
/// the open rows of reloaded files, and the ends of inputs.
void trim(store::Folder& folder, const Limits& limits, std::size_t room);

}  // namespace whilst::record
