#pragma once

#include <functional>
#include <optional>
#include <string>

#include "adapters/sql/script.hpp"

// What the files of inputs and outputs have in common.

namespace whilst {

/// Takes a line that the user should see, though the run goes on.
using Notify = std::function<void(const std::string&)>;

/// How far a replay has got with its regular files.
struct ReadProgress {
  bool is_inferring;
  std::uint64_t bytes;
  std::uint64_t total_bytes;
};

/// Who is told how a replay goes. Only `notify` need be there.
struct Observer {
  Notify notify;
  std::function<void(const ReadProgress&)> on_progress{};
  /// Called before results go to a terminal.
  std::function<void()> before_results{};
};

/// Whether the place is a socket, a URL or a topic.
inline bool is_address(std::string_view place) {
  return place.find("://") != std::string_view::npos;
}

bool is_folder(const std::string& place);

/// The declared place. Throws if it is not a file or a pipe.
std::string file_place(const sql::Name& place);

/// The files that an input's place stands for: itself, or the matches of a glob in order of name.
/// Throws RunError if a glob has none.
std::vector<std::string> files_at(const sql::Name& place);

/// Whether it is one of those files, by any path.
bool is_among(const std::string& file, std::span<const std::string> files);

}  // namespace whilst
