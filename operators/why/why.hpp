#pragma once

#include <functional>

#include "engine/exec/trace.hpp"
#include "engine/plan/output_node.hpp"
#include "engine/plan/planner.hpp"

namespace whilst::why {

/// Why does an output have such rows at an instant, or why not?
struct Inquiry {
  /// Of a plan that is not optimized, so that it has the steps that the user wrote.
  const OutputNode* output;
  Time at;
  /// Over the output's columns.
  Expr where = true;
  /// The most rows to follow at any one step.
  std::size_t limit = 10;
  /// For finite times.
  std::function<std::string(Time)> write_time{};
  /// What the answer calls it.
  std::string_view noun = "Output";
};

struct Answer {
  /// In lines.
  std::string text;
  /// One object, which has that too.
  std::string json;
};

/// Before the run: asks for the events that the answer may need.
void prepare(const Inquiry& inquiry, Trace& trace);

/// After it.
Answer answer(const Inquiry& inquiry, const PlannedQuery& plan, const Trace& trace);

}  // namespace whilst::why
