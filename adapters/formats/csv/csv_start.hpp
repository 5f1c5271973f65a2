#pragma once

#include "adapters/formats/record_parser.hpp"

namespace whilst {

/// Where delimited text has its header, or else its first row, and what splits it.
struct CsvStart {
  std::size_t bytes;
  std::int64_t lines;
  char delimiter;
  /// The first that was passed over, if any, and how many lines come before that.
  std::string title{};
  std::int64_t title_line = 0;
};

/// Passes over empty rows and titles. A title has only its first field filled, and stands above a
/// fuller row. Nothing if it is too soon to say.
std::optional<CsvStart> find_csv_start(std::string_view text, bool ended,
                                       const CsvOptions& options);

}  // namespace whilst
