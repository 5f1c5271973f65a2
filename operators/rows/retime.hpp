#pragma once

#include "operators/common/start_range.hpp"

namespace whilst {

/// The `starts.function` of a side that is lengthened to meet the other.
inline constexpr const char* kReach = "the reach of a range join";

/// `[s, s + length)` for each event. `kind` is the length's. `starts.function` tells apart
/// those that differ in their ranges.
NodePtr make_lasting(const NodePtr& input, Time length, TimeKind kind, const StartRange& starts);

/// The length may be negative.
NodePtr make_shift(const NodePtr& input, Time length, TimeKind kind);
/// Each event ends at the time in the column, which is after its start, or null for never.
NodePtr make_ending_at(const NodePtr& input, std::size_t column);
NodePtr make_forever(const NodePtr& input);
/// Each event becomes a row that is live at all times.
NodePtr make_table_of(const NodePtr& input);

}  // namespace whilst
