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
  /// What it holds to pair edges.
  std::size_t state_bytes = 0;
  /// What has been sent, and not yet taken in.
  std::size_t queued_bytes = 0;
  /// Whether its CTI follows the clock, because of `InputOptions::idle`.
  bool is_idle = false;
  /// Whether it is not being read, because too much of it waits for another input.
  bool is_paused = false;
};

struct OutputStats {
  std::string name{};
  std::uint64_t events = 0;
  Time cti = kAlways;
  /// Of all the operators that feed it. Outputs may share some.
  std::size_t state_bytes = 0;
  /// The inputs whose CTIs have to move before it can give more. None if it answers at once.
  std::vector<std::string> waiting_for{};
  /// In the `edge` shape: the results whose starts have been given, and whose ends have not.
  std::size_t open = 0;
  /// Why a server has stopped computing it, if it has.
  std::string suspended{};
  /// After a reload: until its CTI has reached this, some part of it has seen too little of the
  /// past. kAlways from then on.
  Time warming_until = kAlways;
  /// If such a part looks back without bound: it has seen nothing before this. Otherwise kAlways.
  Time history_from = kAlways;
};

struct Stats {
  std::vector<InputStats> inputs{};
  std::vector<OutputStats> outputs{};
  std::uint64_t bad_rows = 0;  ///< Failed in or after an operator with state.
  /// The size of what the operators hold, without their spare capacity.
  std::size_t state_bytes = 0;
  std::size_t peak_state_bytes = 0;
  /// How many events wait in joins for another input to catch up.
  std::size_t backlog = 0;
};

}  // namespace whilst
