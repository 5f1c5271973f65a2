#pragma once

#include <set>
#include <string>

#include "engine/plan/warm_up.hpp"

namespace whilst {

class Graph;

/// What a graph needs to know, beyond the two plans, to go on with another. The sets have names.
struct Reload {
  /// By the wall clock.
  Time now = kAlways;
  /// The inputs that begin again with nothing.
  std::set<std::string> replaced_inputs{};
  /// Those whose rows are live from when they are first sent, if they are new.
  std::set<std::string> listed_inputs{};
  /// The outputs whose subscribers have seen nothing of the old ones' results.
  std::set<std::string> moved_outputs{};
  /// If not, user code is given the state of the code that had its name.
  bool has_same_code = false;
  /// It has run some outputs of a later generation up to now, and loses their operators.
  Graph* filled = nullptr;
  /// When the run last began to listen.
  Time began = kAlways;
};

/// What a reload does to one output.
struct OutputChange {
  enum class Fate : std::uint8_t { kept, changed, added, removed };

  std::string name;
  Fate fate;
  /// Of its operators with state, as `explain` words them.
  std::vector<std::string> kept{};
  std::vector<std::string> fresh{};
  std::vector<std::string> dropped{};
  WarmUp warm_up{};
  /// Whether it would not be right at once.
  bool needs_history = false;
  /// The least CTI of its inputs, and from when it would need their events to be right then.
  Time inputs_reached = kAlways;
  Time looks_back_to = kAlways;
  /// Without that, the reload is refused.
  bool lacks_events = false;
  /// The inputs that go on, and whose whole past one of its new parts would need.
  std::set<std::string> needed_pasts{};
};

/// Throws QueryError.
[[noreturn]] void refuse_for_lack_of_events(const std::string& output);

/// What a stream holds at one moment.
struct LiveStream {
  Batch events;
  /// Some of them may be of events that it has yet to give.
  Closes closes{};
  Time cti = kAlways;
};

}  // namespace whilst
