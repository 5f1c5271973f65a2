#pragma once

#include <string>

#include "engine/data/order.hpp"

namespace whilst {

// A value that an aggregate holds on to is a word or a string, and compares as SQL's does.

using Word = std::int64_t;

template <class Held>
Held held_value(const Column& column, std::size_t row) {
  if constexpr (std::same_as<Held, std::string>) {
    return std::string(column.string(row));
  } else {
    return comparable(column, row);
  }
}

inline Value as_value(Type type, Word word) {
  return type == Type::real ? Value(from_comparable(word)) : Value(type, word);
}
inline Value as_value(Type type, const std::string& text) { return {type, text}; }

/// About what a value takes outside itself.
inline std::size_t bytes_outside(const std::string& text) {
  return text.size() < sizeof(std::string) / 2 ? 0 : text.size() + 2 * sizeof(void*);
}
inline std::size_t bytes_outside(const auto& /*other*/) { return 0; }

/// About what a node of a tree or a hash table takes beside its value.
inline constexpr std::size_t kBytesPerNode = 32;

}  // namespace whilst
