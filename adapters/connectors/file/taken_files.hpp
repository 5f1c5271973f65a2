#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "engine/runtime/entry.hpp"

namespace whilst::serve {

/// What a query has taken in of an input's regular files, so that a restart can go on from there.
/// A file is known by its content, whatever its name, and may have grown.
struct TakenFiles {
  struct File {
    /// Of all that it held when the run began.
    std::uint64_t size = 0;
    std::uint64_t hash = 0;
    /// Events and bad records.
    std::uint64_t records = 0;

    auto fields() { return std::tie(size, hash, records); }
  };

  /// The files as they are now, beside those that had been taken from.
  struct Comparison {
    std::map<std::string, File> files;
    /// The earlier name of each that begins with all that it held then.
    std::map<std::string, std::string> earlier_names;
    /// Whether one holds something that was not there.
    bool has_news = false;
    /// Whether one that had been taken from is no longer there.
    bool has_lost_one = false;
  };

  std::map<std::string, File> files{};
  /// A pipe's records, or those that format version 1 did not count by file. They are read first.
  std::uint64_t uncounted = 0;
  bool has_ended = false;

  void see(const Entry& entry);
  /// Reads them whole.
  Comparison compare_with(std::span<const std::string> places) const;
  /// Keeps the counts of the files that are still there.
  void go_on_with(const Comparison& now);

  auto fields() { return std::tie(files, uncounted, has_ended); }
};

}  // namespace whilst::serve
