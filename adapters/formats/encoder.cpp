#include "adapters/formats/encoder.hpp"

#include <fmt/compile.h>
#include <fmt/core.h>

#include <algorithm>

#include "adapters/formats/wire.hpp"
#include "engine/data/batch.hpp"
#include "engine/text/decimals.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

namespace {

/// RFC 3339 has no offsets with seconds, so the mean solar times of long ago are written in UTC.
char* write_local_time(char* out, Time time, const TimeZone& zone) {
  const int offset = zone.clock_at(time).offset;
  Time local = 0;
  if (time == kForever || offset % 60 != 0 ||
      __builtin_add_overflow(time, offset * kSecond, &local))
    return write_timestamp(out, time);
  return fmt::format_to(write_timestamp(out, local) - 1, FMT_COMPILE("{}{:02}:{:02}"),
                        offset < 0 ? '-' : '+', std::abs(offset) / 3600,
                        std::abs(offset) / 60 % 60);
}

}  // namespace

std::vector<std::string> RecordLayout::leading_names() const {
  std::vector<std::string> all;
  if (label) all.emplace_back(kOutputField);
  if (time_kind == TimeKind::timeless) return all;
  if (shape == Shape::edge) all.emplace_back(kEdgeField);
  all.emplace_back(shape == Shape::point ? "time" : "start");
  if (shape != Shape::point) all.emplace_back("end");
  return all;
}

std::vector<std::string> RecordLayout::names() const {
  std::vector<std::string> all = leading_names();
  for (const Field& column : columns) all.push_back(column.name);
  return all;
}

Column RecordLayout::times(const Array<Time>& values) const {
  return time_column(time_kind == TimeKind::calendar ? Type::timestamp : Type::integer, values);
}

std::vector<Column> RecordLayout::fields(const EventBatch& events) const {
  std::vector<Column> all;
  if (label) all.push_back(Column::repeat(*label, events.size()));
  if (time_kind != TimeKind::timeless) {
    Array<Time> ends = events.ends;
    if (shape == Shape::edge) {
      Buffer<RowIndex> are_ends(events.size());
      Buffer<Time> known_ends(events.size());
      for (std::size_t row = 0; row < events.size(); ++row) {
        are_ends[row] = events.kind(row) == EventKind::end_edge ? 1 : 0;
        known_ends[row] = std::array{kForever, ends[row]}[are_ends[row]];
      }
      ColumnBuilder names(Type::string);
      names.add_string("start");
      names.add_string("end");
      all.push_back(names.share().gather(are_ends));
      ends = known_ends.share();
    }
    all.push_back(times(events.starts));
    if (shape != Shape::point) all.push_back(times(ends));
  }
  all.insert(all.end(), events.columns.begin(), events.columns.end());
  return all;
}

char* RecordLayout::write_scalar(char* out, const Column& column, std::size_t row) const {
  if (is_decimal(column.type())) return write_decimal(out, column.decimal(row));
  const std::int64_t word = column.integer(row);
  switch (column.type()) {
    case Type::boolean:
      return std::ranges::copy(std::string_view(word != 0 ? "true" : "false"), out).out;
    case Type::real: return write_real(out, column.real(row));
    case Type::timestamp:
      if (time_unit && word == kForever)
        return fmt::format_to(out, "{}", WideTime{kEpochOfForever} * kSecond / *time_unit);
      if (time_unit) return write_scaled(out, word, *time_unit);
      return zone ? write_local_time(out, word, *zone) : write_timestamp(out, word);
    case Type::date: return write_date(out, word);
    case Type::duration: return write_scaled(out, word, kSecond);
    default: return write_integer(out, word);
  }
}

std::string RecordLayout::text_for_people(const Column& column, std::size_t row) const {
  if (column.is_null(row)) return "null";
  if (is_written_as_text(column.type())) return printable(column.string(row));
  return written([&](char* out) { return write_scalar(out, column, row); });
}

}  // namespace whilst
