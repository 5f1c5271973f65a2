#include "engine/data/batch.hpp"

#include "engine/vector/kernels.hpp"

namespace whilst {

Batch Batch::slice(std::size_t first, std::size_t count) const {
  Batch part{starts.slice(first, count), ends.slice(first, count), ids.slice(first, count),
             records.slice(first, count)};
  part.columns.reserve(columns.size());
  for (const Column& column : columns) part.columns.push_back(column.slice(first, count));
  return part;
}

Batch Batch::gather(Rows rows) const {
  return {starts.gather(rows), ends.gather(rows), ids.gather(rows), records.gather(rows),
          whilst::gather(columns, rows)};
}

void ColumnStore::append(std::span<const Column> columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i == columns_.size()) columns_.emplace_back(columns[i].type());
    columns_[i].append(columns[i]);
  }
}

void ColumnStore::retain(Rows rows) {
  for (ColumnBuilder& column : columns_) column.retain(rows);
}

std::vector<Column> ColumnStore::share() const {
  std::vector<Column> shared;
  shared.reserve(columns_.size());
  for (const ColumnBuilder& column : columns_) shared.push_back(column.share());
  return shared;
}

std::size_t ColumnStore::bytes() const {
  std::size_t total = 0;
  for (const ColumnBuilder& column : columns_) total += column.bytes();
  return total;
}

void BatchBuilder::append(const Batch& batch) {
  if (!batch.ids.empty()) {
    ids_.pad(size(), kWhole);
    ids_.append(batch.ids);
  }
  starts_.append(batch.starts);
  ends_.append(batch.ends);
  if (!ids_.empty()) ids_.pad(size(), kWhole);
  columns_.append(batch.columns);
}

std::size_t BatchBuilder::bytes() const {
  return starts_.bytes() + ends_.bytes() + ids_.bytes() + columns_.bytes();
}

Batch BatchBuilder::share() const {
  return {starts_.share(), ends_.share(), ids_.share(), {}, columns_.share()};
}

Batch concatenate(const Batch& first, const Batch& second) {
  if (first.empty() || second.empty()) return first.empty() ? second : first;
  BatchBuilder both;
  both.append(first);
  both.append(second);
  return both.share();
}

Column time_column(Type type, const Array<Time>& times) {
  const auto [least, greatest] = kernels::extent(times);
  if (least != kAlways && greatest != kForever) return {type, times};
  Buffer<std::uint8_t> infinite(times.size());
  std::ranges::transform(times, infinite.data(),
                         [](Time time) { return time == kAlways || time == kForever; });
  return {type, times, infinite.share()};
}

std::vector<Column> gather(std::span<const Column> columns, Rows rows) {
  std::vector<Column> gathered;
  gathered.reserve(columns.size());
  for (const Column& column : columns) gathered.push_back(column.gather(rows));
  return gathered;
}

std::vector<Column> rearrange(std::span<const Column> columns, const Schema& from, const Schema& to,
                              std::size_t rows) {
  std::vector<Column> found;
  for (const Field& field : to) {
    const auto position = static_cast<std::size_t>(std::ranges::find(from, field) - from.begin());
    const bool is_there = position < columns.size() && columns[position].size() == rows;
    found.push_back(is_there ? columns[position]
                             : Column::repeat(Value::null_of(field.type), rows));
  }
  return found;
}

std::vector<Column> pick(std::span<const Column> columns, std::span<const std::size_t> positions) {
  std::vector<Column> picked;
  picked.reserve(positions.size());
  for (const std::size_t position : positions) picked.push_back(columns[position]);
  return picked;
}

}  // namespace whilst
