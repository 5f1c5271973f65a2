#pragma once

#include <functional>
#include <map>

#include "adapters/formats/output_format.hpp"

namespace whilst {

/// Follows the text of an output in edge shape, so that its open events can be ended when the query
/// that gave them is gone.
class OpenRecords {
 public:
  /// Of a message. Its end edge gets the same.
  using Key = std::optional<std::string_view>;

  /// Nothing unless the output writes edges, in JSON or delimited text.
  static std::optional<OpenRecords> of(const OutputFormat& format);
  /// For records such as `end,5,7,VALUES`, whose times count `unit` nanoseconds, or ticks.
  static OpenRecords of_numbers(TimeKind kind, std::int64_t unit);

  /// Other outputs' records are passed over. Returns how much of the text was whole records.
  std::size_t see(std::string_view text);
  /// One record, with no line's end. False if it is a start, and is passed over since `most` are
  /// open.
  bool see_record(std::string_view record, Key key = {}, std::size_t most = SIZE_MAX);
  /// Nothing ends before it.
  void see_cti(Time cti) { latest_ = std::max(latest_, cti == kForever ? kAlways : cti); }
  /// An end edge for each, at `now` or, in a query of ticks, after all that has been seen.
  void end_each(Time now, const std::function<void(std::string_view, Key)>& take);
  /// The same, as lines.
  std::string end_all(Time now);

  auto fields() { return std::tie(prefix_, delimiter_, kind_, unit_, latest_, open_); }

 private:
  bool is_json() const { return delimiter_ == 0; }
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
  /// How many there are with each start and values, both as they were written. A key follows the
  /// start, after LF.
  std::map<std::pair<std::string, std::string>, std::size_t> open_;
};

}  // namespace whilst
