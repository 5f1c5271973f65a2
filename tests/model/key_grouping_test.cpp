// Random queries in key groups that know nothing of each other, against the same query whole.

#include "engine/plan/key_grouping.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

constexpr std::size_t kKeyGroups = 5;

EventBatch batch_of(const Events& events) {
  EventBuilder builder(detail::Codec<Values>::schema());
  for (const Event& event : events) {
    detail::Codec<Values>::add(event.values, builder.columns());
    builder.add(EventKind::interval, event.start, event.end);
  }
  return builder.take();
}

class DividedQuery {
 public:
  /// The last `tables` inputs are tables.
  DividedQuery(const RandomQuery& random, std::size_t tables) : plan_(plan_of(random, tables)) {}

  const Plan& plan() const { return plan_; }
  const KeyGrouping& grouping() const { return grouping_; }

  Events run(const std::array<Events, kInputs>& inputs, std::size_t groups) {
    results_.clear();
    for (std::size_t group = 0; group < (grouping_.copied_outputs[0] ? 1 : groups); ++group) {
      Runtime runtime(plan_);
      for (std::size_t input = 0; input < kInputs; ++input) {
        runtime.producer(fmt::format("i{}", input))
            .push(batch_of(share_of(inputs.at(input), input, group, groups)));
      }
      runtime.end_inputs();
      runtime.wait();
    }
    return sorted(results_);
  }

 private:
  Events share_of(const Events& events, std::size_t input, std::size_t group,
                  std::size_t groups) const {
    if (grouping_.inputs[input].is_copied || events.empty()) return events;
    const Buffer<RowIndex> homes = key_groups_of(grouping_.inputs[input], batch_of(events), groups);
    Events share;
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (homes[i] == group) share.push_back(events[i]);
    }
    return share;
  }

  Plan plan_of(const RandomQuery& random, std::size_t tables) {
    Query query;
    Streams streams{&query};
    for (std::size_t i = 0; i < kInputs; ++i) {
      const TimeKind time = i + tables < kInputs ? TimeKind::ticks : TimeKind::timeless;
      streams.inputs.push_back(
          query.input<Values>(fmt::format("i{}", i), {.time = time, .on_error = OnError::skip}));
    }
    query.output("result", random.build(streams), [this](const Interval<Values>& event) {
      results_.push_back({event.start, event.end, event.row});
    });
    return query.plan();
  }

  Events results_;
  Plan plan_;
  KeyGrouping grouping_ = detail::find_key_grouping(plan_);
};

/// Nothing if it asks of a table what only a stream can do.
std::unique_ptr<DividedQuery> divide_if_valid(const RandomQuery& query, std::size_t tables) {
  try {
    return std::make_unique<DividedQuery>(query, tables);
  } catch (const QueryError&) {
    if (tables == 0) throw;
    return nullptr;
  }
}

class RandomGroupings : public testing::TestWithParam<int> {};

TEST_P(RandomGroupings, GiveTheResultsOfTheWhole) {
  constexpr int kQueries = 1000;
  int keyed = 0;
  int copied = 0;
  for (int seed = GetParam() * kQueries; seed < (GetParam() + 1) * kQueries && !HasFailure();
       ++seed) {
    test::Random random(static_cast<std::uint64_t>(seed));
    const RandomQuery query = random_query(random, 1 + seed % 3);
    const auto divided = divide_if_valid(query, random.index(kInputs));
    if (divided == nullptr || !divided->grouping().obstacle.empty()) continue;
    const std::string keys = divided->grouping().describe(divided->plan().internals());
    SCOPED_TRACE(
        fmt::format("seed {}: {}\n{}{}", seed, query.sql, divided->plan().explain(), keys));
    std::array<Events, kInputs> inputs;
    for (Events& bag : inputs) {
      bag = random_events(random, 0);
      bag.resize(std::min<std::size_t>(bag.size(), 20), {0, 0, {}});
    }
    EXPECT_EQ(divided->run(inputs, kKeyGroups), divided->run(inputs, 1));
    const auto& shares = divided->grouping().inputs;
    keyed +=
        std::ranges::any_of(shares, [](const auto& input) { return !input.key.empty(); }) ? 1 : 0;
    copied += std::ranges::any_of(shares, &KeyGrouping::Input::is_copied) ? 1 : 0;
  }
  EXPECT_GT(keyed, kQueries / 10);
  EXPECT_GT(copied, kQueries / 100);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGroupings, testing::Range(0, 4));

}  // namespace
}  // namespace whilst::model
