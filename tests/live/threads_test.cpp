#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <deque>
#include <future>
#include <latch>
#include <thread>
#include <whilst/whilst.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/random.hpp"

namespace whilst {
namespace {

using namespace std::chrono_literals;
using test::throws;
using Event = Interval<int>;

constexpr std::size_t kSmallQueue = 20'000;

Query echo(std::function<void(const Event&)> on_event, InputOptions options = {}) {
  Query query;
  query.output("out", query.input<int>("in", std::move(options)), std::move(on_event));
  return query;
}

void run_on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < count; ++i) threads.emplace_back(work, i);
}

Query outer_join(std::vector<Event>& results, InputOptions options) {
  Query query;
  const auto left = query.input<int>("0", options);
  const auto right = query.input<int>("1", options);
  query.output("out",
               left_outer_join(
                   left, right, [](auto l, auto r) { return l == r; },
                   [](auto l) { return (0 - l).template cast<int>(); },
                   [](auto l, auto /*r*/) { return l; }),
               [&results](const Event& event) { results.push_back(event); }, {.sorted = true});
  return query;
}

/// In order of start, a few at a time as columns and the rest singly.
void send_random_events(Producer<int>& producer, std::uint64_t seed) {
  test::Random random(seed);
  for (Time start = 0; start < 6000; start += random.among<Time>({0, 1, 5})) {
    const Time end = start + random.among<Time>({1, 10, 40});
    const int key = random.among({1, 2, 3, 4, 5, 6, 7});
    if (random.one_in(50)) {
      producer.push({std::vector{start, start}, std::vector{end, end}, {Column::repeat(key, 2)}});
    } else {
      producer.interval(start, end, key);
    }
  }
}

TEST(Threads, SeveralQueriesOnAPoolGiveWhatAReplayGives) {
  constexpr std::size_t kSenders = 4;
  std::vector<Event> expected;
  Runtime replay(outer_join(expected, {}));
  for (std::size_t i = 0; i < kSenders; ++i) {
    auto producer = replay.producer<int>(std::to_string(i % 2));
    send_random_events(producer, i);
  }
  replay.end_inputs();
  replay.drain();
  ASSERT_GT(expected.size(), 5000);

  boost::asio::io_context loop;
  std::array<std::vector<Event>, 2> results;
  std::deque<Runtime> runtimes;
  std::vector<Producer<int>> producers;
  for (std::vector<Event>& own : results) {
    runtimes.emplace_back(loop, outer_join(own, {.delay = 0, .late = Late::fail}),
                          RuntimeOptions{.batch_size = 64, .queue_bytes = kSmallQueue});
    for (std::size_t i = 0; i < kSenders; ++i)
      producers.push_back(runtimes.back().producer<int>(std::to_string(i % 2)));
  }
  std::jthread pool([&] { run_on_threads(3, [&](std::size_t /*thread*/) { loop.run(); }); });
  run_on_threads(producers.size(), [&](std::size_t i) {
    send_random_events(producers[i], i % kSenders);
    producers[i].close();
    EXPECT_EQ(runtimes[i / kSenders].stats().inputs.size(), 2);
  });
  for (Runtime& runtime : runtimes) runtime.end_inputs();
  pool.join();
  for (const std::vector<Event>& own : results) EXPECT_TRUE(own == expected);
}

TEST(Threads, ASingleEventArrivesWithNoFlush) {
  std::promise<Event> seen;
  Runtime runtime(own_loop, echo([&](const Event& event) { seen.set_value(event); }));
  auto producer = runtime.producer<int>("in");
  producer.interval(1, 2, 3);
  EXPECT_EQ(seen.get_future().get(), (Event{1, 2, 3}));
}

TEST(Threads, AFullQueueRefusesOrBlocksAndLosesNothing) {
  std::latch may_go_on(1);
  std::atomic<int> seen = 0;
  const auto on_event = [&](const Event& /*event*/) {
    may_go_on.wait();
    ++seen;
  };
  Runtime runtime(own_loop, echo(on_event), {.batch_size = 100, .queue_bytes = kSmallQueue});
  auto refusing = runtime.producer<int>("in", {.when_full = WhenFull::refuse});
  int sent = 0;
  while (refusing.point(1, 1) == SendResult::queued) ++sent;
  EXPECT_LT(sent * 24, kSmallQueue + 5000);

  auto blocked = std::async(std::launch::async, [&] {
    auto blocking = runtime.producer<int>("in");
    blocking.point(1, 1);
    return seen.load();
  });
  may_go_on.count_down();
  EXPECT_GT(blocked.get(), 0);
  runtime.drain();
  EXPECT_EQ(seen, sent + 1);
}

TEST(Threads, AFullQueueDoesNotBlockTheThreadThatWouldEmptyIt) {
  constexpr int kEvents = 20'000;
  boost::asio::io_context loop;
  int seen = 0;
  Runtime runtime(loop, echo([&](const Event& /*event*/) { ++seen; }),
                  {.batch_size = 100, .queue_bytes = kSmallQueue});
  auto producer = runtime.producer<int>("in");
  for (int i = 0; i < kEvents; ++i) producer.point(i, i);
  boost::asio::post(loop, [&] {
    for (int i = 0; i < kEvents; ++i) producer.point(i, i);
    EXPECT_GT(seen, 2 * kEvents - 2000);
    runtime.end_inputs();
  });
  loop.run();
  EXPECT_EQ(seen, 2 * kEvents);
}

TEST(Threads, AnErrorReachesTheHostAndNotItsLoop) {
  boost::asio::io_context loop;
  std::string told;
  Runtime runtime(loop, echo([](const Event& /*event*/) {}, {.delay = 0, .late = Late::fail}),
                  {.on_error = [&](const std::exception& error) { told = error.what(); }});
  auto producer = runtime.producer<int>("in");
  producer.point(5, 1);
  producer.point(4, 1);
  loop.run();
  EXPECT_THAT(told, testing::HasSubstr("a late event"));
  EXPECT_NE(runtime.error(), nullptr);
  EXPECT_THAT([&] { runtime.wait(); }, throws<RejectError>("a late event"));
  EXPECT_EQ(runtime.stats().inputs[0].late, 1);
}

TEST(Threads, NoCallbackFollowsTheOneThatStopsOrDestroysTheRuntime) {
  for (const bool destroys : {false, true}) {
    std::optional<Runtime> runtime;
    const auto calls = std::make_shared<std::atomic<int>>(0);
    std::promise<void> gone;
    std::latch sent(1);
    // The callback is destroyed last of all, with the graph.
    std::shared_ptr<void> witness(nullptr, [&](void* /*nothing*/) { gone.set_value(); });
    runtime.emplace(own_loop, echo([&, calls, held = std::move(witness)](const Event& /*event*/) {
                      sent.wait();
                      ++*calls;
                      destroys ? runtime.reset() : runtime->stop();
                    }));
    runtime->producer<int>("in").push(
        {.starts = std::vector<Time>(9), .columns = {Column::repeat(1, 9)}});
    sent.count_down();
    if (!destroys) {
      runtime->wait();
      runtime.reset();
    }
    gone.get_future().wait();
    EXPECT_EQ(*calls, 1);
  }
}

TEST(Threads, ARuntimeMayBeDestroyedWhileProducersSendOrWait) {
  for (int round = 0; round < 60; ++round) {
    auto seen = std::make_unique<std::atomic<int>>(0);
    std::optional<Runtime> runtime;
    runtime.emplace(
        own_loop,
        echo([count = seen.get()](const Event& /*event*/) { ++*count; }, {.arrival = true}),
        RuntimeOptions{.queue_bytes = kSmallQueue, .tick = 100us});
    std::vector<std::jthread> senders;
    for (int i = 0; i < 3; ++i) {
      senders.emplace_back([producer = runtime->producer<int>("in")]() mutable {
        while (producer.point(0, 1) == SendResult::queued) {
        }
      });
    }
    while (*seen < round * 20) std::this_thread::yield();
    runtime.reset();
    const int seen_by_then = *seen;
    senders.clear();
    EXPECT_EQ(*seen, seen_by_then);
  }
}

TEST(Threads, ShuttingDownDeliversWhatWasSentAndDoesNotEndTime) {
  std::vector<Event> results;
  Runtime runtime(own_loop, outer_join(results, {.advance = Advance::manual}));
  auto left = runtime.producer<int>("0");
  left.interval(0, 5, 1);
  left.interval(8, 20, 2);
  left.cti(10);
  runtime.producer<int>("1").cti(10);
  runtime.shut_down();
  runtime.wait();
  EXPECT_THAT(results, testing::ElementsAre(Event{0, 5, -1}));
}

TEST(Threads, ARunCanBeShutDownAfterItsLoopHasStopped) {
  boost::asio::io_context loop;
  std::vector<Event> results;
  Runtime runtime(loop, echo([&](const Event& event) { results.push_back(event); }));
  loop.poll();
  loop.stop();
  runtime.producer<int>("in").interval(1, 2, 3);
  runtime.shut_down();
  runtime.wait();
  EXPECT_THAT(results, testing::ElementsAre(Event{1, 2, 3}));
}

TEST(Threads, AScriptThatIsServedElsewhereIsEmbeddedUnchanged) {
  const auto clock = std::make_shared<ManualClock>();
  Query query = compile(R"(
    CREATE INPUT hosts (id INT) FROM 'hosts.csv' WITH (shape = 'table', reload = 10s);
    CREATE INPUT beats (id INT) FROM 'tcp://127.0.0.1:7001' WITH (time = arrival());
    CREATE OUTPUT alerts TO 'alerts.csv' WITH (delimiter = ';') AS
      SELECT id FROM sustained(hosts, 30s) ANTI JOIN lasting(beats, 30s) USING (id))");
  std::vector<std::pair<Time, int>> alerts;
  query.subscribe("alerts", [&](Point<int> alert) { alerts.emplace_back(alert.time, alert.row); });
  Runtime runtime(own_loop, query, {.clock = clock});
  runtime.drain();
  for (const int id : {1, 2}) runtime.producer<int>("hosts").table_row(id);
  clock->advance(20s);
  runtime.producer<int>("beats").point(0, 1);
  clock->advance(20s);
  runtime.drain();
  EXPECT_THAT(alerts, testing::ElementsAre(std::pair(Duration(30s).count(), 2)));
}

TEST(Threads, TheLoopReadsTheClockByItself) {
  const auto clock = std::make_shared<ManualClock>();
  std::promise<Event> counted;
  Query query = compile(
      "CREATE INPUT a (v INT) WITH (time = arrival()); SELECT count(*) FROM a GROUP BY TUMBLE(1m)");
  query.subscribe("result", [&](const Event& event) { counted.set_value(event); });
  Runtime runtime(own_loop, query, {.clock = clock});
  runtime.producer<int>("a").point(0, 1);
  clock->advance(61s);
  EXPECT_EQ(counted.get_future().get(), (Event{0, Duration(1min).count(), 1}));
}

TEST(Threads, CallsThatWouldWaitForThemselvesAreRefused) {
  std::optional<Runtime> runtime;
  runtime.emplace(own_loop, echo([&](const Event& /*event*/) { runtime->drain(); }));
  runtime->producer<int>("in").point(1, 1);
  EXPECT_THAT([&] { runtime->wait(); }, throws<QueryError>("from its own callbacks"));
}

}  // namespace
}  // namespace whilst
