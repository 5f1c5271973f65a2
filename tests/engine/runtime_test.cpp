#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <whilst/whilst.hpp>

#include "tests/support/errors.hpp"

namespace whilst {
namespace {

using test::throws;
using testing::ElementsAre;
using testing::IsEmpty;
using Event = Interval<int>;

/// Passes the input "in" to `on_event`.
Query echo(std::function<void(const Event&)> on_event, InputOptions options = {}) {
  Query query;
  query.output("out", query.input<int>("in", std::move(options)), std::move(on_event));
  return query;
}

auto add_to(std::vector<Event>& events) {
  return [&events](const Event& event) { events.push_back(event); };
}

TEST(Runtime, WithNoLoopDoesNothingUntilItIsStepped) {
  std::vector<Event> seen;
  Runtime runtime(echo(add_to(seen)));
  auto producer = runtime.producer<int>("in");
  producer.interval(1, 5, 7);
  EXPECT_THAT(seen, IsEmpty());
  while (runtime.step()) {
  }
  EXPECT_THAT(seen, ElementsAre(Event{1, 5, 7}));
  EXPECT_FALSE(runtime.is_over());
  producer.end_input();
  runtime.drain();
  EXPECT_TRUE(runtime.is_over());
}

TEST(Runtime, OnALoopLetsOtherHandlersRun) {
  std::vector<Event> seen;
  boost::asio::io_context loop;
  Runtime runtime(loop, echo(add_to(seen)), {.batch_size = 1});
  auto producer = runtime.producer<int>("in");
  for (int i = 0; i < 1000; ++i) producer.point(i, i);
  producer.end_input();
  std::size_t seen_by_then = 0;
  boost::asio::post(loop, [&] { seen_by_then = seen.size(); });
  loop.run();
  EXPECT_EQ(seen.size(), 1000);
  EXPECT_GT(seen_by_then, 0);
  EXPECT_LT(seen_by_then, 100);
}

TEST(Runtime, MayBeDestroyedInItsOwnCallback) {
  boost::asio::io_context loop;
  std::optional<Runtime> runtime;
  int calls = 0;
  const auto on_event = [&](const Event& /*event*/) {
    ++calls;
    runtime.reset();
  };
  runtime.emplace(loop, echo(on_event), RuntimeOptions{.batch_size = 1});
  auto producer = runtime->producer<int>("in");
  producer.point(1, 1);
  producer.point(2, 2);
  loop.run();
  producer.point(3, 3);
  loop.restart();
  loop.run();
  EXPECT_EQ(calls, 1);
}

TEST(Runtime, AnExceptionFromACallbackEndsTheRun) {
  Runtime runtime(echo([](const Event& /*event*/) { throw std::domain_error("no thanks"); }));
  auto producer = runtime.producer<int>("in");
  producer.point(1, 1);
  EXPECT_THAT([&] { runtime.drain(); }, throws<std::domain_error>("no thanks"));
  EXPECT_EQ(producer.point(2, 2), SendResult::closed);
  EXPECT_TRUE(runtime.is_over());
  EXPECT_THAT([&] { runtime.step(); }, throws<std::domain_error>("no thanks"));
}

TEST(Runtime, ALateEventFailsWithTheDelayThatWouldAdmitIt) {
  std::vector<Event> seen;
  Runtime runtime(echo(add_to(seen), {.delay = 2}));
  auto producer = runtime.producer<int>("in");
  producer.point(10, 1);
  producer.point(3, 2);
  EXPECT_THAT([&] { runtime.drain(); }, throws<RejectError>("`delay = 7` would have admitted it"));
}

TEST(Runtime, CountsAndReportsWhatItLeavesOut) {
  std::vector<Event> seen;
  std::vector<Reject::Kind> kinds;
  Runtime runtime(echo(add_to(seen), {.delay = 0, .late = Late::drop, .on_error = OnError::skip}),
                  {.on_reject = [&](const Reject& reject) { kinds.push_back(reject.kind); }});
  auto producer = runtime.producer<int>("in");
  producer.interval(10, 12, 1);
  producer.interval(9, 12, 2);
  producer.interval(12, 11, 3);
  runtime.drain();
  EXPECT_THAT(seen, ElementsAre(Event{10, 12, 1}));
  EXPECT_THAT(kinds, ElementsAre(Reject::Kind::late, Reject::Kind::bad));
  const InputStats stats = runtime.stats().inputs.at(0);
  EXPECT_EQ(std::tuple(stats.events, stats.late, stats.bad, stats.cti), std::tuple(1, 1, 1, 10));
}

TEST(Runtime, RefusesMisuse) {
  std::vector<Event> seen;
  const Query query = echo(add_to(seen));
  EXPECT_THAT([&] { Runtime(query, {.batch_size = 0}); }, throws<QueryError>("batch size"));
  Runtime runtime(query);
  EXPECT_THAT([&] { runtime.producer("inn"); }, throws<QueryError>("did you mean `in`?"));
  EXPECT_THAT([&] { runtime.producer<double>("in"); }, throws<QueryError>("(value INT)"));
  auto producer = runtime.producer("in");
  EXPECT_THAT([&] { producer.point(1, {"text"}); }, throws<QueryError>("is STRING"));
  const EventBatch ragged{.starts = std::vector<Time>{1, 2}, .columns = {Column::repeat(1, 1)}};
  EXPECT_THAT([&] { producer.push(ragged); }, throws<QueryError>("needs 2 values"));
  producer.end_input();
  EXPECT_EQ(producer.point(1, {1}), SendResult::closed);
  runtime.drain();
  EXPECT_THAT(seen, IsEmpty());
}

}  // namespace
}  // namespace whilst
