#pragma once

#include <cstddef>
#include <utility>

namespace whilst::serve {

/// The memory that all connections together may have for what is being read from them.
class BufferBudget {
 public:
  /// One buffer's part of it.
  class Share {
   public:
    explicit Share(BufferBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { budget_.used_ -= bytes_; }

    /// Changes nothing, and returns false, if it would grow past the budget.
    bool resize(std::size_t bytes) {
      if (bytes > bytes_ && bytes - bytes_ > budget_.limit_ - budget_.used_) return false;
      budget_.used_ += bytes - std::exchange(bytes_, bytes);
      return true;
    }

   private:
    BufferBudget& budget_;
    std::size_t bytes_ = 0;
  };

  explicit BufferBudget(std::size_t limit) : limit_(limit) {}

 private:
  std::size_t limit_;
  std::size_t used_ = 0;
};

}  // namespace whilst::serve
