#include "streams.hpp"

#include <fmt/os.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <random>
#include <vector>
#include <whilst/error.hpp>

namespace whilst::bench {
namespace {

constexpr std::int64_t kTicksPerEvent = 10;
constexpr std::int64_t kHosts = 1000;

using Fields = std::array<std::int64_t, 4>;

Events as_columns(const std::vector<Fields>& rows) {
  const auto column = [&](std::size_t field) {
    std::vector<std::int64_t> values(rows.size());
    std::ranges::transform(rows, values.begin(), [=](const Fields& row) { return row[field]; });
    return values;
  };
  return {column(0), column(1), column(2), column(3)};
}

Events generate(const Traffic& traffic, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(limit));
  };
  std::vector<std::pair<std::int64_t, Fields>> arrivals;
  for (std::int64_t slot = 0; arrivals.size() < count; slot += kTicksPerEvent) {
    const std::int64_t start = slot + below(kTicksPerEvent);
    const std::int64_t lag = traffic.delay > 0 && below(10) == 0 ? below(traffic.delay) : 0;
    arrivals.emplace_back(start + lag, Fields{start, start + 1 + below(traffic.longest),
                                              below(traffic.keys), below(1000)});
  }
  std::ranges::sort(arrivals);
  std::vector<Fields> rows(count);
  std::ranges::transform(arrivals, rows.begin(),
                         [](const auto& arrival) { return arrival.second; });
  return as_columns(rows);
}

}  // namespace

Source random_source(std::string name, Traffic traffic, std::uint64_t seed) {
  return {std::move(name), traffic.delay,
          [=](std::size_t count) { return generate(traffic, count, seed); }};
}

Source hosts_source() {
  return {"hosts", 0, [](std::size_t count) {
            const auto end = static_cast<std::int64_t>(2 * count) * kTicksPerEvent;
            std::vector<Fields> rows;
            for (std::int64_t host = 0; host < kHosts; ++host) rows.push_back({0, end, host, host});
            return as_columns(rows);
          }};
}

Source beats_source() {
  return {"beats", 0, [](std::size_t count) { return generate({kHosts, 1, 0}, 2 * count, 3); }};
}

Source source_of(Fields (*row_of)(std::int64_t, std::int64_t)) {
  return {"", 0, [=](std::size_t count) {
            std::vector<Fields> rows;
            while (rows.size() < count)
              rows.push_back(row_of(std::ssize(rows), static_cast<std::int64_t>(count)));
            return as_columns(rows);
          }};
}

void write_csv(const Events& events, const std::filesystem::path& file) {
  fmt::ostream out = fmt::output_file(file.string());
  out.print("start,end,key,value\n");
  for (std::size_t i = 0; i < events.size(); ++i)
    out.print("{},{},{},{}\n", events.starts[i], events.ends[i], events.keys[i], events.values[i]);
}

Events load(const std::filesystem::path& file) {
  static_assert(std::endian::native == std::endian::little);
  const std::uintmax_t bytes = std::filesystem::file_size(file);
  std::vector<Fields> rows(bytes / sizeof(Fields));
  std::ifstream in(file, std::ios::binary);
  if (bytes % sizeof(Fields) != 0 ||
      !in.read(reinterpret_cast<char*>(rows.data()), static_cast<std::streamsize>(bytes))) {
    throw RunError(
        fmt::format("{}: cannot read it as rows of four 64-bit integers", file.string()));
  }
  return as_columns(rows);
}

}  // namespace whilst::bench
