#pragma once

#include <map>

#include "adapters/formats/output_format.hpp"

namespace whilst {

/// Follows the text of an output in edge shape, so that its open events can be ended when the query
/// that gave them is gone.
class OpenRecords {
 public:
  /// Nothing unless the output writes edges, in JSON or delimited text.
  static std::optional<OpenRecords> of(const OutputFormat& format);

  /// Other outputs' records are passed over. Returns how much of the text was whole records.
  std::size_t see(std::string_view text);
  /// Nothing ends before it.
  void see_cti(Time cti) { latest_ = std::max(latest_, cti == kForever ? kAlways : cti); }
  /// An end edge for each, at `now` or, in a query of ticks, after all that has been seen.
  std::string end_all(Time now);

  auto fields() { return std::tie(prefix_, delimiter_, kind_, unit_, latest_, open_); }

 private:
  bool is_json() const { return delimiter_ == 0; }
  void see_record(std::string_view record);
  std::string_view take_field(std::string_view& rest, std::string_view key) const;
  Time time_of(std::string_view field) const;
  std::string field_of(Time time) const;

  /// What a record has before its kind of edge.
  std::string prefix_;
  char delimiter_ = 0;
  TimeKind kind_ = TimeKind::calendar;
  /// The nanoseconds in one of a numeric time. 0 for ISO 8601, and for ticks.
  std::int64_t unit_ = 0;
  Time latest_ = kAlways;
  /// How many there are with each start and values, both as they were written.
  std::map<std::pair<std::string, std::string>, std::size_t> open_;
};

}  // namespace whilst
