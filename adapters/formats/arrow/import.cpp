// Dictionaries and runs, which stand for values of any other type.

#include "adapters/formats/arrow/import.hpp"

#include <algorithm>

namespace whilst {
namespace {

ArrowSlice part_of(const ArrowSlice& whole, const ArrowType& type, const ArrowArray* array,
                   std::size_t from, std::size_t count) {
  const auto length = static_cast<std::size_t>(array == nullptr ? 0 : array->length);
  if (array == nullptr || from > length || count > length - from)
    throw RunError("an Arrow array refers to values that it does not have");
  return {type, *array, whole.owner, static_cast<std::size_t>(array->offset) + from, count};
}

Imported gathered(const Imported& source, std::span<const RowIndex> rows,
                  const Array<std::uint8_t>& more_nulls) {
  Imported result{source.values.gather(rows)};
  if (!more_nulls.empty()) {
    Buffer<std::uint8_t> nulls(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row)
      nulls[row] = more_nulls[row] != 0 || result.values.is_null(row) ? 1 : 0;
    result.values = {result.values.type(), result.values.words(), nulls.share(),
                     result.values.text()};
  }
  for (RowIndex row = 0; !source.misfits.empty() && row < rows.size(); ++row) {
    const auto misfit = source.misfits.find(rows[row]);
    if (misfit != source.misfits.end() && (more_nulls.empty() || more_nulls[row] == 0))
      result.misfits[row] = misfit->second;
  }
  return result;
}

/// For a dictionary that is far longer than the slice.
Imported look_up_each(const ArrowSlice& slice, const Column& indices) {
  ColumnBuilder values(slice.type.type());
  Imported result;
  for (RowIndex row = 0; row < slice.size; ++row) {
    if (indices.is_null(row)) {
      values.add_null();
      continue;
    }
    const Imported one =
        import_column(slice.dictionary(static_cast<std::size_t>(indices.integer(row)), 1));
    values.append(one.values);
    if (!one.misfits.empty()) result.misfits[row] = one.misfits.at(0);
  }
  result.values = values.share();
  return result;
}

Imported import_dictionary(const ArrowSlice& slice) {
  constexpr std::size_t kMostEntriesForEachRow = 32;
  const ArrowType index_type{slice.type.format};
  const Column indices =
      import_scalars({index_type, slice.array, slice.owner, slice.first, slice.size}).values;
  const auto entries = static_cast<std::size_t>(slice.dictionary(0, 0).array.length);
  if (entries == 0 || entries > kMostEntriesForEachRow * slice.size)
    return look_up_each(slice, indices);
  Buffer<RowIndex> rows(slice.size);
  std::size_t last = 0;
  for (std::size_t row = 0; row < slice.size; ++row) {
    const auto index = static_cast<std::size_t>(indices.is_null(row) ? 0 : indices.integer(row));
    last = std::max(last, index);
    rows[row] = static_cast<RowIndex>(index);
  }
  return gathered(import_column(slice.dictionary(0, std::min(last, entries) + 1)), rows,
                  indices.nulls());
}

Imported import_runs(const ArrowSlice& slice) {
  const ArrowArray& ends = slice.child(0, 0, 0).array;
  const auto runs = static_cast<std::size_t>(ends.length);
  std::size_t first = 0;
  for (std::size_t past = runs; first < past;) {
    const std::size_t middle = (first + past) / 2;
    const bool is_over = std::cmp_less_equal(
        import_scalars(slice.child(0, middle, 1)).values.integer(0), slice.first);
    (is_over ? first : past) = is_over ? middle + 1 : middle;
  }
  const Column own =
      import_scalars(slice.child(0, first, std::min(slice.size, runs - first))).values;
  Buffer<RowIndex> rows(slice.size);
  RowIndex run = 0;
  for (std::size_t row = 0; row < slice.size; ++row) {
    while (run < own.size() && std::cmp_less_equal(own.integer(run), slice.first + row)) ++run;
    rows[row] = run;
  }
  return gathered(import_column(slice.child(1, first, run + 1)), rows, {});
}

}  // namespace

ArrowSlice ArrowSlice::child(std::size_t index, std::size_t from, std::size_t count) const {
  return part_of(*this, type.children.at(index),
                 std::cmp_less(index, array.n_children) ? array.children[index] : nullptr, from,
                 count);
}

ArrowSlice ArrowSlice::dictionary(std::size_t from, std::size_t count) const {
  return part_of(*this, *type.dictionary, array.dictionary, from, count);
}

Imported import_column(const ArrowSlice& slice) {
  if (slice.size == 0 || slice.type.format == "n")
    return {Column::repeat(Value::null_of(slice.type.type()), slice.size)};
  if (slice.type.dictionary) return import_dictionary(slice);
  if (slice.type.format == "+r") return import_runs(slice);
  return slice.type.format.starts_with('+') ? import_nested(slice) : import_scalars(slice);
}

Imported import_field(const ArrowType& type, const SharedArray& batch, std::size_t field,
                      std::size_t first, std::size_t count) {
  const std::shared_ptr<const void> owner = batch;
  const ArrowSlice rows{type, *batch, owner, static_cast<std::size_t>(batch->offset) + first,
                        count};
  Imported values = import_column(rows.child(field, rows.first, count));
  if (!rows.may_have_nulls()) return values;
  Buffer<RowIndex> all(count);
  Buffer<std::uint8_t> nulls(count);
  for (RowIndex row = 0; row < count; ++row) nulls[all[row] = row] = rows.is_null(row) ? 1 : 0;
  return gathered(values, all, nulls.share());
}

}  // namespace whilst
