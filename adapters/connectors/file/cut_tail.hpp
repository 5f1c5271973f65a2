#pragma once

#include "adapters/connectors/file/file_mark.hpp"

namespace whilst::serve {

/// What recovery cuts from the end of an output file. It stands in a file beside that one until it
/// is known to have been written again.
class CutTail {
 public:
  /// Cuts the file back to the mark.
  CutTail(store::Disk& disk, FileMark mark);

  /// Once the log has been replayed, and the file flushed. Returns a line for the server's log if
  /// anything is kept.
  std::optional<std::string> keep_what_is_missing() const;

 private:
  void put_aside(std::string_view text, int flags) const;

  store::Disk& disk_;
  FileMark mark_;
  /// Empty if nothing was cut.
  std::string aside_;
};

}  // namespace whilst::serve
