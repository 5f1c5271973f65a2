#pragma once

#include "live.hpp"

// The live workloads as a server's script, and as JSON Lines.

namespace whilst::bench {

inline constexpr std::string_view kSync = "{\"$sync\":1}\n";

/// The inputs `l` and `r` listen at free ports, and the output is `out`.
std::string script_of(std::string_view sql, std::string_view place = "tcp://:0");

std::string line_of(const Sent& event);
/// The lines of each input.
std::array<std::string, 2> texts_of(std::span<const Sent> events);
/// It releases every result.
std::string last_cti();

/// Every field is an integer or null, and the first two are the start and the end.
Tally tally_of(const Workload& workload, std::string_view lines);

}  // namespace whilst::bench
