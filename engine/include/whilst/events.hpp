#pragma once

#include <cstdint>
#include <functional>
#include <vector>
#include <whilst/column.hpp>

namespace whilst {

enum class EventKind : std::uint8_t { interval, start_edge, end_edge };

/// Events as columns, on their way into or out of a query. An optional part is either empty or as
/// long as `starts`.
struct EventBatch {
  Array<Time> starts{};
  /// Empty if all the events are points. A start edge's means nothing.
  Array<Time> ends{};
  /// One for each column of the schema. Those that the query never reads may be empty.
  std::vector<Column> columns{};
  /// Empty if there are no edges.
  Array<EventKind> kinds{};

  /// Optional, inputs only: STRING ids that pair edges. An end edge whose id is null finds its
  /// event by start and values. One with an id may give kAlways as its start.
  Column edge_ids{};
  /// Optional, inputs only: each record's line number and original STRING, for a Reject.
  Array<std::int64_t> lines{};
  Column texts{};
  /// The same for its file, where that is not the input's `source`.
  Column sources{};

  std::size_t size() const { return starts.size(); }
  EventKind kind(std::size_t row) const { return kinds.empty() ? EventKind::interval : kinds[row]; }
  EventBatch slice(std::size_t first, std::size_t count) const;
};

/// Takes an output's results, on the thread that drives the runtime. Either part may be left out.
struct Subscriber {
  std::function<void(const EventBatch&)> on_events{};
  /// No later event starts before the CTI, and no later end edge ends before it. The last CTI is
  /// kForever.
  std::function<void(Time)> on_cti{};
};

namespace detail {
/// Follows each call of the host's code. If the run has been stopped, it leaves the step by an
/// exception, so that there is no other call.
void leave_if_stopped();
}  // namespace detail

/// A whole event, which is live during `[start, end)`.
template <class T>
struct Interval {
  Time start;
  Time end;
  T row;

  bool operator==(const Interval&) const = default;
};

/// The start or the end of an event. On a start edge, `end` is kForever.
template <class T>
struct Edge {
  bool is_start;
  Time start;
  Time end;
  T row;

  bool operator==(const Edge&) const = default;
};

/// The start of an event alone.
template <class T>
struct Point {
  Time time;
  T row;

  bool operator==(const Point&) const = default;
};

}  // namespace whilst
