#include "adapters/c/batches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "adapters/connectors/columns/send_frame.hpp"
#include "adapters/hosted/event_text.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::c {
namespace {

/// Empty for a null pointer.
template <class T>
Buffer<T> copy_of(const void* values, std::size_t size) {
  Buffer<T> copy(values == nullptr ? 0 : size);
  if (!copy.empty()) std::memcpy(copy.data(), values, copy.bytes());
  return copy;
}

template <class T>
Array<T> as_flags(Buffer<T> values) {
  for (T& value : values) value = value != 0 ? 1 : 0;
  return values.share();
}

Column read_text(const Field& field, const whilst_column& column, std::size_t size) {
  const std::span offsets(static_cast<const std::int64_t*>(column.values), size + 1);
  if (offsets[0] < 0 || !std::ranges::is_sorted(offsets) ||
      (column.text == nullptr && offsets[size] > 0)) {
    throw QueryError(
        fmt::format("column {} needs text, and offsets into it that ascend", quote(field.name)));
  }
  ColumnBuilder strings(Type::string);
  for (std::size_t row = 0; row < size; ++row) {
    if (column.nulls != nullptr && column.nulls[row] != 0) {
      strings.add_null();
    } else {
      strings.add_string({column.text + offsets[row], column.text + offsets[row + 1]});
    }
  }
  return strings.share();
}

/// Any text stays a STRING.
Column read_column(const Field& field, const whilst_column& column, std::size_t size) {
  if (column.values == nullptr || field.type == Type::null)
    return Column::repeat(Value::null_of(holds_text(field.type) ? Type::string : field.type), size);
  if (holds_text(field.type)) return read_text(field, column, size);
  Buffer<std::int64_t> words = copy_of<std::int64_t>(column.values, size);
  if (field.type == Type::date) {
    for (std::int64_t& word : words) word = date_of(word).value_or(word);
  }
  return {field.type, field.type == Type::boolean ? as_flags(std::move(words)) : words.share(),
          as_flags(copy_of<std::uint8_t>(column.nulls, size))};
}

Column converted(const Field& field, const Column& strings, Faults& faults) {
  ColumnBuilder valid(Type::string);
  for (RowIndex row = 0; row < strings.size(); ++row) {
    const bool is_text = !strings.is_null(row) && is_utf8(strings.string(row));
    is_text ? valid.add_string(strings.string(row)) : valid.add_null();
    if (!is_text && !strings.is_null(row)) faults.push_back({row, "it is not UTF-8 text"});
  }
  Column column = evaluate(cast(column_ref(0, Type::string), field.type),
                           std::vector{valid.share()}, strings.size(), faults);
  std::vector<bool> has_failed(strings.size());
  for (const Fault& fault : faults) has_failed[fault.row] = true;
  for (RowIndex row = 0; is_decimal(field.type) && row < strings.size(); ++row) {
    const auto exact = strings.is_null(row) ? std::nullopt : Decimal::parse(strings.string(row));
    if (exact && !has_failed[row] && *exact != column.decimal(row))
      faults.push_back({row, fmt::format("it has more decimals than {}", type_name(field.type))});
  }
  for (Fault& fault : faults)
    fault.reason = fmt::format("column {}: {}", quote(field.name), fault.reason);
  return column;
}

EventBatch remainder_of(const EventBatch& events, RowIndex row,
                        const std::multimap<RowIndex, std::size_t>& bad_columns) {
  EventBatch remainder = hosted::gather(events, {&row, 1});
  for (auto [bad, last] = bad_columns.equal_range(row); bad != last; ++bad)
    remainder.columns[bad->second] = {events.columns[bad->second].type(), Array<std::int64_t>()};
  return remainder;
}

EventBatch read_lifetimes(const whilst_batch& batch, InputShape shape) {
  if (shape == InputShape::table)
    return {Buffer(batch.size, kAlways).share(), Buffer(batch.size, kForever).share()};
  if (batch.starts == nullptr) throw QueryError("the batch has no starts");
  if (shape == InputShape::point) return {copy_of<Time>(batch.starts, batch.size).share()};
  EventBatch events{.starts = copy_of<Time>(batch.starts, batch.size).share(),
                    .ends = copy_of<Time>(batch.ends, batch.size).share(),
                    .kinds = copy_of<EventKind>(batch.kinds, batch.size).share()};
  if (events.kinds.empty()) return events;
  if (events.ends.empty()) throw QueryError("a batch with kinds needs ends");
  if (std::ranges::max(events.kinds) > EventKind::end_edge)
    throw QueryError("the batch has a kind that is no whilst_event_kind");
  return events;
}

const InputUse& use_of_fed(const hosted::Script& script, std::size_t input) {
  const InputUse& use = script.use_of(input);
  if (script.inputs()[input].files != nullptr)
    throw QueryError(
        fmt::format("input {0} has a file; to feed it, add --feed {0}", printable(use.name)));
  return use;
}

}  // namespace

std::vector<Entry::Body> read_frame(const hosted::Script& script, std::size_t input,
                                    const DataFrame& frame) {
  use_of_fed(script, input);
  std::vector<Entry::Body> bodies;
  decode_frame(
      frame, *script.plan().internals().specs[input],
      [&](Entry::Body body, const std::string& /*copies*/) { bodies.push_back(std::move(body)); });
  return bodies;
}

whilst_type type_of(Type type) {
  constexpr std::array kTypes = {WHILST_TYPE_NULL,     WHILST_TYPE_BOOL,   WHILST_TYPE_INT,
                                 WHILST_TYPE_DOUBLE,   WHILST_TYPE_STRING, WHILST_TYPE_TIMESTAMP,
                                 WHILST_TYPE_DURATION, WHILST_TYPE_JSON,   WHILST_TYPE_UUID,
                                 WHILST_TYPE_TIMESTAMP};
  return is_decimal(type) ? WHILST_TYPE_DECIMAL : kTypes.at(static_cast<std::size_t>(type));
}

std::vector<Entry::Body> read_batch(const hosted::Script& script, std::size_t input,
                                    const whilst_batch& batch) {
  const InputUse& use = use_of_fed(script, input);
  if (batch.column_count != use.schema.size() ||
      (batch.column_count > 0 && batch.columns == nullptr)) {
    throw QueryError(fmt::format("a batch for input {} needs {}", quote(use.name),
                                 count_of(use.schema.size(), "column")));
  }
  if (batch.size > RuntimeOptions::kMaxBatchSize)
    throw QueryError(fmt::format("a batch has at most {} events", RuntimeOptions::kMaxBatchSize));
  if (batch.size == 0) return {};

  EventBatch given = read_lifetimes(batch, script.inputs()[input].shape);
  for (std::size_t column = 0; column < use.schema.size(); ++column)
    given.columns.push_back(read_column(use.schema[column], batch.columns[column], batch.size));
  EventBatch events = given;
  Faults faults;
  std::multimap<RowIndex, std::size_t> bad_columns;
  for (const std::size_t column : members(use.reads)) {
    if (!holds_text(use.schema[column].type)) continue;
    Faults own;
    events.columns[column] = converted(use.schema[column], given.columns[column], own);
    for (const Fault& fault : own) bad_columns.emplace(fault.row, column);
    faults.insert(faults.end(), own.begin(), own.end());
  }
  if (faults.empty()) return {std::move(events)};

  std::vector<Entry::Body> bodies;
  const Buffer<RowIndex> good = without_faults(all_rows(batch.size), faults);
  if (!good.empty()) bodies.emplace_back(hosted::gather(events, good));
  for (Fault& fault : faults) {
    bodies.emplace_back(Entry::BadRecord{
        {0, event_text(script, input, given, fault.row), ""},
        std::move(fault.reason),
        use.readings > 1 ? remainder_of(events, fault.row, bad_columns) : EventBatch()});
  }
  return bodies;
}

BatchView::BatchView(EventBatch events) : events_(std::move(events)) {
  for (const Column& column : events_.columns) {
    const std::uint8_t* nulls = column.nulls().empty() ? nullptr : column.nulls().data();
    if (!holds_text(column.type())) {
      columns_.push_back({column.words().data(), nulls, nullptr});
      continue;
    }
    Text& text = texts_.emplace_back();
    for (std::size_t row = 0; row < column.size(); ++row) {
      if (!column.is_null(row)) {
        is_decimal(column.type()) ? text.bytes += column.decimal(row).to_string()
                                  : text.bytes += column.string(row);
      }
      text.offsets.push_back(std::ssize(text.bytes));
    }
    columns_.push_back({text.offsets.data(), nulls, text.bytes.data()});
  }
  const auto* kinds = reinterpret_cast<const std::uint8_t*>(events_.kinds.data());
  batch_ = {events_.size(),
            events_.starts.data(),
            events_.ends.empty() ? nullptr : events_.ends.data(),
            events_.kinds.empty() ? nullptr : kinds,
            columns_.size(),
            columns_.data()};
}

}  // namespace whilst::c
