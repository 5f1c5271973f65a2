#pragma once

#include "operators/aggregate/window_series.hpp"

// The windows in which a group has no event. An aggregate knows nothing of those.

namespace whilst {

/// Given points whose columns are all their key: each window that holds none of a key's points, and
/// starts less than `length` after one. `detail` tells it from others.
NodePtr make_windows_after(const NodePtr& points, const WindowSeries& series, Time length,
                           std::string detail);

/// Given events that have no columns and do not overlap: each window that lies wholly within one.
NodePtr make_windows_within(const NodePtr& events, const WindowSeries& series, std::string detail);

}  // namespace whilst
