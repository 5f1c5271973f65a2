#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace whilst {

/// The place that stands for standard input or output.
inline constexpr std::string_view kStandardPlace = "-";

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// Throws RunError, as in "out.csv: cannot write: No space left on device", with the cause in
/// errno.
[[noreturn]] void fail_on_file(std::string_view name, std::string_view action);

}  // namespace whilst
