#pragma once

#include <optional>
#include <string>
#include <whilst/time.hpp>

namespace whilst::record {

/// Past either, the oldest part of a recording is dropped.
struct Limits {
  std::optional<std::size_t> bytes{};
  std::optional<Duration> age{};
};

struct RecordOptions {
  std::string folder;
  Limits limits{};
};

}  // namespace whilst::record
