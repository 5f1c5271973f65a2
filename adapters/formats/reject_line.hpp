#pragma once

#include <string>
#include <whilst/error.hpp>

namespace whilst {

/// The reject as a line of JSON, with its line end.
std::string reject_line(const Reject& reject);

/// What became of it: "skipped", "dropped" or "adjusted".
std::string_view fate_of(const Reject& reject);

}  // namespace whilst
