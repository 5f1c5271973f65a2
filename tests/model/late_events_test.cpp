// The late policies against a model that moves the CTI after every event.

#include <gtest/gtest.h>

#include "tests/model/random_input.hpp"

namespace whilst::model {
namespace {

struct Admitted {
  Events events;
  std::uint64_t dropped = 0;
  std::uint64_t adjusted = 0;
};

Admitted admit(const Events& arrivals, const InputOptions& options) {
  Admitted outcome;
  Time cti = kAlways;
  for (Event event : arrivals) {
    const Time seen = event.start;
    if (event.start >= cti) {
      outcome.events.push_back(event);
    } else if (options.late == Late::adjust && event.end > cti) {
      event.start = cti;
      outcome.events.push_back(event);
      ++outcome.adjusted;
    } else {
      ++outcome.dropped;
    }
    cti = std::max(cti, options.delay ? seen - options.delay->ticks() : seen + 1);
  }
  return outcome;
}

Admitted run(const Events& arrivals, const InputOptions& options, std::size_t batch_size) {
  Admitted outcome;
  Query query;
  query.output("out", query.input<Values>("in", options), [&](const Interval<Values>& event) {
    outcome.events.push_back({event.start, event.end, event.row});
  });
  Runtime runtime(query, {.batch_size = batch_size});
  auto producer = runtime.producer<Values>("in");
  for (const Event& event : arrivals) producer.interval(event.start, event.end, event.values);
  runtime.drain();
  outcome.dropped = runtime.stats().inputs[0].late;
  outcome.adjusted = runtime.stats().inputs[0].adjusted;
  return outcome;
}

TEST(LateEvents, DoNotDependOnBatching) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    InputOptions options{.late = random.among({Late::drop, Late::adjust})};
    if (random.one_in(3)) {
      options.advance = Advance::strict;
    } else {
      options.delay = random.below(6);
    }
    Events arrivals;
    for (std::int64_t i = 0; i < 60; ++i) {
      const Time start = 2 * i - (random.one_in(6) ? random.below(12) : 0);
      arrivals.push_back({start, start + 1 + random.below(8), {{}, {}, {}, i}});
    }
    const Admitted expected = admit(arrivals, options);
    for (const std::size_t batch_size : {1U, 3U, 2048U}) {
      const Admitted actual = run(arrivals, options, batch_size);
      ASSERT_EQ(actual.events, expected.events);
      ASSERT_EQ(actual.dropped, expected.dropped);
      ASSERT_EQ(actual.adjusted, expected.adjusted);
    }
  }
}

}  // namespace
}  // namespace whilst::model
