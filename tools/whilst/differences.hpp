// How two runs' results differ.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/data/batch.hpp"

namespace whilst::cli {

/// One result, with its values as one text that is the same for the same values.
struct Result {
  std::string values;
  Time start;
  Time end;
  /// Where it came from.
  std::size_t row;

  auto order() const { return std::tie(values, start, end); }
};

struct Difference {
  enum class Kind : std::uint8_t { appears, vanishes, moves };

  Kind kind;
  /// One that appears has no old one, and one that vanishes no new one.
  std::optional<Result> old;
  std::optional<Result> now;

  const Result& shown() const { return now ? *now : *old; }
};

/// In order of time. A result moves if one on the other side has its values, and overlaps it.
std::vector<Difference> differences(std::vector<Result> old, std::vector<Result> now);

/// Those that start before `limit`. One that has not ended before it has no end.
std::vector<Result> results_before(const Batch& events, Time limit,
                                   const std::function<std::string(std::size_t row)>& values_of);

}  // namespace whilst::cli
