#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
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

/// One input, which is either read from NAME.bin or generated.
struct Source {
  std::string name;
  /// One event in ten arrives up to this late.
  std::int64_t delay;
  std::function<Events(std::size_t count)> generate;
};

/// An event starts every ten ticks on average.
struct Traffic {
  std::int64_t keys;
  /// Lifetimes are uniform, from one tick up to this.
  std::int64_t longest;
  std::int64_t delay;
};

Source random_source(std::string name, Traffic traffic, std::uint64_t seed);
/// One event for each of the hosts, which lasts as long as their beats go on.
Source hosts_source();
/// Points, twice as many as other streams have events, each from one of the hosts.
Source beats_source();
/// `row_of(i, count)` gives the start, end, key and value of each event.
Source source_of(std::array<std::int64_t, 4> (*row_of)(std::int64_t, std::int64_t));
/// Reads rows of four little-endian 64-bit integers: start, end, key and value.
Events load(const std::filesystem::path& file);
void write_csv(const Events& events, const std::filesystem::path& file);

}  // namespace whilst::bench
