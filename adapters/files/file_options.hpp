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

/// The declared place. Throws if it is not a file or a pipe.
std::string file_place(const sql::Name& place);

/// Nothing if the extension does not say.
std::optional<TextFormat> format_by_extension(const std::string& place);

std::optional<char> read_delimiter(Settings& settings);

/// Throws if one of these options is given, since they apply only to delimited text.
void refuse_csv_options(Settings& settings, std::initializer_list<std::string_view> names);

}  // namespace whilst
