#pragma once

#include <functional>

#include "engine/time/bounds.hpp"

namespace whilst {

/// How `why` gets from a node's result back to the events that made it.
struct Lookback {
  enum class Kind : std::uint8_t {
    each,      ///< A result is one event's, and begins with its columns.
    merges,    ///< A result is made of all the events with its key that it overlaps.
    replaces,  ///< As `each`, but the next event with the key ends it.
    follows,   ///< A result is there for want of events, after the last with its key.
    nothing,   ///< No event in particular makes a result.
  };

  Kind kind = Kind::each;
  /// From bounds on a result, those on an event that could make one. They may be too wide.
  std::function<Bounds(Bounds)> sources = std::identity();
  /// How long an event must have been live before its result is.
  Time held_for = 0;
  /// If not 0, a result reads so many of its key's latest events.
  std::size_t latest = 0;
  /// Whether events at any distance from an instant can count towards the result at it.
  bool is_unbounded = false;
  /// Whether the node only serves the next one, so that a user has not written it.
  bool is_implied = false;
  /// Whether its results' values depend on when their events started.
  bool reads_starts = false;
  /// It has forgotten an event so long after that started.
  Time within = kForever;

  /// For an operator that ignores the ends of its events.
  static Bounds by_start(Bounds result) { return {result.starts}; }
  static Bounds any_time(Bounds /*result*/) { return {}; }
};

}  // namespace whilst
