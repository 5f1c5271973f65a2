#pragma once

#include <map>

#include "engine/plan/planner.hpp"

namespace whilst {

/// For some inputs, by their numbers, an expression over that input's columns.
using InputKeys = std::map<std::size_t, Expr>;

/// Both together. Nothing if either is missing, or they differ for some input.
std::optional<InputKeys> joined(std::optional<InputKeys> a, const std::optional<InputKeys>& b);

/// Follows values back from the nodes of a plan to its inputs.
class KeyTracer {
 public:
  explicit KeyTracer(const PlannedQuery& plan) : plan_(plan) {}

  /// What `value`, over the node's columns, is for the input event that each row comes from.
  /// Nothing if it is not settled by one such event.
  std::optional<InputKeys> trace(const PlanNode& node, const Expr& value);

 private:
  std::optional<InputKeys> follow(const PlanNode& node, const Expr& value);

  const PlannedQuery& plan_;
  std::map<std::pair<const PlanNode*, std::string>, std::optional<InputKeys>> known_;
};

}  // namespace whilst
