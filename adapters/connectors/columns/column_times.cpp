#include "adapters/connectors/columns/column_times.hpp"

#include "engine/text/times.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

/// Empty if one is out of range. A null is forever.
Array<Time> scaled_times(const Column& values, Time unit) {
  if (unit == 1 && values.nulls().empty()) return values.words();
  Buffer<Time> times(values.size());
  bool overflows = false;
  for (std::size_t row = 0; row < values.size(); ++row) {
    times[row] = kForever;
    if (!values.is_null(row))
      overflows |= __builtin_mul_overflow(values.integer(row), unit, &times[row]);
  }
  return overflows ? Array<Time>() : times.share();
}

}  // namespace

ColumnTimes::ColumnTimes(const Dataset& dataset, const TimeLayout::Fields* fields,
                         const TimeOptions& options, TimeKind kind)
    : kind_(kind), has_zone_(options.cells.times().zone().has_value()) {
  const Cell one{.kind = Cell::Kind::number, .text = "1", .has_integer = true, .integer = 1};
  const Parsed unit = options.cells.time(one, kind);
  // A spreadsheet's days do not count from 1970.
  if (unit.has_value() && unit.value > 0 && !options.cells.has_time_format())
    unit_of_numbers_ = unit.value;
  if (fields == nullptr) return;
  start_ = dataset.find(fields->start);
  if (start_ && unit_of(dataset.fields()[*start_].type, dataset.is_local_time(*start_)) == 0)
    start_.reset();
  has_points_ = fields->end.empty() || options.shape == InputShape::point;
  end_is_length_ = fields->end_is_length;
  end_ = dataset.find(fields->end);
  is_end_computed_ = !end_ && options.end;
}

Time ColumnTimes::unit_of(Type type, bool is_local) const {
  if (type == Type::integer) return unit_of_numbers_;
  const bool is_shifted = has_zone_ && (is_local || type == Type::date);
  return (type == Type::timestamp || type == Type::date) && kind_ == TimeKind::calendar &&
                 !is_shifted
             ? 1
             : 0;
}

std::optional<Time> ColumnTimes::time_of(const Value& value) const {
  Time time = 0;
  if (value.is_null() ||
      __builtin_mul_overflow(value.integer(), unit_of(value.type(), false), &time))
    return std::nullopt;
  return time;
}

Array<Time> ColumnTimes::starts(const Chunk& chunk) const {
  if (kind_ == TimeKind::timeless) return Buffer(chunk.rows, kAlways).share();
  if (!start_) return {};
  const Chunk::Field& field = chunk.fields[*start_];
  const Time unit = unit_of(field.values.type(), field.is_local_time);
  Array<Time> times = unit == 0 ? Array<Time>() : scaled_times(field.values, unit);
  if (times.empty()) return {};
  const auto [least, greatest] = kernels::extent(times);
  return least == kAlways || greatest == kForever ? Array<Time>() : times;
}

Array<Time> ColumnTimes::ends(const Chunk& chunk, const Array<Time>& starts) const {
  if (kind_ == TimeKind::timeless) return Buffer(chunk.rows, kForever).share();
  if (has_points_) return kernels::later_by(starts, 1).share();
  if (!end_) return is_end_computed_ ? Array<Time>() : Buffer(chunk.rows, kForever).share();
  const Chunk::Field& field = chunk.fields[*end_];
  const Type type = field.values.type();
  Time unit = unit_of(type, field.is_local_time);
  if (end_is_length_ && type != Type::integer)
    unit = type == Type::duration && kind_ == TimeKind::calendar ? 1 : 0;
  if (unit == 0 || !field.misfits.empty()) return {};
  Array<Time> times = scaled_times(field.values, unit);
  if (!end_is_length_ || times.empty()) return times;
  Buffer<Time> ends(chunk.rows);
  for (std::size_t row = 0; row < chunk.rows; ++row)
    ends[row] = times[row] == kForever ? kForever : add_clamped(starts[row], times[row]);
  return ends.share();
}

}  // namespace whilst
