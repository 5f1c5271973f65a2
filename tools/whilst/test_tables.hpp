// The tables of a test, as events.
#pragma once

#include <whilst/events.hpp>

#include "tools/whilst/test_file.hpp"

namespace whilst::cli {

/// Reads and writes a test's times, which count from its beginning. Mistakes throw QueryError.
class TestClock {
 public:
  TestClock(TimeKind kind, const std::optional<sql::Name>& begin);

  TimeKind kind() const { return kind_; }
  Time begin() const { return begin_; }
  Time read(std::string_view text, const Location& at) const;
  std::string write(Time time) const;
  /// A cell of a column of that type. An empty one is null.
  Value value(const TestTable::Cell& cell, Type type) const;

 private:
  TimeKind kind_;
  Time begin_ = 0;
};

/// Whether its header gives its rows times.
bool has_times(const TestTable& table);

/// The rows of the table, with those columns, each of which is null if the table lacks it. A row
/// with no time is live from `start` on. Each has its line and text.
EventBatch events_in(const TestTable& table, const Schema& columns, const TestClock& clock,
                     Time start);

}  // namespace whilst::cli
