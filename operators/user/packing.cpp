#include "operators/user/packing.hpp"

#include "engine/data/order.hpp"
#include "engine/expr/evaluate.hpp"

namespace whilst {

namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;

/// The most significant byte comes first, so that the bytes compare as the numbers do.
void pack_number(std::uint64_t number, std::size_t width, std::string& bytes) {
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
}

std::uint64_t unpack_number(std::string_view& bytes, std::size_t width) {
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(0, width))
    number = number << 8U | static_cast<unsigned char>(byte);
  bytes.remove_prefix(width);
  return number;
}

void pack_in_order(const Column& column, std::size_t row, std::string& bytes) {
  bytes += column.is_null(row) ? '\1' : '\0';
  if (column.is_null(row)) return;
  if (!holds_text(column.type())) {
    const std::int64_t word = comparable(column, row);
    pack_number(static_cast<std::uint64_t>(word) ^ kSignBit, 8, bytes);
    return;
  }
  // Two zeros end it, and so sort before any longer text.
  for (const char c : column.string(row)) {
    bytes += c;
    if (c == '\0') bytes += '\1';
  }
  bytes.append(2, '\0');
}

}  // namespace

void pack_text(std::string_view text, std::string& bytes) {
  pack_number(text.size(), 4, bytes);
  bytes += text;
}

std::string_view unpack_text(std::string_view& bytes) {
  const std::size_t size = unpack_number(bytes, 4);
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

void pack_value(const Value& value, std::string& bytes) {
  bytes += value.is_null() ? '\1' : '\0';
  if (value.is_null()) return;
  holds_text(value.type()) ? pack_text(value.string(), bytes)
                           : pack_number(static_cast<std::uint64_t>(value.integer()), 8, bytes);
}

Value unpack_value(std::string_view& bytes, Type type) {
  if (unpack_number(bytes, 1) != 0) return Value::null_of(type);
  return holds_text(type) ? Value(type, unpack_text(bytes))
                          : Value(type, static_cast<std::int64_t>(unpack_number(bytes, 8)));
}

// A row is its side, its order, its values, and where those begin.
Expr pack_call(std::size_t side, std::vector<Expr> order, std::span<const Expr> values) {
  const auto kernel = [side, first_value = order.size()](Call& call) {
    std::vector<Column> args;
    for (std::size_t i = 0; i < call.arity(); ++i) args.push_back(call.arg(i));
    ColumnBuilder rows(Type::string);
    std::string bytes;
    for (std::size_t row = 0; row < call.size(); ++row, bytes.clear()) {
      pack_number(side, 2, bytes);
      for (const Column& column : std::span(args).first(first_value))
        pack_in_order(column, row, bytes);
      const std::size_t values_at = bytes.size();
      for (const Column& column : std::span(args).subspan(first_value))
        pack_value(column.value(row), bytes);
      pack_number(values_at, 4, bytes);
      rows.add_string(bytes);
    }
    return rows.share();
  };
  order.insert(order.end(), values.begin(), values.end());
  return make_call(
      Function{
          .name = "row", .result = Type::string, .kernel = kernel, .pure = false, .variant = side},
      std::move(order));
}

std::size_t side_of(std::string_view packed) { return unpack_number(packed, 2); }

Record unpack_row(std::string_view packed, const Schema& schema) {
  std::string_view last = packed.substr(packed.size() - 4);
  packed.remove_prefix(unpack_number(last, 4));
  Record values;
  values.reserve(schema.size());
  for (const Field& field : schema) values.push_back(unpack_value(packed, field.type));
  return values;
}

Record row_at(std::span<const Column> columns, std::size_t row) {
  Record values;
  values.reserve(columns.size());
  for (const Column& column : columns) values.push_back(column.value(row));
  return values;
}

}  // namespace whilst
