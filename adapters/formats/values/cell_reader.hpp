#pragma once

#include <optional>
#include <string>
#include <whilst/column.hpp>
#include <whilst/time.hpp>
#include <whilst/types.hpp>

#include "adapters/formats/records/record_parser.hpp"
#include "adapters/formats/values/spellings.hpp"
#include "adapters/formats/values/time_reader.hpp"
#include "adapters/options/settings.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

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

/// Gives cells their types, by an input's options for the spelling of numbers and times. One that
/// has a place also goes by its file's conventions, and by the values that it has read before.
class CellReader {
 public:
  explicit CellReader(Settings& settings);
  CellReader at(FieldPlace place) const;

  /// The nanoseconds in one of a numeric time, or 0 for ticks.
  std::optional<std::int64_t> unit() const { return unit_; }
  const TimeReader& times() const { return times_; }
  bool has_time_format() const { return times_.spelling().pattern.has_value(); }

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

  /// An end is read `not_before` its start.
  Parsed time(const Cell& cell, TimeKind kind, Time not_before = kAlways) const {
    const Time unit = kind == TimeKind::ticks ? 1 : unit_of_epoch();
    Time time = 0;
    if (!cell.has_integer || unit == 0 || __builtin_mul_overflow(cell.integer, unit, &time))
      return time_of_text(cell, kind, not_before);
    return {Parsed::Status::exact, time};
  }
  /// A length of time. In a calendar query a bare number is in `unit`, or else in seconds.
  Parsed length(const Cell& cell, TimeKind kind) const;
  /// `any` if it is no time at all.
  TimeKind kind_of_time(const Cell& cell) const;
  /// The cell with a decimal point and no grouping, or nothing if that shows it is no number. Valid
  /// until the next call.
  std::string_view number(const Cell& cell) const;
  bool has_given_mark() const { return is_mark_given_; }
  /// Whether it means what it does in SQL, if it is a number there.
  bool is_plainly_spelt(const Cell& cell) const {
    if (cell.kind != Cell::Kind::text) return cell.kind == Cell::Kind::number;
    return mark_ == Mark::point || mark_ == Mark::usual ||
           (!is_mark_given_ && !ends_like_group(cell.text));
  }

  /// What the user should know of the values so far, or nothing.
  std::string doubt() const;
  /// Whether the values so far bear on how the next is read, or on the doubt.
  bool depends_on_order() const {
    return times_.depends_on_order() || !first_guessed_number_.empty();
  }

 private:
  using Mark = Conventions::Mark;

  /// 0 unless calendar times are numbers that count from 1970.
  Time unit_of_epoch() const { return has_time_format() || is_excel_ ? 0 : unit_.value_or(0); }
  Mark mark() const;
  /// As `number`, but nothing if a wrong guess of the mark is likely.
  std::string_view certain_number(const Cell& cell) const;
  bool read_text(const Cell& cell, Type type, CellValue& value) const;
  Parsed time_of_text(const Cell& cell, TimeKind kind, Time not_before) const;
  Parsed time_of_count(std::string_view count, Time not_before) const;
  std::optional<std::int64_t> word(const Cell& cell, Type type) const;
  bool encode(const Cell& cell, Type type, std::string& bytes) const;
  std::string why_no_timestamp(const Cell& cell) const;
  std::string advice_on_text(const Cell& cell) const;

  bool is_excel_;
  std::optional<std::int64_t> unit_;
  mutable std::optional<Mark> mark_;
  bool is_mark_given_;
  FieldPlace place_;
  mutable TimeReader times_;
  mutable std::string number_;
  mutable std::string first_guessed_number_;
};

/// Whether it is empty or a word for null, for a column that cannot hold a string.
inline bool has_no_value(const Cell& cell) {
  return cell.is_blank() ||
         (!cell.text.empty() && !is_digit(cell.text[0]) && is_null_word(cell.text));
}

}  // namespace whilst
