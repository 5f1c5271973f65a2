#include "adapters/formats/arrow/export.hpp"

#include <algorithm>

#include "engine/text/times.hpp"

namespace whilst {
namespace {

template <class T>
void add_buffer(const Array<T>& values, ArrayParts& parts) {
  // Some readers take no null pointer, even for no bytes.
  alignas(64) static constexpr std::int64_t kNothing = 0;
  parts.buffers.push_back(values.empty() ? static_cast<const void*>(&kNothing) : values.data());
  parts.owners.push_back(std::make_shared<const Array<T>>(values));
}

template <class Test>
Array<std::uint8_t> bitmap_of(std::size_t rows, Test test) {
  Buffer<std::uint8_t> bits((rows + 7) / 8);
  for (std::size_t byte = 0; byte < bits.size(); ++byte) {
    unsigned own = 0;
    for (std::size_t bit = 0; bit < 8; ++bit)
      own |= unsigned{test(std::min(8 * byte + bit, rows - 1))} << bit;
    bits[byte] = static_cast<std::uint8_t>(own);
  }
  return bits.share();
}

template <class T, class ValueAt>
Array<T> fixed_values(const Column& column, ValueAt value_at) {
  Buffer<T> values(column.size());
  for (std::size_t row = 0; row < column.size(); ++row)
    values[row] = column.is_null(row) ? T{} : value_at(row);
  return values.share();
}

void add_strings(const Column& column, ArrayParts& parts) {
  Buffer<std::int64_t> offsets(column.size() + 1);
  offsets[0] = 0;
  for (std::size_t row = 0; row < column.size(); ++row)
    offsets[row + 1] = offsets[row] + (column.is_null(row) ? 0 : std::ssize(column.string(row)));
  Buffer<char> text(static_cast<std::size_t>(offsets[column.size()]));
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!column.is_null(row)) std::ranges::copy(column.string(row), text.data() + offsets[row]);
  }
  add_buffer(offsets.share(), parts);
  add_buffer(text.share(), parts);
}

void add_values(const Column& column, ArrayParts& parts) {
  const auto day = [&](std::size_t row) {
    const Time time = column.integer(row);
    return static_cast<std::int32_t>(time == kForever ? kEpochOfForever / (kOneDay / kSecond)
                                                      : time / kOneDay);
  };
  if (is_decimal(column.type())) {
    add_buffer(fixed_values<Decimal::Units>(
                   column, [&](std::size_t row) { return column.decimal(row).units(); }),
               parts);
  } else if (column.type() == Type::uuid) {
    add_buffer(fixed_values<Uuid>(
                   column, [&](std::size_t row) { return *Uuid::parse(column.string(row)); }),
               parts);
  } else if (holds_text(column.type())) {
    add_strings(column, parts);
  } else if (column.type() == Type::date) {
    add_buffer(fixed_values<std::int32_t>(column, day), parts);
  } else if (column.type() == Type::boolean) {
    add_buffer(bitmap_of(column.size(), [&](std::size_t row) { return column.boolean(row); }),
               parts);
  } else {
    add_buffer(column.words(), parts);
  }
}

ArrayParts export_column(const Column& column) {
  ArrayParts parts{std::ssize(column.words())};
  if (column.type() == Type::null) return {parts.length, parts.length};
  parts.null_count = std::ranges::count(column.nulls(), 1);
  if (parts.null_count == 0) {
    parts.buffers.push_back(nullptr);
  } else {
    add_buffer(bitmap_of(column.size(), [nulls = column.nulls().data()](
                                            std::size_t row) { return nulls[row] == 0; }),
               parts);
  }
  add_values(column, parts);
  return parts;
}

}  // namespace

Schema schema_of(const RecordLayout& layout) {
  Schema schema;
  for (const std::string& name : layout.leading_names())
    schema.push_back(
        {name, name.starts_with('$') ? Type::string : layout.times(std::vector<Time>{0}).type()});
  schema.insert(schema.end(), layout.columns.begin(), layout.columns.end());
  return schema;
}

ArrowType arrow_type_of(const RecordLayout& layout) {
  return ArrowType::of(schema_of(layout), layout.zone ? layout.zone->name() : "UTC");
}

ArrayParts export_batch(std::span<const Column> columns, std::size_t rows) {
  ArrayParts batch{.length = static_cast<std::int64_t>(rows), .buffers = {nullptr}};
  for (const Column& column : columns) batch.children.push_back(export_column(column));
  return batch;
}

SharedArray shared_batch(std::span<const Column> columns, std::size_t rows) {
  ArrowArray array{};
  export_batch(columns, rows).to_arrow(&array);
  return share(array);
}

}  // namespace whilst
