#pragma once

#include <whilst/array.hpp>

namespace whilst {

/// The rows in order of their words, and of position among equals.
Buffer<RowIndex> order_of(std::span<const std::int64_t> words);

}  // namespace whilst
