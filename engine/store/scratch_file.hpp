#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace whilst {

/// A temporary file that has no name, so that nothing is left of it however the process ends.
/// Failures throw RunError.
class ScratchFile {
 public:
  /// With no folder, it is in the system's temporary one.
  explicit ScratchFile(const std::string& folder);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  std::uint64_t size() const { return size_; }
  void append(std::string_view bytes);
  std::string read(std::uint64_t offset, std::size_t size) const;

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::string folder_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

}  // namespace whilst
