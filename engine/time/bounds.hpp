#pragma once

#include "engine/base/wide_time.hpp"

namespace whilst {

/// The instants from `first` to `last`, both included.
struct Span {
  Time first = kAlways;
  Time last = kForever;

  static Span at(Time time) { return {time, time}; }
  static Span of_lifetime(Time start, Time end) { return {start, end - 1}; }

  bool empty() const { return last < first; }
  bool has(Time time) const { return first <= time && time <= last; }
  /// Always and forever stay as they are.
  Span moved(Time first_by, Time last_by) const {
    const auto move = [](Time time, Time by) {
      return time == kAlways || time == kForever ? time : add_clamped(time, by);
    };
    return {move(first, first_by), move(last, last_by)};
  }
  Span moved(Time by) const { return moved(by, by); }
  Span common(Span other) const {
    return {std::max(first, other.first), std::min(last, other.last)};
  }
  Span hull(Span other) const { return {std::min(first, other.first), std::max(last, other.last)}; }

  bool operator==(const Span&) const = default;
};

/// A condition on a lifetime. By default any will do.
struct Bounds {
  Span starts{};
  Span ends{};

  static Bounds live_in(Span span) {
    return {{kAlways, span.last}, {add_clamped(span.first, 1), kForever}};
  }
  static Bounds exactly(Time start, Time end) { return {Span::at(start), Span::at(end)}; }

  bool admits(Time start, Time end) const { return starts.has(start) && ends.has(end); }
  /// Every lifetime that it admits has an instant in this.
  Span span() const {
    const Span live = starts.common(ends.moved(-1));
    return live.empty() ? Span{live.last, live.first} : live;
  }
};

}  // namespace whilst
