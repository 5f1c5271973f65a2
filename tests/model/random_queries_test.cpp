// Random queries against the model. Each is run several times, with another arrival order, other
// CTIs, batch size, input and output shapes, front end and optimizer setting, with and without a
// subscriber to CTIs, and with restarts from checkpoints. After every pause in the input, the
// results that are due must have appeared, and nothing but true results may have.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/model/random_query.hpp"
#include "tests/support/vector_targets.hpp"

namespace whilst::model {
namespace {

using test::Random;

constexpr int kQueriesPerTest = 60;
constexpr int kRunsPerQuery = 4;

/// Whether the bag `all` has every event of the bag `some`.
testing::AssertionResult has_all(const Events& all, const Events& some) {
  Events rest = sorted(all);
  auto next = rest.begin();
  for (const Event& event : sorted(some)) {
    next = std::find(next, rest.end(), event);
    if (next == rest.end()) return testing::AssertionFailure() << "it lacks " << event;
    ++next;
  }
  return testing::AssertionSuccess();
}

Events starts_of(Events events) {
  for (Event& event : events) event.end = kForever;
  return events;
}

template <class Test>
Events those(Events events, Test test) {
  std::erase_if(events, [&](const Event& event) { return !test(event); });
  return events;
}

/// What a subscriber has been told.
struct Received {
  Events starts;
  Events wholes;
  Time cti = kAlways;

  void add(const EventBatch& batch) {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Values values = detail::Codec<Values>::get(batch.columns, i);
      const bool is_end = batch.kind(i) == EventKind::end_edge;
      EXPECT_GE(is_end ? batch.ends[i] : batch.starts[i], cti) << "a CTI's promise was broken";
      if (!is_end) starts.push_back({batch.starts[i], kForever, values});
      if (batch.kind(i) != EventKind::start_edge && !batch.ends.empty()) {
        wholes.push_back({batch.starts[i], batch.ends[i], values});
      }
    }
  }
};

std::string input_sql(std::size_t index, const InputOptions& options) {
  std::string with = "advance = 'manual'";
  if (options.time == TimeKind::timeless) with = "shape = 'table'";
  if (options.advance) with = "advance = 'strict'";
  if (options.delay) with = fmt::format("delay = {}", options.delay->ticks());
  return fmt::format(
      "CREATE INPUT i{} (k INT, s STRING, x DOUBLE, n INT) WITH ({}, unit = ticks, on_error = "
      "skip);\n",
      index, with);
}

/// One run of a query, under one draw of everything that must not change its answer.
class Trial {
 public:
  Trial(Random& random, const RandomQuery& query, const Bags& bags)
      : random_(random),
        query_(query),
        uses_builder_(query.has_group_apply || (!query.is_only_sql && random.one_in(2))),
        output_{random.among({Shape::interval, Shape::edge, Shape::point}), random.one_in(5)} {
    Bags marked;
    for (std::size_t i = 0; i < kInputs; ++i) {
      deliveries_.push_back(random_delivery(random, bags.inputs.at(i), query.demands));
      marked.inputs.at(i) = deliveries_[i].events;
    }
    Outcome outcome = query.evaluate(marked);
    expected_ = std::move(outcome.events);
    progress_ = std::move(outcome.progress);
  }

  std::size_t results() const { return expected_.size(); }

  void run() {
    start({});
    const auto pause_one_in = random_.among<std::int64_t>({2, 10, 1000});
    const auto restart_one_in = random_.among<std::int64_t>({8, 30, 1'000'000, 1'000'000});
    while (send_one(*runtime_) && !testing::Test::HasFailure()) {
      if (random_.one_in(restart_one_in))
        start(Checkpoint::from_bytes(runtime_->checkpoint().to_bytes()));
      if (!random_.one_in(pause_one_in)) continue;
      runtime_->drain();
      check_progress();
    }
    runtime_->drain();
    check_end();
    EXPECT_TRUE(runtime_->is_over());
    if (testing::Test::HasFailure()) ADD_FAILURE() << runtime_->plan().explain();
  }

 private:
  void start(std::optional<Checkpoint> checkpoint) {
    Query query = uses_builder_ ? from_builder() : from_sql();
    Subscriber subscriber{[&](const EventBatch& batch) { received_.add(batch); }};
    // Whole intervals take another path where nobody asks for CTIs, and a restart may change that.
    if (output_.shape != Shape::interval || random_.one_in(2)) {
      subscriber.on_cti = [&](Time cti) { received_.cti = cti; };
    } else {
      takes_every_cti_ = false;
    }
    query.subscribe<Values>("result", std::move(subscriber));
    runtime_.emplace(query.plan({.optimize = random_.one_in(2)}),
                     RuntimeOptions{.batch_size = random_.among<std::size_t>({1, 1, 2, 7, 2048}),
                                    .threads = random_.among<std::size_t>({1, 1, 2, 3}),
                                    .restore = std::move(checkpoint)});
  }

  Query from_builder() const {
    Query query;
    Streams streams{&query};
    for (std::size_t i = 0; i < kInputs; ++i) {
      streams.inputs.push_back(query.input<Values>(fmt::format("i{}", i), deliveries_[i].options));
    }
    query.output("result", query_.build(streams), output_);
    return query;
  }

  Query from_sql() const {
    constexpr std::array kShapes = {"interval", "edge", "point"};
    std::string script;
    for (std::size_t i = 0; i < kInputs; ++i) script += input_sql(i, deliveries_[i].options);
    return compile(script + fmt::format("CREATE OUTPUT result WITH (shape = {}, sorted = {}) AS {}",
                                        kShapes.at(static_cast<std::size_t>(output_.shape)),
                                        output_.sorted, query_.sql),
                   {.extensions = user_code()});
  }

  bool send_one(Runtime& runtime) {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < kInputs; ++i) {
      if (sent_.at(i) < deliveries_[i].messages.size()) open.push_back(i);
    }
    if (open.empty()) return false;
    const std::size_t input = open[random_.index(open.size())];
    const Message& message = deliveries_[input].messages[sent_.at(input)++];
    auto producer = runtime.producer<Values>(fmt::format("i{}", input));
    send(message, producer);
    if (message.kind == Message::Kind::interval) {
      arrived_.inputs.at(input).push_back({message.start, message.end, message.values});
    }
    return true;
  }

  Ctis input_ctis() const {
    Ctis ctis{};
    for (std::size_t i = 0; i < kInputs; ++i)
      ctis.at(i) = sent_.at(i) == 0 ? kAlways : deliveries_[i].messages[sent_.at(i) - 1].cti_after;
    return ctis;
  }

  void check_progress() const {
    const Time cti = progress_(input_ctis());
    EXPECT_TRUE(has_all(starts_of(expected_), received_.starts)) << "a start is wrong";
    EXPECT_TRUE(has_all(expected_, received_.wholes)) << "an end is wrong";

    // Only a result that cannot be written yet may hold the CTI back.
    const auto unfinished = [=](const Event& e) { return !e.end_comes_with_start && e.end >= cti; };
    Time held = cti;
    if (output_.sorted || output_.shape == Shape::interval) {
      for (const Event& event : those(expected_, unfinished)) held = std::min(held, event.start);
    }
    if (takes_every_cti_) {
      EXPECT_GE(received_.cti, held);
    }

    check_what_is_due(output_.sorted ? held : cti);
  }

  void check_what_is_due(Time cti) const {
    const Events started = those(expected_, [=](const Event& e) { return e.start < cti; });
    const Events ended = those(expected_, [=](const Event& e) { return e.end < cti; });
    if (output_.shape == Shape::interval) {
      const auto known = [=](const Event& e) { return e.end_comes_with_start || e.end < cti; };
      EXPECT_TRUE(has_all(received_.wholes, those(started, known))) << "an event is overdue";
    } else {
      EXPECT_TRUE(has_all(received_.starts, starts_of(started))) << "a start is overdue";
    }
    if (output_.shape == Shape::edge) {
      EXPECT_TRUE(has_all(received_.wholes, ended)) << "an end edge is overdue";
      Time passed = received_.cti;
      for (const Event& event : received_.starts) passed = std::max(passed, event.start + 1);
      for (const Event& event : received_.wholes) EXPECT_LT(event.end, passed) << "too soon";
    }
    if (!query_.has_state && !output_.sorted) {
      EXPECT_TRUE(has_all(received_.starts, starts_of(query_.evaluate(arrived_).events)))
          << "not at once";
    }
  }

  void check_end() const {
    if (takes_every_cti_) {
      EXPECT_EQ(received_.cti, kForever);
    }
    EXPECT_EQ(sorted(received_.starts), sorted(starts_of(expected_)));
    if (output_.sorted) {
      EXPECT_TRUE(std::ranges::is_sorted(received_.starts, {}, &Event::start));
    }
    if (output_.shape == Shape::point) return;
    const auto is_written = [&](const Event& e) {
      return output_.shape == Shape::interval || e.end != kForever;
    };
    EXPECT_EQ(sorted(received_.wholes), sorted(those(expected_, is_written)));
  }

  Random& random_;
  const RandomQuery& query_;
  bool uses_builder_;
  OutputOptions output_;
  std::vector<Delivery> deliveries_;
  Events expected_;
  std::function<Time(const Ctis&)> progress_;
  std::array<std::size_t, kInputs> sent_{};
  Bags arrived_;
  Received received_;
  bool takes_every_cti_ = true;
  std::optional<Runtime> runtime_;
};

/// Halves the inputs until the model can answer. Returns the number of results.
std::size_t run_trial(Random& random, const RandomQuery& query, Bags& bags) {
  for (;;) {
    try {
      Trial trial(random, query, bags);
      trial.run();
      return trial.results();
    } catch (const TooManyResults&) {
      for (Events& bag : bags.inputs) bag.resize(bag.size() / 2, {0, 0, {}});
    }
  }
}

void check_queries(int part, const std::function<RandomQuery(Random&, int seed)>& make) {
  const test::OnTarget target(
      test::vector_targets()[static_cast<std::size_t>(part) % test::vector_targets().size()]);
  std::size_t results = 0;
  for (int i = 0; i < kQueriesPerTest && !testing::Test::HasFailure(); ++i) {
    const int seed = part * kQueriesPerTest + i;
    Random random(static_cast<std::uint64_t>(seed));
    const RandomQuery query = make(random, seed);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, query.sql));
    const Time origin = random.among<Time>({0, 0, -50, kAlways + 2, kForever - 61});
    Bags bags;
    for (Events& bag : bags.inputs) bag = random_events(random, origin);
    for (int run = 0; run < kRunsPerQuery && !testing::Test::HasFailure(); ++run)
      results += run_trial(random, query, bags);
  }
  EXPECT_GT(results, 2 * kQueriesPerTest * kRunsPerQuery)
      << "the queries give too little to show anything";
}

class RandomQueries : public testing::TestWithParam<int> {};

TEST_P(RandomQueries, EqualTheModelAndComeOnTime) {
  check_queries(GetParam(),
                [](Random& random, int seed) { return random_query(random, 1 + seed % 4); });
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomQueries, testing::Range(0, 50));

class RandomLastSteps : public testing::TestWithParam<int> {};

TEST_P(RandomLastSteps, AHavingWithNoKeySeesEmptyGroups) {
  check_queries(GetParam(),
                [](Random& random, int seed) { return random_query_of_absence(random, seed % 3); });
}

TEST_P(RandomLastSteps, TotalsAreATableWhereTheyMeetOtherRows) {
  check_queries(GetParam(),
                [](Random& random, int seed) { return random_query_of_totals(random, seed % 2); });
}

TEST_P(RandomLastSteps, ASubqueryIsAskedAtEveryInstant) {
  check_queries(GetParam(), [](Random& random, int seed) {
    return random_written_subquery(random, seed % 3 / 2);
  });
}

TEST_P(RandomLastSteps, AWindowFunctionSeesItsFrame) {
  check_queries(GetParam(), [](Random& random, int seed) {
    return random_over(random, random_query(random, seed % 4 / 3));
  });
}

TEST_P(RandomLastSteps, APatternMatchesAsBacktrackingWould) {
  check_queries(GetParam(), [](Random& random, int seed) {
    return random_match(random, random_query(random, seed % 4 / 3));
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomLastSteps, testing::Range(0, 4));

}  // namespace
}  // namespace whilst::model
