#pragma once

#include <optional>
#include <string>
#include <whilst/column.hpp>
#include <whilst/time.hpp>
#include <whilst/types.hpp>

#include "adapters/formats/record_parser.hpp"
#include "adapters/options/settings.hpp"
#include "engine/text/numbers.hpp"
#include "engine/time/calendar.hpp"

namespace whilst {

/// A cell as a column of its type holds it.
struct CellValue {
  bool is_null = true;
  std::int64_t word = 0;
  /// Of the cell, or of `storage`.
  std::string_view text;
  std::string storage;

  void add_to(ColumnBuilder& column) const {
    if (is_null) {
      column.add_null();
    } else if (holds_text(column.type())) {
      column.add_string(text);
    } else {
      column.add_integer(word);
    }
  }
};

/// Gives cells their types, by an input's options for the spelling of numbers and times.
class CellReader {
 public:
  explicit CellReader(Settings& settings);

  /// The nanoseconds in one of a numeric time, or 0 for ticks.
  std::optional<std::int64_t> unit() const { return unit_; }
  const std::optional<TimeZone>& zone() const { return zone_; }
  bool has_time_format() const { return time_format_.has_value(); }

  /// False if it does not fit.
  bool read(const Cell& cell, Type type, CellValue& value) const {
    if (!cell.has_integer || type != Type::integer) return read_text(cell, type, value);
    value.is_null = false;
    value.word = cell.integer;
    return true;
  }
  /// These say why a cell was refused, as a clause that follows its name.
  std::string why_not(const Cell& cell, Type type) const;
  std::string why_no_time(const Cell& cell, TimeKind kind) const;

  Parsed time(const Cell& cell, TimeKind kind) const {
    const Time unit = kind == TimeKind::ticks ? 1 : unit_of_numbers();
    Time time = 0;
    if (!cell.has_integer || unit == 0 || __builtin_mul_overflow(cell.integer, unit, &time))
      return time_of_text(cell, kind);
    return {Parsed::Status::exact, time};
  }
  /// A length of time. In a calendar query a bare number is in `unit`, or else in seconds.
  Parsed length(const Cell& cell, TimeKind kind) const;
  /// `any` if it is no time at all.
  TimeKind kind_of_time(const Cell& cell) const;
  /// Whether it is in ISO 8601 or in `time_format`.
  bool is_plainly_timestamp(std::string_view text) const;
  /// The cell with a decimal point and no grouping, or nothing if that shows it is no number. Valid
  /// until the next call.
  std::string_view number(const Cell& cell) const;

  /// The first local time so far that the clocks show twice, or nothing.
  const std::string& repeated_time() const { return repeated_time_; }

 private:
  /// 0 if no calendar time is a number.
  Time unit_of_numbers() const { return time_format_ ? 0 : unit_.value_or(0); }
  bool read_text(const Cell& cell, Type type, CellValue& value) const;
  Parsed time_of_text(const Cell& cell, TimeKind kind) const;
  Parsed local_time(WideTime time, std::string_view text) const;
  Parsed timestamp(std::string_view text) const;
  Parsed iso_timestamp(std::string_view text) const;
  std::optional<std::int64_t> word(const Cell& cell, Type type) const;
  bool encode(const Cell& cell, Type type, std::string& bytes) const;
  std::string why_no_timestamp(std::string_view text) const;

  std::optional<std::int64_t> unit_;
  std::optional<std::string> time_format_;
  std::optional<TimeZone> zone_;
  std::optional<char> decimal_mark_;
  mutable std::string number_;
  mutable std::string repeated_time_;
};

/// Whether it would be a number if `decimal_mark` were given, as 1,5 and 1,200.50 would.
bool needs_decimal_mark(std::string_view text);

std::optional<TimeZone> read_time_zone(Settings& settings);

}  // namespace whilst
