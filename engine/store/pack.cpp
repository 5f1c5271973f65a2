#include "engine/store/pack.hpp"

namespace whilst {

void Packer::put_value(const Value& value) {
  (*this)(value.type(), value.is_null());
  if (value.is_null()) return;
  if (holds_text(value.type())) {
    put(value.string());
  } else {
    put(value.integer());
  }
}

Value Unpacker::take_value() {
  const auto type = take<Type>();
  if (take<bool>()) return Value::null_of(type);
  return holds_text(type) ? Value(type, take<std::string_view>())
                          : Value(type, take<std::int64_t>());
}

std::string_view Unpacker::take_raw(std::size_t count, std::size_t size_of_each) {
  if (count > rest_.size() / size_of_each) throw RunError("a stored value is cut short");
  const std::string_view bytes = rest_.substr(0, count * size_of_each);
  rest_.remove_prefix(bytes.size());
  return bytes;
}

}  // namespace whilst
