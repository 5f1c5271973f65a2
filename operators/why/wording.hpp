#pragma once

#include "engine/exec/edge_matcher.hpp"
#include "operators/why/events.hpp"

// How an answer speaks of things. All of it is fit for a terminal.

namespace whilst::why {

class Wording {
 public:
  /// If the run `goes_on`, an event with no end may yet get one.
  Wording(std::function<std::string(Time)> write_time, bool goes_on)
      : write_time_(std::move(write_time)), goes_on_(goes_on) {}

  std::string time(Time time) const;
  /// Its values and its lifetime.
  std::string event(const PlanNode& node, const Event& event) const;
  /// A clause that follows "record", or nothing if any lifetime will do.
  std::string bounds(Bounds bounds) const;

 private:
  std::string span(Span span) const;

  std::function<std::string(Time)> write_time_;
  bool goes_on_;
};

std::string values_of(const PlanNode& node, const Event& event);
/// " where …", or nothing.
std::string where(const Schema& schema, const Terms& terms);
/// The first of the terms that does not hold for the event, and what that reads.
std::string first_failure(const PlanNode& node, const Event& event, const Terms& terms);
/// "file:line: text"
std::string record_line(const Origin& origin, const std::string& source, const std::string& input);

}  // namespace whilst::why
