#pragma once

#include <whilst/events.hpp>

#include "streams.hpp"

// The same events, as other kinds of input.

namespace whilst::bench {

/// Keys such as "host-17.example".
EventBatch with_text_keys(const Events& events);
/// The key in two columns, of which neither would do alone.
EventBatch with_two_keys(const Events& events);
/// A start edge and an end edge for each, in order of time, and with no ids.
EventBatch as_edges(const Events& events);

}  // namespace whilst::bench
