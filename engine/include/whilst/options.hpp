#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include <whilst/time.hpp>

namespace whilst {

/// How an input's CTI moves by itself. Explicit CTIs count in every mode.
enum class Advance : std::uint8_t {
  manual,      ///< It does not.
  increasing,  ///< To the greatest start or end edge's end seen, minus the delay.
  strict,      ///< To one tick past the greatest start seen.
  clock,       ///< To the wall clock, minus the delay.
};

/// How the producers of an input share its CTI.
enum class Progress : std::uint8_t {
  shared,        ///< The events and CTIs of any of them move it.
  per_producer,  ///< Each has its own, and the input's is the least of those that are not idle.
};

/// What happens to an event that starts before its input's CTI.
enum class Late : std::uint8_t {
  fail,
  drop,
  adjust,  ///< It starts at the CTI, or is dropped if it ends by then.
  admit,   ///< The same, but it is never dropped. In a live run, an output that only filters and
           ///< projects gets it as it is.
};

/// What happens to an interval whose end equals its start.
enum class Empty : std::uint8_t { point, drop };

/// What happens to a bad record.
enum class OnError : std::uint8_t { fail, skip };

struct InputOptions {
  TimeKind time = TimeKind::any;
  /// The default is `increasing` if there is a delay, and otherwise `manual`.
  std::optional<Advance> advance{};
  std::optional<Length> delay{};
  /// After so long with no accepted record, the CTI follows the clock, less this and the delay.
  std::optional<Duration> idle{};
  /// The default is `per_producer` in a live run, and otherwise `shared`.
  std::optional<Progress> progress{};
  /// Moves each event to start when it is sent, and each end edge to end then. It implies
  /// `Advance::clock`, and nothing is late.
  bool arrival = false;
  /// The default is `drop` in a live run, and otherwise `fail`.
  std::optional<Late> late{};
  Empty empty = Empty::point;
  /// The default is `skip` in a live run, and otherwise `fail`.
  std::optional<OnError> on_error{};
  /// Whether the one producer sees to it that the CTI moves, as in reading a file to its end. A
  /// live run then treats the input as a replay would.
  bool never_stalls = false;
  /// Whether the events are expected to be points. It decides what a query's time columns mean.
  bool points = false;
  /// Where the records come from, such as a file name. Used only in messages.
  std::string source{};
};

enum class Shape : std::uint8_t {
  interval,  ///< Whole events, each as soon as its end is known.
  edge,      ///< Each start once certain, and its end once the CTI or a later start passes it.
  point,     ///< Starts alone.
};

struct OutputOptions {
  Shape shape = Shape::interval;
  /// Order by start, end, then the columns, with nulls last. Edges come in order of time.
  bool sorted = false;
  /// Whether Runtime::open_events will be asked for. Events that last forever are then kept.
  bool keeps_open_events = false;
  /// If set, a result goes on across a reload if one with the same values in these columns does.
  std::optional<std::vector<std::size_t>> key{};
};

}  // namespace whilst
