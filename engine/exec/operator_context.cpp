#include "engine/exec/operator_context.hpp"

namespace whilst {

Distribution Distribution::moved(std::span<const std::size_t> positions) const {
  Distribution result = *this;
  for (std::size_t& column : result.key) {
    column = positions[column];
    if (column == kDropped) return {};
  }
  return result;
}

}  // namespace whilst
