// The C++ of the manual, word for word.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <whilst/whilst.hpp>

namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct Order {
  std::string item;
  int qty;
};
struct Offer {
  std::string item;
  double price;
};
struct Priced {
  std::string item;
  std::optional<double> total;
};
struct Sample {
  std::string host;
  int load;
};
struct Host {
  std::string host;
};
WHILST_ROW(Order, item, qty);
WHILST_ROW(Offer, item, price);
WHILST_ROW(Priced, item, total);
WHILST_ROW(Sample, host, load);
WHILST_ROW(Host, host);

struct SumOfSquares {
  void add(double x) { total += x * x; }
  void remove(double x) { total -= x * x; }
  double result() const { return total; }
  double total = 0;
};

constexpr whilst::Timestamp kNoon{12h};

TEST(ManualCpp, AQueryRunsOnALoopAndGoesOnFromItsCheckpoint) {
  static std::vector<Priced> results;
  whilst::Query query;
  auto orders = query.input<Order>("orders", {.delay = 2s});
  auto offers = query.input<Offer>("offers", {.delay = 2s});
  auto priced = whilst::left_outer_join(
      orders, offers, [](auto o, auto f) { return o.item == f.item; },
      [](auto o) { return whilst::row<Priced>(o.item, whilst::null); },
      [](auto o, auto f) { return whilst::row<Priced>(o.item, o.qty * f.price); });
  query.output("priced", priced,
               [](const whilst::Interval<Priced>& event) { results.push_back(event.row); });

  boost::asio::io_context io_context;
  io_context.stop();  // So `wait` does the work itself.
  whilst::Runtime runtime(io_context, query);
  auto producer = runtime.producer<Order>("orders");
  producer.point(whilst::now(), {"bolt", 3});
  runtime.shut_down();
  runtime.wait();
  EXPECT_TRUE(results.empty());

  const std::string bytes = runtime.checkpoint().to_bytes();
  const auto checkpoint = whilst::Checkpoint::from_bytes(bytes);
  whilst::Runtime restored(io_context, query, {.restore = checkpoint});
  restored.end_inputs();
  restored.wait();
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].item, "bolt");
  EXPECT_EQ(results[0].total, std::nullopt);
}

TEST(ManualCpp, ARuntimeTakesUpAnotherQuery) {
  std::vector<std::int64_t> counts;
  const auto query_above = [&](int least) {
    whilst::Query query = whilst::compile(
        "CREATE INPUT t (v INT) WITH (unit = 'ticks', delay = 0);"
        "SELECT count(*) AS n FROM t GROUP BY TUMBLE(10) HAVING count(*) > " +
        std::to_string(least));
    query.subscribe("result", whilst::Subscriber{[&](const whilst::EventBatch& results) {
                      for (std::size_t i = 0; i < results.size(); ++i)
                        counts.push_back(results.columns[0].integer(i));
                    }});
    return query;
  };
  whilst::Runtime runtime(query_above(5), {.live = true});
  auto producer = runtime.producer<std::int64_t>("t");
  for (const int time : {1, 2, 3}) producer.point(time, 0);
  const whilst::Query next_query = query_above(3);
  runtime.reload(next_query);
  producer.point(4, 0);
  runtime.end_inputs();
  runtime.drain();
  EXPECT_EQ(counts, std::vector<std::int64_t>{4});
}

TEST(ManualCpp, AScriptIsCompiled) {
  static std::vector<std::string> hosts;
  const std::string script =
      "CREATE INPUT cpu (host STRING, load INT);"
      "CREATE OUTPUT alerts AS SELECT host FROM cpu WHERE load > 90";
  whilst::Query query = whilst::compile(script);
  query.subscribe("alerts", [](const whilst::Edge<Host>& edge) { hosts.push_back(edge.row.host); });
  whilst::Runtime runtime(query);
  runtime.producer<Sample>("cpu").start_edge(kNoon, {"db", 95});
  runtime.drain();
  EXPECT_THAT(hosts, ElementsAre("db"));
}

TEST(ManualCpp, GroupsAreApart) {
  whilst::Query query;
  auto samples = query.input<Sample>("samples");
  auto overloaded = samples.group_apply([](auto s) { return s.host; },
                                        [](auto group, auto host) {
                                          return group.latest()
                                              .where([](auto s) { return s.load > 90; })
                                              .select([&](auto) { return host; })
                                              .distinct()
                                              .sustained(5min);
                                        });
  std::vector<whilst::Interval<std::string>> results;
  query.output("overloaded", overloaded,
               [&](const whilst::Interval<std::string>& event) { results.push_back(event); });
  whilst::Runtime runtime(query);
  auto producer = runtime.producer<Sample>("samples");
  producer.point(kNoon, {"db", 95});
  producer.point(kNoon + 1min, {"api", 10});
  producer.point(kNoon + 7min, {"db", 10});
  runtime.end_inputs();
  runtime.wait();
  EXPECT_THAT(results, ElementsAre(whilst::Interval<std::string>{
                           whilst::to_time(kNoon + 5min), whilst::to_time(kNoon + 7min), "db"}));
}

TEST(ManualCpp, FunctionsAndAggregatesAreAdded) {
  whilst::Extensions extensions;
  extensions.add(whilst::ScalarFunction("twice", [](std::int64_t n) { return 2 * n; }));
  extensions.add(whilst::Aggregate::of<SumOfSquares>("sum_of_squares"));
  whilst::Query query =
      whilst::compile("SELECT sum_of_squares(twice(n)) AS s FROM (VALUES (1), (2)) AS t(n)",
                      {.extensions = extensions});
  std::vector<double> sums;
  query.subscribe("result",
                  [&](const whilst::Interval<double>& event) { sums.push_back(event.row); });
  whilst::Runtime(query).drain();
  EXPECT_THAT(sums, ElementsAre(20));
}

}  // namespace
