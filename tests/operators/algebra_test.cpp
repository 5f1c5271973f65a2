// The parts of the builder that the random queries do not reach.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/collect.hpp"
#include "tests/support/errors.hpp"

namespace whilst {
namespace {

using namespace std::chrono_literals;
using test::collect;
using test::throws;
using testing::ElementsAre;

struct Sample {
  std::string host;
  std::int64_t load;

  bool operator==(const Sample&) const = default;
};
WHILST_ROW(Sample, host, load);

using Result = Interval<Sample>;
constexpr auto kHost = [](auto sample) { return sample.host; };
constexpr auto kPeak = [](auto sample) { return row<Sample>(sample.host, max(sample.load)); };

class Algebra : public testing::Test {
 protected:
  template <class T>
  std::vector<Interval<T>> run(const Stream<T>& stream) const {
    return collect(query_, stream, [](Runtime& runtime) {
      auto producer = runtime.producer<Sample>("samples");
      producer.interval(0, 10, {"a", 5});
      producer.interval(4, 6, {"a", 7});
      producer.interval(2, 5, {"b", 9});
    });
  }

  template <class T>
  Plan plan(const Stream<T>& stream) const {
    Query query = query_;
    query.output("result", stream);
    return query.plan();
  }

  Query query_;
  Stream<Sample> samples_ = query_.input<Sample>("samples");
};

TEST_F(Algebra, AGroupMayReadItsKey) {
  const auto peaks = samples_.group_apply(kHost, [](auto group, auto host) {
    return group.aggregate(tumble(20),
                           [&](auto sample) { return row<Sample>(host, max(sample.load)); });
  });
  EXPECT_THAT(run(peaks), ElementsAre(Result{0, 20, {"a", 7}}, Result{0, 20, {"b", 9}}));
}

TEST_F(Algebra, AGroupHoldsNoMoreThanTheKeyedOperatorDoes) {
  const auto peak_bytes = [&](const Stream<Sample>& stream) {
    Runtime runtime(plan(stream));
    auto producer = runtime.producer<Sample>("samples");
    for (int i = 0; i < 20'000; ++i) producer.point(i, {std::to_string(i), i});
    producer.cti(20'000);
    runtime.drain();
    return runtime.stats().state_bytes;
  };
  const std::size_t keyed = peak_bytes(samples_.aggregate(tumble(50'000), kHost, kPeak));
  const auto grouped = samples_.group_apply(kHost, [](auto group, auto host) {
    return group.aggregate(tumble(50'000),
                           [&](auto sample) { return row<Sample>(host, max(sample.load)); });
  });
  EXPECT_GT(keyed, 20'000);
  EXPECT_EQ(peak_bytes(grouped), keyed);
}

TEST_F(Algebra, AGroupCannotMixWithEventsThatHaveNone) {
  const auto misuse = [&](auto body) { return [&, body] { samples_.group_apply(kHost, body); }; };
  EXPECT_THAT(misuse([&](auto group) { return group.union_all(samples_); }),
              throws<QueryError>("both parts of a union"));
  EXPECT_THAT(misuse([&](auto /*group*/) { return samples_; }),
              throws<QueryError>("must come from its group"));
  EXPECT_THAT(misuse([](auto group) { return group.limit(1); }),
              throws<QueryError>("act on a whole output"));
  const auto any = [](auto /*l*/, auto /*r*/) { return true; };
  EXPECT_THAT(misuse([&](auto group) { return samples_.anti_join(group, any); }),
              throws<QueryError>("belong to no group"));
}

TEST_F(Algebra, AFieldOutsideTheKeyMustBeAggregated) {
  EXPECT_THAT([&] { samples_.select(kPeak); },
              throws<QueryError>("`host` can differ within a group"));
}

TEST_F(Algebra, OrdersAndLimits) {
  const auto top = samples_.order_by([](auto sample) { return descending(sample.load); }, 2);
  EXPECT_THAT(run(top), ElementsAre(Result{2, 5, {"b", 9}}, Result{4, 6, {"a", 7}}));
}

TEST_F(Algebra, JoinsWithValues) {
  const auto limits = values<Sample>({{"a", 6}, {"b", 10}});
  const auto over = samples_.semi_join(limits, [](auto sample, auto limit) {
    return sample.host == limit.host && sample.load > limit.load;
  });
  EXPECT_THAT(run(over), ElementsAre(Result{4, 6, {"a", 7}}));
}

TEST_F(Algebra, SqlAndTheBuilderMakeOnePlan) {
  const auto daily = samples_.latest(kHost)
                         .chop("day", "Europe/Berlin")
                         .aggregate(tumble("day", "Europe/Berlin"), kHost, kPeak);
  const Query script = compile(R"(
      DECLARE zone = 'UTC';
      CREATE INPUT samples (host STRING, load INT);
      SELECT host, max(load) AS load FROM chop(latest(samples, host), 'day', time_zone => @zone)
      GROUP BY host, TUMBLE('day', time_zone => @zone))",
                               {.constants = {{"zone", "Europe/Berlin"}}});
  EXPECT_EQ(plan(daily).explain(), script.plan().explain());
}

TEST_F(Algebra, LengthsAreOfOneKind) {
  EXPECT_THAT([&] { samples_.lasting(5s).shift(3); }, throws<QueryError>("must be a duration"));
}

TEST_F(Algebra, APlanListsItsWarnings) {
  const auto same_host = [](auto l, auto r) { return l.host == r.host; };
  const auto kinds = [&](const Stream<Sample>& stream) {
    const Plan planned = plan(stream);
    std::vector<Warning::Kind> all;
    for (const Warning& warning : planned.warnings()) all.push_back(warning.kind);
    return all;
  };
  EXPECT_THAT(kinds(samples_.anti_join(samples_.forever(), same_host)),
              ElementsAre(Warning::Kind::growing_state));
  EXPECT_THAT(kinds(samples_.at_start().sustained(5)), ElementsAre(Warning::Kind::doubtful_result));
  EXPECT_THAT(kinds(samples_.aggregate(snapshot(), kHost, kPeak).distinct().sustained(5)),
              ElementsAre(Warning::Kind::doubtful_result));
  EXPECT_THAT(kinds(samples_.aggregate(snapshot(), kHost, kPeak).sustained(5, kHost)),
              ElementsAre());
}

}  // namespace
}  // namespace whilst
