#pragma once

#include <optional>

#include "adapters/store/disk.hpp"

namespace whilst {

/// What recovery cuts from the end of an output file. It stands in a file beside that one until it
/// is known to have been written again.
class CutTail {
 public:
  /// Cuts the file back to that size.
  CutTail(store::Disk& disk, std::string path, std::uint64_t size);

  /// Once the log has been replayed, and the file flushed. Returns a line for the server's log if
  /// anything is kept.
  std::optional<std::string> keep_what_is_missing() const;

 private:
  void put_aside(std::string_view text, int flags) const;

  store::Disk& disk_;
  std::string path_;
  std::uint64_t size_;
  std::string tail_;
  /// Empty if nothing was cut.
  std::string aside_;
};

}  // namespace whilst
