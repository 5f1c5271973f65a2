#pragma once

#include <bit>
#include <concepts>
#include <cstring>
#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <whilst/error.hpp>
#include <whilst/types.hpp>

#include "engine/base/wide_time.hpp"

// How stored values are spelt, whatever their C++ types. docs/formats.md has the rules.

namespace whilst {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept WholeNumber = (std::integral<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::int64_t);
/// A struct that lists what is stored of it, as `auto fields() { return std::tie(…); }`.
template <class T>
concept HasFields = requires(T value) { value.fields(); };

class Packer {
 public:
  template <class... T>
  Packer& operator()(const T&... values) {
    (put(values), ...);
    return *this;
  }
  void put_raw(const void* data, std::size_t size) {
    if (size > 0) bytes_.append(static_cast<const char*>(data), size);
  }

  std::string& bytes() { return bytes_; }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (WholeNumber<T>) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is read back as the same type.
      const auto word = static_cast<std::int64_t>(value);
      put_raw(&word, sizeof word);
    } else if constexpr (std::same_as<T, WideTime>) {
      put_raw(&value, sizeof value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      put(value.size());
      put_raw(value.data(), value.size());
    } else if constexpr (std::same_as<T, Value>) {
      put_value(value);
    } else if constexpr (HasFields<T>) {
      std::apply(std::ref(*this), const_cast<T&>(value).fields());
    } else if constexpr (std::ranges::range<T>) {
      put(std::ranges::size(value));
      for (const auto& item : value) put(item);
    } else if constexpr (!std::same_as<T, std::monostate>) {
      (*this)(value.first, value.second);
    }
  }
  void put_value(const Value& value);

  std::string bytes_;
};

/// Throws RunError if the bytes end too soon.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  /// A container must be empty.
  template <class... T>
  void operator()(T&... values) {
    (fill(values), ...);
  }
  template <class T>
  T take() {
    T value{};
    fill(value);
    return value;
  }
  std::string_view take_raw(std::size_t count, std::size_t size_of_each = 1);

  bool is_done() const { return rest_.empty(); }

 private:
  template <class T>
  void fill(T& value) {
    if constexpr (WholeNumber<T>) {
      std::int64_t word = 0;
      std::memcpy(&word, take_raw(sizeof word).data(), sizeof word);
      value = static_cast<T>(word);
    } else if constexpr (std::same_as<T, WideTime>) {
      std::memcpy(&value, take_raw(sizeof value).data(), sizeof value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      value = take_raw(take<std::size_t>());
    } else if constexpr (std::same_as<T, Value>) {
      value = take_value();
    } else if constexpr (HasFields<T>) {
      std::apply(std::ref(*this), value.fields());
    } else if constexpr (std::ranges::range<T>) {
      for (auto count = take<std::size_t>(); count > 0; --count) add_item(value);
    } else if constexpr (!std::same_as<T, std::monostate>) {
      (*this)(value.first, value.second);
    }
  }
  template <class Container>
  void add_item(Container& items) {
    if constexpr (requires { typename Container::mapped_type; }) {
      items.insert(
          take<std::pair<typename Container::key_type, typename Container::mapped_type>>());
    } else {
      items.insert(items.end(), take<typename Container::value_type>());
    }
  }
  Value take_value();

  std::string_view rest_;
};

template <class... T>
std::string pack(const T&... values) {
  return std::move(Packer()(values...).bytes());
}

}  // namespace whilst
