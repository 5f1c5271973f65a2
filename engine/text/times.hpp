#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <whilst/time.hpp>

#include "engine/base/wide_time.hpp"
#include "engine/text/numbers.hpp"

namespace whilst {

inline constexpr std::int64_t kSecond = 1'000'000'000;

/// The nanoseconds in d, h, m, s, ms, us or ns.
std::optional<std::int64_t> parse_unit(std::string_view name);

/// People write a time in this year for "never". It is read as kForever, which is written as its
/// last day.
inline constexpr int kYearOfForever = 9999;
/// The seconds from 1970 to that day, and to the start of its year.
inline constexpr std::int64_t kEpochOfForever = 253'402'214'400;
inline constexpr std::int64_t kEpochOfLastYear = 253'370'764'800;

/// Nanoseconds reach from 1677 to 2262.
Parsed time_in_range(WideTime time);

struct WrittenTime {
  Parsed time{};
  /// If not, `time` is when the clocks of UTC show what was written.
  bool has_offset = false;
};

/// ISO 8601: a date, then optionally `T` or a space and a time with optional seconds, fraction and
/// offset.
WrittenTime parse_iso_time(std::string_view text);

/// A number and its unit, such as "250ms" or "1.5h", or several, as in "1h30m".
std::optional<std::int64_t> parse_duration(std::string_view text);

/// RFC 3339 in UTC, with 0, 3, 6 or 9 decimals.
char* write_timestamp(char* out, std::int64_t nanoseconds);

inline constexpr std::int64_t kOneDay = 86'400 * kSecond;
/// The midnight before it, in UTC. Nothing if that is out of range. "Never" stays as it is.
std::optional<Time> date_of(Time time);
/// As in 2026-01-31.
char* write_date(char* out, std::int64_t nanoseconds);

/// In the largest unit that leaves it whole, so that `parse_duration` reads it back.
std::string format_duration(std::int64_t nanoseconds);

/// A time and a length of time as a message shows them.
std::string describe_time(Time time, TimeKind kind);
std::string describe_length(std::int64_t ticks, TimeKind kind);

}  // namespace whilst
