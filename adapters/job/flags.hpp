#pragma once

#include "adapters/job/bindings.hpp"

namespace whilst {

/// Reads -i, -o, --with, --set, or a flag that is an option of every output. Throws QueryError for
/// any other.
void add_flag(Bindings& bindings, const std::string& flag, const std::string& value);

}  // namespace whilst
