#pragma once

#include <variant>

#include "operators/common/grid.hpp"

namespace whilst {

struct Hops {
  Time size;
  Time hop;
  Time offset;

  /// The start of the first window that ends after `time`.
  WideTime first_ending_after(WideTime time) const {
    return round_down(time - size, hop, offset) + hop;
  }
};

/// The windows of a TUMBLE or a HOP, whether or not they hold events. They are cut short at the
/// ends of the range of time.
class WindowSeries {
 public:
  using Window = Grid::Cell;

  explicit WindowSeries(std::variant<Grid, Hops> kind) : kind_(std::move(kind)) {}

  bool overlap() const {
    const auto* hops = std::get_if<Hops>(&kind_);
    return hops != nullptr && hops->hop < hops->size;
  }

  Window first_ending_after(Time time) const {
    const auto* hops = std::get_if<Hops>(&kind_);
    return hops != nullptr ? starting_at(hops->first_ending_after(time), *hops)
                           : std::get<Grid>(kind_).cell_at(time);
  }

  Window first_starting_from(Time time) const {
    if (const auto* hops = std::get_if<Hops>(&kind_))
      return starting_at(hops->first_ending_after(WideTime{time} + hops->size - 1), *hops);
    const Window own = first_ending_after(time);
    if (own.start == time) return own;
    return own.end == kForever ? Window{kForever, kForever} : first_ending_after(own.end);
  }

 private:
  static Window starting_at(WideTime start, const Hops& hops) {
    return {clamp_time(start), clamp_time(start + hops.size)};
  }

  std::variant<Grid, Hops> kind_;
};

}  // namespace whilst
