// How the clock and several producers move an input's CTI. No threads are involved.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <whilst/whilst.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/random.hpp"

namespace whilst {
namespace {

using namespace std::chrono_literals;
using test::throws;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Timestamp kBegin = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);
constexpr Time at(Duration since) { return to_time(kBegin + since); }
constexpr auto kEqual = [](auto l, auto r) { return l == r; };

Edge<int> opens(Duration start, int row) { return {true, at(start), kForever, row}; }
Edge<int> closes(Duration start, Duration end, int row) { return {false, at(start), at(end), row}; }

class ClockedInput : public testing::Test {
 protected:
  void start(const Stream<int>& result, RuntimeOptions options = {}) {
    query_.output("out", result, [this](const Edge<int>& edge) { edges_.push_back(edge); },
                  {.keeps_open_events = true});
    options.live = true;
    options.clock = clock_;
    options.on_reject = [this](const Reject& reject) { rejects_.push_back(reject.reason); };
    runtime_.emplace(query_, options);
  }
  void start_echo(InputOptions options) { start(query_.input<int>("in", std::move(options))); }
  Producer<int> producer(std::string_view input = "in") { return runtime_->producer<int>(input); }

  void pass(Duration length) {
    clock_->advance(length);
    runtime_->drain();
  }
  Time cti() {
    runtime_->drain();
    return runtime_->stats().inputs.at(0).cti;
  }
  std::vector<Edge<int>> take_edges() {
    runtime_->drain();
    return std::exchange(edges_, {});
  }

  std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>(kBegin);
  Query query_;
  std::vector<Edge<int>> edges_;
  std::vector<std::string> rejects_;
  std::optional<Runtime> runtime_;
};

TEST_F(ClockedInput, TheClockRaisesAnAlarmWhenEventsStop) {
  const InputOptions options{.advance = Advance::clock, .delay = 2s};
  const auto hosts = query_.input<int>("hosts", options);
  start(hosts.anti_join(query_.input<int>("beats", options).lasting(30s), kEqual));
  producer("hosts").start_edge(kBegin, 7);
  producer("beats").point(kBegin, 7);
  pass(32s);
  EXPECT_THAT(take_edges(), IsEmpty());
  pass(1ns);
  EXPECT_THAT(take_edges(), ElementsAre(opens(30s, 7)));
  producer("beats").point(kBegin + 29s, 7);
  producer("beats").point(kBegin + 31s, 7);
  pass(2s);
  EXPECT_THAT(take_edges(), ElementsAre(closes(30s, 31s, 7)));
  EXPECT_THAT(rejects_, ElementsAre(HasSubstr("`delay = 4s` would have admitted it")));
}

TEST_F(ClockedInput, TheClockMakesNothingLateThatIsStillQueued) {
  start_echo({.advance = Advance::clock});
  producer().point(kBegin, 1);
  pass(1h);
  EXPECT_THAT(rejects_, IsEmpty());
  EXPECT_EQ(cti(), at(1h));
}

TEST_F(ClockedInput, AnIdleInputFollowsTheClockFromTheStartAndAfterItsLastRecord) {
  start_echo({.delay = 2s, .idle = 10s});
  pass(9s);
  EXPECT_EQ(cti(), kAlways);
  pass(6s);
  EXPECT_EQ(cti(), at(3s));
  EXPECT_TRUE(runtime_->stats().inputs[0].is_idle);
  auto sender = producer();
  sender.point(kBegin + 14s, 1);
  pass(9s);
  EXPECT_EQ(cti(), at(12s));
  EXPECT_FALSE(runtime_->stats().inputs[0].is_idle);
  sender.point(kBegin, 2);  // A late event is no sign of life.
  pass(11s);
  EXPECT_EQ(cti(), at(23s));
}

TEST_F(ClockedInput, AnInputThatIsFullOrHasUnreadDataIsNotIdle) {
  start(query_.input<int>("in", {.delay = 0s, .idle = 10s}), {.queue_bytes = 100'000});
  auto sender = runtime_->producer<int>("in", {.when_full = WhenFull::refuse});
  while (sender.point(kBegin, 1) == SendResult::queued) {
  }
  pass(1min);
  EXPECT_EQ(cti(), at(0s));
  sender.keep_awake();
  pass(1min);
  EXPECT_EQ(cti(), at(0s));
  pass(1min);
  EXPECT_EQ(cti(), at(170s));
}

TEST_F(ClockedInput, AnEventFromTheFutureWaitsForItsTimeAndMakesNoOtherLate) {
  const InputOptions options{.delay = 0s, .idle = 1s, .progress = Progress::shared};
  start(query_.input<int>("in", options).lasting(1min).distinct());
  auto sender = producer();
  sender.point(kBegin + 1h, 1);
  EXPECT_EQ(cti(), at(0s));
  sender.point(kBegin, 2);
  pass(30min);
  EXPECT_THAT(take_edges(), ElementsAre(opens(0s, 2), closes(0s, 1min, 2)));
  pass(30min + 2s);
  EXPECT_THAT(take_edges(), ElementsAre(opens(1h, 1)));
  EXPECT_THAT(rejects_, IsEmpty());
}

TEST_F(ClockedInput, TheCtiIsTheLeastOfTheProducersThatAreOpenAndNotIdle) {
  clock_->advance(100s);
  start_echo({.delay = 0s, .idle = 10s});
  auto first = producer();
  auto second = producer();
  first.point(kBegin + 50s, 1);
  EXPECT_EQ(cti(), kAlways);
  second.point(kBegin + 20s, 2);
  EXPECT_EQ(cti(), at(20s));
  pass(9s);
  first.point(kBegin + 60s, 1);
  pass(1s);
  EXPECT_EQ(cti(), at(60s));
  auto third = producer();
  first.point(kBegin + 70s, 1);
  EXPECT_EQ(cti(), at(60s));
  third.close();
  EXPECT_EQ(cti(), at(70s));
  first.close();
  second.close();
  EXPECT_EQ(cti(), at(70s));
  EXPECT_FALSE(runtime_->is_over());
  EXPECT_THAT(rejects_, IsEmpty());
}

TEST_F(ClockedInput, ProducersThatShareACtiAreTakenInTheOrderThatTheySent) {
  start_echo({.time = TimeKind::ticks, .delay = 0, .progress = Progress::shared});
  std::array senders = {producer(), producer()};
  for (int i = 0; i < 100; ++i) senders.at(i % 3 == 0 ? 0 : 1).point(i, i);
  EXPECT_EQ(cti(), 99);
  EXPECT_THAT(rejects_, IsEmpty());
}

TEST_F(ClockedInput, ArrivalStampsEventsAndEdgesAndNothingIsLate) {
  start_echo({.arrival = true});
  auto sender = producer();
  pass(5s);
  sender.interval(0, Duration(2s).count(), 1);
  sender.start_edge(0, 2);
  sender.cti(kBegin + 1h);
  pass(5s);
  sender.end_edge(0, 0, 2);
  pass(1s);
  EXPECT_THAT(take_edges(), ElementsAre(opens(5s, 1), opens(5s + 1ns, 2), closes(5s, 7s, 1),
                                        closes(5s + 1ns, 10s, 2)));
  clock_->advance(-3s);
  sender.point(0, 3);
  EXPECT_THAT(take_edges(), ElementsAre(opens(11s, 3)));
  EXPECT_THAT(rejects_, IsEmpty());
}

TEST_F(ClockedInput, ObservedLastsFromTheStartToTheShutdownWhichRaisesNoAlarm) {
  const auto beats = query_.input<int>("in", {.arrival = true}).lasting(30s);
  const auto watching = query_.observed().sustained(30s);
  const auto hosts = values<int>({1, 2}).cross_join(watching, [](auto h, auto) { return h; });
  start(hosts.anti_join(beats, kEqual));
  pass(20s);
  producer().point(0, 1);
  pass(20s);
  runtime_->shut_down();
  runtime_->wait();
  EXPECT_THAT(edges_, ElementsAre(opens(30s, 2), closes(30s, 40s, 2)));
  EXPECT_EQ(producer().point(0, 1), SendResult::closed);
}

TEST_F(ClockedInput, WithNoCtisEndEdgesComeAtOnce) {
  start_echo({});
  producer().interval(kBegin, kBegin + 1h, 1);
  EXPECT_THAT(take_edges(), ElementsAre(opens(0s, 1), closes(0s, 1h, 1)));
}

TEST_F(ClockedInput, OpenEventsAreThoseThatHaveStartedAndNotEnded) {
  start_echo({.advance = Advance::manual});
  auto sender = producer();
  sender.interval(3, 100, 1);
  sender.interval(2, kForever, 2);
  sender.start_edge(1, 3);
  sender.interval(0, 5, 4);
  sender.start_edge(0, 5);
  sender.end_edge(0, 6, 5);
  sender.cti(10);
  runtime_->drain();
  std::vector<std::int64_t> open;
  runtime_->open_events("out", [&](const EventBatch& events) {
    open.assign(events.columns[0].words().begin(), events.columns[0].words().end());
  });
  runtime_->drain();
  EXPECT_THAT(open, ElementsAre(3, 2, 1));
}

TEST_F(ClockedInput, StatsSayWhichInputAnOutputWaitsForAndOneThatIsFarAheadIsPaused) {
  const auto left = query_.input<int>("left", {.delay = 0});
  start(left.semi_join(query_.input<int>("right", {.delay = 0}), kEqual),
        {.batch_size = 10, .backlog_bytes = 1000});
  auto sender = producer("left");
  for (int i = 0; i < 1000; ++i) sender.point(i, i);
  runtime_->drain();
  Stats stats = runtime_->stats();
  EXPECT_THAT(stats.outputs[0].waiting_for, ElementsAre("right"));
  EXPECT_TRUE(stats.inputs[0].is_paused);
  EXPECT_LT(stats.inputs[0].events, 100);

  producer("right").point(5000, 1);
  runtime_->drain();
  stats = runtime_->stats();
  EXPECT_THAT(stats.outputs[0].waiting_for, ElementsAre("left"));
  EXPECT_EQ(stats.inputs[0].events, 1000);
}

TEST(LivePlan, AnInputThatIsWaitedForMustSayHowItAdvances) {
  const auto plan = [](const std::string& options, const std::string& query) {
    return compile("CREATE INPUT a (v INT) WITH (" + options + "); " + query).plan().live();
  };
  const std::string join = "SELECT x.v FROM a x JOIN a y USING (v)";
  for (const std::string& query : {join, std::string("SELECT * FROM sustained(a, 5s)")})
    EXPECT_THAT([&] { plan("late = 'drop'", query); }, throws<QueryError>("time = arrival()"));
  EXPECT_THAT(plan("late = 'drop'", "SELECT * FROM a WHERE v > 1").warnings(), IsEmpty());
  EXPECT_THAT(plan("delay = 1s, idle = 5s", join).warnings(), IsEmpty());
  EXPECT_THAT(plan("time = arrival()", join).warnings(), IsEmpty());
  EXPECT_THAT(plan("delay = 1s", join).warnings().at(0).message, HasSubstr("`idle = 30s`"));
  EXPECT_THAT([&] { plan("unit = 'ticks', idle = 1s", join); }, throws<QueryError>("plain ticks"));
}

/// The rules for one input's CTI, followed an event at a time.
class CtiModel {
 public:
  CtiModel(Time delay, Time idle, bool shared) : delay_(delay), idle_(idle), shared_(shared) {}

  void open(std::size_t producer, Time now) { senders_[producer] = {cti, now, false}; }
  void close(std::size_t producer) {
    senders_.erase(producer);
    follow();
  }
  void event(std::size_t producer, Time start, Time now) {
    if (start < cti) {
      ++late;
      return;
    }
    Sender& sender = senders_.at(producer);
    sender = {std::max(sender.cti, std::min(start, now) - delay_), now, false};
    heard_ = now;
    if (shared_) cti = std::max(cti, sender.cti);
    follow();
  }
  void tick(Time now) {
    for (auto& [id, sender] : senders_) sender.is_idle |= now - sender.heard >= idle_;
    follow();
    if (now - heard_ >= idle_) cti = std::max(cti, now - idle_ - delay_);
  }

  Time cti = kAlways;
  std::uint64_t late = 0;

 private:
  struct Sender {
    Time cti;
    Time heard;
    bool is_idle;
  };

  void follow() {
    Time least = kForever;
    for (const auto& [id, sender] : senders_)
      least = std::min(least, sender.is_idle ? kForever : sender.cti);
    if (least != kForever && !shared_) cti = std::max(cti, least);
  }

  Time delay_;
  Time idle_;
  bool shared_;
  Time heard_ = 0;
  std::map<std::size_t, Sender> senders_;
};

void check_against_model(test::Random& random) {
  constexpr Time kUnit = 1'000'000'000;
  const bool shared = random.one_in(2);
  const Time delay = random.among<Time>({0, 3}) * kUnit;
  const Time idle = random.among<Time>({4, 15}) * kUnit;
  Query query;
  query.output("out", query.input<int>(
                          "in", {.delay = Duration(delay),
                                 .idle = Duration(idle),
                                 .progress = shared ? Progress::shared : Progress::per_producer}));
  const auto clock = std::make_shared<ManualClock>();
  Runtime runtime(
      query, {.batch_size = random.among<std::size_t>({1, 3, 100}), .live = true, .clock = clock});
  CtiModel model(delay, idle, shared);
  std::array<std::optional<Producer<int>>, 3> producers;
  for (int round = 0; round < 60; ++round) {
    const Time now = to_time(clock->now());
    const auto who = random.among<std::size_t>({0, 1, 2});
    if (!producers.at(who)) {
      producers.at(who) = runtime.producer<int>("in");
      model.open(who, now);
    } else if (random.one_in(6)) {
      producers.at(who).reset();
      model.close(who);
    }
    while (producers.at(who) && !random.one_in(3)) {
      const Time start = now + random.among<Time>({-20, -5, -3, -1, 0, 2, 3600}) * kUnit;
      producers.at(who)->point(start, 0);
      model.event(who, start, now);
    }
    clock->advance(Duration(random.among<Time>({0, 1, 2, 9}) * kUnit));
    runtime.drain();
    model.tick(to_time(clock->now()));
    const InputStats stats = runtime.stats().inputs[0];
    ASSERT_EQ(std::pair(stats.cti, stats.late), std::pair(model.cti, model.late)) << round;
  }
}

TEST(LiveModel, TheCtiAndWhatIsLateFollowTheRulesEventByEvent) {
  for (std::uint64_t seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    check_against_model(random);
  }
}

}  // namespace
}  // namespace whilst
