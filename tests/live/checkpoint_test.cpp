#include <gtest/gtest.h>

#include <thread>
#include <whilst/whilst.hpp>

namespace whilst {
namespace {

using Results = std::vector<Interval<std::int64_t>>;

constexpr Time kEvents = 20'000;

Query outer_join(Results& results) {
  Query query = compile(
      "CREATE INPUT l (v STRING) WITH (unit = ticks, delay = 0);"
      "CREATE INPUT r (v STRING) WITH (unit = ticks, delay = 0);"
      "SELECT coalesce(length(r.v), 0) FROM l LEFT JOIN r USING (v)");
  query.subscribe("result", [&](const Interval<std::int64_t>& event) { results.push_back(event); });
  return query;
}

std::jthread send_from(std::uint64_t first, Runtime& runtime, const char* input, Time step) {
  return std::jthread([=, producer = runtime.producer<std::string>(input)]() mutable {
    for (auto i = static_cast<Time>(first); i < kEvents; ++i)
      producer.interval(i, i + 40, std::to_string(i * step % 101));
    producer.end_input();
  });
}

Results sorted(Results results) {
  std::ranges::sort(
      results, {}, [](const auto& event) { return std::tuple(event.start, event.end, event.row); });
  return results;
}

TEST(Threads, ACheckpointAmidSendersSaysWhereEachIsToGoOn) {
  struct Cut {
    Checkpoint checkpoint;
    Results before;
  };
  Results unbroken;
  std::vector<Cut> cuts;
  std::size_t stored_bytes = 0;
  {
    Runtime runtime(own_loop, outer_join(unbroken), {.batch_size = 64, .queue_bytes = 4096});
    const std::jthread left = send_from(0, runtime, "l", 3);
    const std::jthread right = send_from(0, runtime, "r", 7);
    for (int i = 0; i < 4; ++i) {
      runtime.checkpoint([&](const Checkpoint& taken) { cuts.push_back({taken, unbroken}); });
      stored_bytes += runtime.checkpoint().to_bytes().size();
    }
    runtime.wait();
  }
  ASSERT_EQ(cuts.size(), 4U);
  EXPECT_GT(stored_bytes, 0U);
  for (auto& [checkpoint, results] : cuts) {
    Runtime runtime(own_loop, outer_join(results), {.restore = checkpoint});
    const std::jthread left = send_from(checkpoint.records("l"), runtime, "l", 3);
    const std::jthread right = send_from(checkpoint.records("r"), runtime, "r", 7);
    runtime.wait();
    EXPECT_EQ(sorted(results), sorted(unbroken));
  }
}

}  // namespace
}  // namespace whilst
