// The decoder's way through many records at once. It gives what the way through each would, or
// nothing.

#include <numeric>

#include "adapters/formats/decoder.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {

bool Decoder::add(const RecordBlock& block) {
  if (options_.copying != Copying::none || !has_only_intervals(block)) return false;
  FieldReaders::OfFile before = readers_.current();
  std::optional<EventBatch> events = read_block(block);
  if (!events) {
    readers_.current() = std::move(before);
    return false;
  }
  Buffer<std::int64_t> lines(block.rows());
  std::iota(lines.begin(), lines.end(), block.first_line());
  events->lines = lines.share();
  if (options_.keep_text) {
    ColumnBuilder texts(Type::string);
    for (std::size_t row = 0; row < block.rows(); ++row) texts.add_string(block.line(row));
    events->texts = texts.share();
  }
  target_(std::move(*events), {});
  return true;
}

std::optional<EventBatch> Decoder::read_block(const RecordBlock& block) {
  std::optional<EventBatch> events = read_lifetimes(block);
  if (!events) return std::nullopt;
  for (const Field& field : options_.use.schema)
    events->columns.emplace_back(field.type, Array<std::int64_t>());
  for (const auto& [position, slot, type] : columns_) {
    std::optional<Column> column = read_column(block.find(slot), block.rows(), type);
    if (!column) return std::nullopt;
    events->columns[position] = std::move(*column);
  }
  return events;
}

std::optional<EventBatch> Decoder::read_lifetimes(const RecordBlock& block) {
  const auto has = [&](std::size_t slot) { return block.find(slot) != nullptr; };
  const auto slots = std::ranges::find_if(time_slots_, has, &TimeSlots::start);
  if (slots == time_slots_.end() || slots->end_is_length) return std::nullopt;
  const auto starts = read_times(*block.find(slots->start), block.rows(), nullptr);
  if (!starts) return std::nullopt;
  if (has_points() || slots->end == FieldMap::kUnwanted)
    return EventBatch{*starts, kernels::later_by(*starts, 1).share()};
  if (!has(slots->end)) return EventBatch{*starts, Buffer(block.rows(), kForever).share()};
  const auto ends = read_times(*block.find(slots->end), block.rows(), &*starts);
  return ends ? std::optional(EventBatch{*starts, *ends}) : std::nullopt;
}

/// They are ends if `starts` are given.
std::optional<Array<Time>> Decoder::read_times(const RecordBlock::Field& field, std::size_t rows,
                                               const Array<Time>* starts) {
  const TimeKind kind = options_.times.kind;
  if (kind == TimeKind::ticks && !field.integers.empty() &&
      kernels::extent(field.integers).greatest != kForever)
    return field.integers.slice(0, rows);
  const CellReader& cells = reader(field.slot);
  Buffer<Time> times(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    Cell cell = field.cell(row);
    cell.has_integer = !field.integers.empty();
    if (cell.has_integer) cell.integer = field.integers[row];
    const Parsed time = cell.is_blank()
                            ? Parsed{Parsed::Status::exact, kForever}
                            : cells.time(cell, kind, starts != nullptr ? (*starts)[row] : kAlways);
    if (!time.has_value() || (starts == nullptr && time.value == kForever)) return std::nullopt;
    times[row] = time.value;
  }
  return times.share();
}

std::optional<Column> Decoder::read_column(const RecordBlock::Field* field, std::size_t rows,
                                           Type type) {
  if (field == nullptr) return Column::repeat(Value::null_of(type), rows);
  if (type == Type::integer && !field->integers.empty())
    return Column(type, field->integers.slice(0, rows));
  ColumnBuilder column(type);
  column.reserve(rows);
  const CellReader& cells = reader(field->slot);
  CellValue value;
  for (std::size_t row = 0; row < rows; ++row) {
    if (!read_value(field->cell(row), type, cells, value)) return std::nullopt;
    value.add_to(column);
  }
  return column.share();
}

}  // namespace whilst
