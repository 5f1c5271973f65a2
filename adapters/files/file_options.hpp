#pragma once

#include <functional>
#include <optional>
#include <string>

#include "adapters/formats/record_parser.hpp"
#include "adapters/sql/script.hpp"

// What the files of inputs and outputs have in common.

namespace whilst {

/// Takes a line that the user should see, though the run goes on.
using Notify = std::function<void(const std::string&)>;

/// How far a replay has got with its regular files, which it reads twice.
struct ReadProgress {
  bool is_survey;
  std::uint64_t bytes;
  std::uint64_t total_bytes;
};

/// Who is told how a replay goes. Only `notify` need be there.
struct Listener {
  Notify notify;
  std::function<void(const ReadProgress&)> on_progress{};
  /// Called before results go to a terminal.
  std::function<void()> before_results{};
};

/// Whether the place is a socket or a webhook.
inline bool is_address(std::string_view place) {
  return place.find("://") != std::string_view::npos;
}

/// The declared place. Throws if it is not a file or a pipe.
std::string file_place(const sql::Name& place);

/// The files that an input's place stands for: itself, or the matches of a glob in order of name.
/// Throws RunError if a glob has none.
std::vector<std::string> files_at(const sql::Name& place);

/// The format's name. Nothing if the extension does not say.
std::optional<std::string> format_by_extension(const std::string& place);

/// The option `format`, in lower case, which must be built in or the user's.
std::optional<std::string> read_format(Settings& settings, std::vector<std::string> built_in,
                                       const std::vector<std::string>& users);

std::optional<char> read_delimiter(Settings& settings);

/// Throws if one of these options is given, since they apply only to delimited text.
void refuse_csv_options(Settings& settings, std::initializer_list<std::string_view> names);

}  // namespace whilst
