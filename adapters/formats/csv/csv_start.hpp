#pragma once

#include "adapters/formats/csv/csv.hpp"
#include "adapters/formats/records/record_parser.hpp"

namespace whilst {

/// Where delimited text has its header, or else its first row, and what splits it.
struct CsvStart {
  /// The first line of its kind that is skipped. The text is empty if there is none.
  struct Skipped {
    std::string text{};
    std::int64_t line = 0;  ///< From 0.
  };

  std::size_t bytes;
  std::int64_t lines;
  char delimiter;
  Skipped comment{};
  Skipped title{};
};

/// Skips empty rows, comments, and a title or a preamble. Nothing if it is too soon to say.
std::optional<CsvStart> find_csv_start(std::string_view text, bool ended,
                                       const CsvOptions& options);

}  // namespace whilst
