#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <whilst/error.hpp>

namespace whilst {

/// The records of a message that senders post, as the lines that its format's recordings keep.
struct Translation {
  struct TooLarge : RunError {
    using RunError::RunError;
  };

  /// What many records share is repeated in each line, so a small message may come to a great deal.
  static constexpr std::size_t kMostBytes = std::size_t{256} << 20U;

  std::string lines{};
  /// How many of each kind of thing it has left out, by a noun such as "native histogram".
  std::map<std::string, std::uint64_t> unsupported{};
  /// If so, a message with the same bytes is the same message.
  bool has_own_times = true;

  void end_line() {
    lines += '\n';
    if (lines.size() > kMostBytes)
      throw TooLarge("its records come to more than the limit of 256 MiB of text");
  }
};

}  // namespace whilst
