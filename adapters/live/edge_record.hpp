#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>
#include <whilst/time.hpp>

namespace whilst::serve {

/// A line that an output has written as JSON Lines, which must outlive it.
struct EdgeRecord {
  struct Member {
    std::string name;
    std::string_view json;

    bool is_null() const { return json == "null"; }
    /// A string has no quotes.
    std::string text() const;
    /// With names that Prometheus takes. An object stands for its members, which yield to columns.
    /// What is null or empty is left out.
    void add_labels(std::map<std::string, std::string>& labels) const;
  };

  explicit EdgeRecord(std::string_view line);

  /// Empty if it has none. The times count too.
  std::string_view find(std::string_view name) const;
  /// Where that is in ISO 8601.
  Time time(std::string_view name, Time otherwise) const;

  /// If not, it is a CTI.
  bool is_event = true;
  bool is_end = false;
  std::vector<Member> times;
  std::vector<Member> columns;
  /// The text of the columns, which the two edges of an event share.
  std::string values;
};

}  // namespace whilst::serve
