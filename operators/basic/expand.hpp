#pragma once

#include <whilst/checkpoint.hpp>

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Turns each row into any number of rows, which have its lifetime and its columns, and some more.
struct Expansion {
  /// Adds one value to each of `added` for every result, and returns how many there are. If it
  /// throws RunError, which it must do before adding any, the row is bad.
  using Expand = std::function<std::size_t(std::span<const Column> arguments, std::size_t row,
                                           std::span<ColumnBuilder> added)>;

  /// For `explain`. The arguments are shown if there is no detail.
  std::string kind;
  std::string detail;
  Schema added;
  /// Once for each run. One that remembers anything between rows sets the hook.
  std::function<Expand(StateHook& hook)> make;
  bool is_user_code = false;
};

/// Nodes are equal only if they share one Expansion.
NodePtr make_expand(const NodePtr& input, std::shared_ptr<const Expansion> expansion,
                    std::vector<std::size_t> arguments);

}  // namespace whilst
