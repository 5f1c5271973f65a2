#pragma once

#include <whilst/array.hpp>

// In a loop over events most conditions are as good as random, and a mispredicted branch costs as
// much as all the rest of the work. These do without one.

namespace whilst {

template <class... Bools>
constexpr bool all_hold(Bools... conditions) {
  return (static_cast<unsigned>(conditions) & ...) != 0;
}

/// `condition ? a : b`, for integers.
template <class T>
constexpr T choose(bool condition, T a, T b) {
  return b ^ ((a ^ b) & (T{0} - static_cast<T>(condition)));
}

/// Adds to a list: each item is written, and then counted in or not.
template <class T>
class BranchlessAppender {
 public:
  /// `list` is added to when this goes. At most `most` items may be offered.
  BranchlessAppender(Buffer<T>& list, std::size_t most)
      : list_(list), first_(list.prepare(most)), next_(first_) {}
  BranchlessAppender(const BranchlessAppender&) = delete;
  BranchlessAppender& operator=(const BranchlessAppender&) = delete;
  ~BranchlessAppender() { list_.commit(static_cast<std::size_t>(next_ - first_)); }

  void add_if(bool is_wanted, T item) {
    *next_ = item;
    next_ += static_cast<std::size_t>(is_wanted);
  }

 private:
  Buffer<T>& list_;
  T* first_;
  T* next_;
};

}  // namespace whilst
