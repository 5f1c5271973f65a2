#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace whilst {

/// The position of a row in a batch, or in an operator's state.
using RowIndex = std::uint32_t;

namespace detail {
inline constexpr std::size_t kLargeBytes = 1024;
/// For at least that many. It is aligned to a cache line.
std::shared_ptr<void> allocate_large(std::size_t bytes);
/// Gives a block that has no other owner room for so many bytes, with no copy. Null if it cannot.
std::shared_ptr<void> enlarge(const std::shared_ptr<void>& block, std::size_t bytes);
}  // namespace detail

/// An immutable run of values. Copies and slices share the memory.
template <class T>
class Array {
 public:
  Array() = default;
  /// Takes over the vector's memory.
  Array(std::vector<T> values) : size_(values.size()) {
    auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    data_ = std::shared_ptr<const T>(owner, owner->data());
  }
  /// `data` points at the first of `size` values, and keeps them alive.
  Array(std::shared_ptr<const T> data, std::size_t size) : data_(std::move(data)), size_(size) {}

  const T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  /// An empty array, which stands for an absent one, gives an empty one here and in `gather`.
  Array slice(std::size_t first, std::size_t count) const {
    if (empty() || count == 0) return {};
    return Array(std::shared_ptr<const T>(data_, data() + first), count);
  }
  Array gather(std::span<const RowIndex> rows) const;

 private:
  std::shared_ptr<const T> data_;
  std::size_t size_ = 0;
};

/// A growing run of trivial values that can be shared as an Array without a copy. Growing never
/// disturbs what has been shared; writing over shared values is the caller's to avoid.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  /// Holds `size` uninitialized values.
  explicit Buffer(std::size_t size) { extend(size); }
  Buffer(std::size_t size, T value) { std::fill_n(extend(size), size, value); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }
  ~Buffer() = default;

  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::size_t bytes() const { return size_ * sizeof(T); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  /// Makes room for `count` more values, and returns where they go. `commit` counts them in.
  T* prepare(std::size_t count) {
    if (size_ + count > capacity_) grow(size_ + count);
    return data() + size_;
  }
  void commit(std::size_t count) { size_ += count; }
  /// Adds `count` uninitialized values, and returns the first.
  T* extend(std::size_t count) {
    T* first = prepare(count);
    commit(count);
    return first;
  }
  void push_back(T value) { *extend(1) = value; }
  void append(std::span<const T> values) {
    std::copy(values.begin(), values.end(), extend(values.size()));
  }
  void append(const T* values, std::span<const RowIndex> rows) {
    T* next = extend(rows.size());
#pragma GCC unroll 4
    for (const RowIndex row : rows) *next++ = values[row];
  }
  /// Grows to `size` with copies of `value`. Never shrinks.
  void pad(std::size_t size, T value) {
    if (size <= size_) return;
    const std::size_t count = size - size_;
    std::fill_n(extend(count), count, value);
  }
  /// Shrinks to `size`. Never grows.
  void truncate(std::size_t size) { size_ = std::min(size_, size); }
  /// Not if its memory has been shared, or much of it would stand empty.
  bool can_be_reused_for(std::size_t size) const {
    constexpr std::size_t kSmall = 1 << 16;
    return !is_shared() && capacity_ <= std::max(kSmall, 4 * size);
  }
  /// Keeps only the values at `rows`, which ascend.
  void retain(std::span<const RowIndex> rows) {
    const bool reuse = can_be_reused_for(rows.size());
    const T* values = data();
    const Buffer old = reuse ? Buffer() : std::move(*this);
    size_ = 0;
    append(values, rows);
  }
  /// Keeps the memory for reuse, unless it has been shared.
  void clear() {
    if (is_shared()) *this = Buffer();
    size_ = 0;
  }

  Array<T> share() const { return Array<T>(data_, size_); }

 private:
  /// Letting go of the copy puts what follows after the reads of any thread that had a share.
  bool is_shared() const { return std::shared_ptr<T>(data_).use_count() > 2; }

  static std::shared_ptr<T> allocate(std::size_t count) {
    if (count * sizeof(T) >= detail::kLargeBytes)
      return std::static_pointer_cast<T>(detail::allocate_large(count * sizeof(T)));
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): the size is not a constant.
    auto values = std::make_shared_for_overwrite<T[]>(count);
    T* first = values.get();
    return {std::move(values), first};
  }

  [[gnu::noinline]] void grow(std::size_t needed) {
    const std::size_t capacity = std::max(needed, 2 * capacity_);
    std::shared_ptr<T> larger;
    if (bytes() >= detail::kLargeBytes && !is_shared())
      larger = std::static_pointer_cast<T>(detail::enlarge(data_, capacity * sizeof(T)));
    if (!larger) std::copy_n(data(), size_, (larger = allocate(capacity)).get());
    data_ = std::move(larger);
    capacity_ = capacity;
  }

  std::shared_ptr<T> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

template <class T>
Array<T> Array<T>::gather(std::span<const RowIndex> rows) const {
  if (empty()) return {};
  Buffer<T> gathered;
  gathered.append(data(), rows);
  return gathered.share();
}

}  // namespace whilst
