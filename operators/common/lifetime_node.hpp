#pragma once

#include <functional>

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// The columns of its input that a lifetime operator reads.
struct LifetimeColumns {
  /// An event affects those with the same key. With no key, each is treated alone.
  std::optional<std::vector<std::size_t>> key{};
  /// What orders events with equal starts.
  std::vector<std::size_t> ties{};
  std::vector<std::size_t> arguments{};
  /// Every column, to be passed on. The node fills this in.
  std::vector<std::size_t> all{};
};

/// Describes an operator that leaves its events' columns as they are.
struct LifetimeOperator {
  enum class Pace : std::uint8_t {
    at_once,   ///< It answers as it is called, and keeps the events' order.
    as_known,  ///< It holds some events back, in whatever order they come.
    by_cti,    ///< The same, and an open event until the CTI moves.
    by_start,  ///< It is a SteppedOperator.
  };

  std::string name;
  /// Its constants, for `explain`. Operators that differ in these are different operators.
  std::string detail{};
  TimeKind time_kind = TimeKind::timeless;
  Pace pace = Pace::at_once;
  bool can_fail = false;
  /// Whether it answers at once, and leaves starts and CTIs as they are.
  bool only_sets_ends = false;
  LifetimeColumns columns{};
  /// What it gives. If not set, the same as it gets.
  std::optional<Lifetimes> lifetimes{};
  /// Whether it gives a table, whatever it gets.
  bool gives_table = false;
  std::function<std::optional<Warning>(const Properties& input)> warning{};
  Lookback lookback{.sources = Lookback::any_time};
  std::function<std::unique_ptr<Operator>(const LifetimeColumns&, const OperatorContext&)> make;
};

NodePtr make_lifetime_node(const NodePtr& input, LifetimeOperator description);

}  // namespace whilst
