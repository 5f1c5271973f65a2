#pragma once

#include <algorithm>
#include <string>
#include <whilst/array.hpp>
#include <whilst/options.hpp>

namespace whilst {

/// An input's CTI, which moves after every event.
class Progress {
 public:
  Progress(Advance advance, Time delay, TimeKind kind)
      : advance_(advance), delay_(delay), kind_(kind) {}

  Time cti() const { return std::max(explicit_cti_, implied_cti()); }

  void see_cti(Time cti) { explicit_cti_ = std::max(explicit_cti_, cti); }
  void see_start(Time start) { latest_ = std::max(latest_, start); }
  void see_end(Time end) {
    if (advance_ == Advance::increasing && end != kForever) latest_ = std::max(latest_, end);
  }
  /// Sees all the starts if none of them is late. Otherwise sees none, and returns false.
  bool see_starts_if_on_time(const Array<Time>& starts);

  /// Why `time` is late, and what would have admitted it.
  std::string explain_late(Time time) const;

 private:
  Time implied_cti() const;

  Advance advance_;
  Time delay_;
  TimeKind kind_;
  Time explicit_cti_ = kAlways;
  Time latest_ = kAlways;
};

}  // namespace whilst
