#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include <whilst/time.hpp>

namespace whilst {

struct InputStats {
  std::string name{};
  std::uint64_t events = 0;    ///< Admitted. The two edges of an event count once.
  std::uint64_t late = 0;      ///< Dropped for being late.
  std::uint64_t adjusted = 0;  ///< Late, and moved to the CTI.
  std::uint64_t bad = 0;       ///< Malformed, or failed in an expression ahead of any state.
  std::uint64_t empty = 0;     ///< Dropped under Empty::drop.
  Time cti = kAlways;
};

struct OutputStats {
  std::string name{};
  std::uint64_t events = 0;
  Time cti = kAlways;
};

struct Stats {
  std::vector<InputStats> inputs{};
  std::vector<OutputStats> outputs{};
  std::uint64_t bad_rows = 0;  ///< Failed in or after an operator with state.
  /// The size of what the operators hold, without their spare capacity.
  std::size_t state_bytes = 0;
  std::size_t peak_state_bytes = 0;
};

}  // namespace whilst
