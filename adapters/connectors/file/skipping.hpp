#pragma once

#include <map>
#include <string>

#include "adapters/formats/decoder_target.hpp"

namespace whilst {

/// Leaves out the events and bad records that an earlier run has sent.
class Skipping {
 public:
  /// So many of the first, whichever files they are from.
  explicit Skipping(std::uint64_t first) : first_(first) {}

  /// After those, so many of one of a glob's files.
  void add(const std::string& file, std::uint64_t records) {
    if (records > 0) by_file_[file] = records;
  }

  bool is_done() const { return first_ == 0 && by_file_.empty(); }
  /// Gives `target` what is not left out.
  void pass_on(Entry::Body body, std::string copies, const DecoderTarget& target);

 private:
  bool skips_next(std::string_view file);

  std::uint64_t first_;
  std::map<std::string, std::uint64_t, std::less<>> by_file_;
};

}  // namespace whilst
