#include "engine/store/pack_column.hpp"

namespace whilst {
namespace {

template <class T>
Array<T> unpack_array(std::size_t size, Unpacker& in) {
  const std::string_view bytes = in.take_raw(size, sizeof(T));
  Buffer<T> values(size);
  if (size > 0) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values.share();
}

}  // namespace

void pack_column(const Column& column, Packer& out) {
  out(column.type(), !column.nulls().empty());
  out.put_raw(column.nulls().data(), column.nulls().size());
  if (!holds_text(column.type())) {
    out.put_raw(column.words().data(), column.size() * sizeof(std::int64_t));
    return;
  }
  for (std::size_t row = 0; row < column.size(); ++row)
    out(column.is_null(row) ? std::string_view() : column.string(row));
}

Column unpack_column(std::size_t rows, Unpacker& in) {
  const auto type = in.take<Type>();
  const auto nulls = unpack_array<std::uint8_t>(in.take<bool>() ? rows : 0, in);
  if (!holds_text(type)) return {type, unpack_array<std::int64_t>(rows, in), nulls};
  ColumnBuilder strings(type);
  for (std::size_t row = 0; row < rows; ++row) strings.add_string(in.take<std::string_view>());
  const Column column = strings.share();
  return {type, column.words(), nulls, column.text()};
}

}  // namespace whilst
