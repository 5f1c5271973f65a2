#pragma once

#include <string>

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// The starts that a function can take. An event with any other is a bad record.
struct StartRange {
  std::string function;
  bool takes_always = false;
  Time least = kAlways + 1;
  Time greatest = kForever - 1;

  /// Always, and those that stay in the range of time when they are moved by `length`.
  static StartRange movable_by(std::string function, Time length);

  /// Adds the rows that start outside it to `faults`.
  void check(const Batch& batch, Faults& faults) const;
};

/// Reports the faults, if there are any, and returns the other rows.
Batch without_bad_rows(const Batch& batch, Faults& faults, const OperatorContext& context);

}  // namespace whilst
