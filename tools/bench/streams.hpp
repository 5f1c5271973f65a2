#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <whilst/array.hpp>

namespace whilst::bench {

/// One input of a workload, in order of arrival.
struct Events {
  Array<std::int64_t> starts;
  Array<std::int64_t> ends;
  Array<std::int64_t> keys;
  Array<std::int64_t> values;

  std::size_t size() const { return starts.size(); }
};

/// The shape of a pair of streams. An event starts every ten ticks on average.
struct Family {
  std::string prefix;  ///< Of the streams' names, before "left" and "right".
  std::int64_t keys;
  std::int64_t longest;  ///< Lifetimes are uniform, from one tick up to this.
  std::int64_t delay;    ///< One event in ten arrives up to this late.
};

Events generate(const Family& family, std::size_t count, std::uint64_t seed);

/// Reads rows of four little-endian 64-bit integers: start, end, key and value.
Events load(const std::filesystem::path& file);

}  // namespace whilst::bench
