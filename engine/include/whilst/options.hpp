#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <whilst/time.hpp>

namespace whilst {

/// How an input's CTI moves by itself. Explicit CTIs count in every mode.
enum class Advance : std::uint8_t {
  manual,      ///< It does not.
  increasing,  ///< To the greatest start or end edge's end seen, minus the delay.
  strict,      ///< To one tick past the greatest start seen.
};

/// What happens to an event that starts before its input's CTI.
enum class Late : std::uint8_t { fail, drop, adjust };

/// What happens to an interval whose end equals its start.
enum class Empty : std::uint8_t { point, drop };

/// What happens to a bad record.
enum class OnError : std::uint8_t { fail, skip };

struct InputOptions {
  TimeKind time = TimeKind::any;
  /// The default is `increasing` if there is a delay, and otherwise `manual`.
  std::optional<Advance> advance{};
  std::optional<Length> delay{};
  Late late = Late::fail;
  Empty empty = Empty::point;
  OnError on_error = OnError::fail;
  /// Whether the events are expected to be points. Used only for warnings.
  bool points = false;
  /// Where the records come from, such as a file name. Used only in messages.
  std::string source{};
};

enum class Shape : std::uint8_t {
  interval,  ///< Whole events, each as soon as its end is known.
  edge,      ///< Each start as soon as it is certain, then its end once the CTI has passed it.
  point,     ///< Starts alone.
};

struct OutputOptions {
  Shape shape = Shape::interval;
  /// Order by start, end, then the columns, with nulls last. Edges come in order of time.
  bool sorted = false;
};

}  // namespace whilst
