// What `whilst diff` finds of one output, and how it shows that.
#pragma once

#include "adapters/formats/encoder.hpp"
#include "tools/whilst/command_line.hpp"
#include "tools/whilst/differences.hpp"

namespace whilst::cli {

struct OutputDiff {
  std::string name;
  /// With the columns that both have.
  RecordLayout layout;
  Batch old_events{};
  Batch new_events{};
  std::vector<Result> old_results{};
  std::vector<Result> new_results{};
  std::vector<Difference> found{};
  /// What else differs, such as its columns.
  std::vector<std::string> remarks{};
};

/// With up to `limit` of each one's differences.
std::string summary_of(std::span<const OutputDiff> outputs, std::size_t limit);

/// Writes the differences to standard output if there is a format, and the page if it is asked for.
void write_differences(std::span<const OutputDiff> outputs,
                       const std::optional<std::string>& format, const CommandLine& line);

}  // namespace whilst::cli
