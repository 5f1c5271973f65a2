// Keyed operators in a row share their partitions. They must give what one thread does, and their
// checkpoints must fit any number of threads.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <whilst/whilst.hpp>

#include "engine/graph/fragment.hpp"
#include "tests/support/random.hpp"

namespace whilst {
namespace {

using ChainResults = std::vector<std::array<std::int64_t, 4>>;

Query chain_query(const std::string& select) {
  return compile(
      "CREATE INPUT l (k INT, v INT) WITH (delay = 0);"
      "CREATE INPUT r (k INT, v INT) WITH (delay = 0);" +
      select);
}

/// It moves to the next number of threads every hundred ticks.
ChainResults run_chain(const std::string& select, const std::vector<std::size_t>& threads) {
  Query query = chain_query(select);
  ChainResults results;
  query.subscribe(
      "result", {[&](const EventBatch& events) {
        for (std::size_t i = 0; i < events.size(); ++i) {
          results.push_back({events.starts[i], events.ends[i], events.columns[0].integer(i),
                             events.columns[1].integer(i)});
        }
      }});
  test::Random random(3);
  std::multimap<Time, std::tuple<const char*, Time, Record>> open;
  RuntimeOptions options{.batch_size = 4};
  for (std::size_t part = 0; part < threads.size(); ++part) {
    options.threads = threads[part];
    Runtime runtime(query, options);
    for (auto now = static_cast<Time>(100 * part); std::cmp_less(now, 100 * (part + 1)); ++now) {
      for (; !open.empty() && open.begin()->first == now; open.erase(open.begin())) {
        const auto& [input, start, record] = open.begin()->second;
        runtime.producer(input).end_edge(start, now, record);
      }
      for (const char* input : {"l", "l", "r"}) {
        const Record record{random.below(12), random.below(100)};
        runtime.producer(input).start_edge(now, record);
        open.emplace(now + 1 + random.below(40), std::tuple(input, now, record));
      }
    }
    if (part + 1 == threads.size()) runtime.end_inputs();
    options.restore = Checkpoint::from_bytes(runtime.checkpoint().to_bytes());
  }
  std::ranges::sort(results);
  return results;
}

std::size_t count_fragments(const std::string& select) {
  const Plan plan = chain_query(select).plan();
  return find_fragments(plan.internals().nodes, true).count;
}

TEST(Fragments, RowsMoveOnlyWhereTheKeyChangesOrPartitionsAreOutOfStep) {
  const std::vector<std::pair<std::string, std::size_t>> chains = {
      {"SELECT l.k, sum(r.v) FROM l JOIN r ON l.k = r.k GROUP BY l.k", 1},
      {"SELECT l.k, count(*) FROM l ANTI JOIN r ON l.k = r.k GROUP BY l.k, TUMBLE(7)", 1},
      {"SELECT k, max(n) FROM (SELECT k, count(*) AS n FROM l GROUP BY k) GROUP BY k, HOP(9, 3)",
       1},
      {"SELECT k, 0 FROM (SELECT DISTINCT k FROM (SELECT k FROM l GROUP BY k, TUMBLE(5) HAVING "
       "sum(v) > 60))",
       1},
      {"SELECT k, count(*) FROM extend(latest(l, k), 4) GROUP BY k, SESSION(3)", 1},
      {"SELECT k, sum(n) FROM (SELECT k, count(*) AS n FROM l GROUP BY k, SESSION(3)) GROUP BY k",
       2},
      {"SELECT v, count(*) FROM latest(l, k) GROUP BY v", 2}};
  for (const auto& [select, fragments] : chains) {
    SCOPED_TRACE(select);
    EXPECT_EQ(count_fragments(select), fragments);
    const ChainResults expected = run_chain(select, {1, 1, 1, 1, 1, 1});
    EXPECT_GT(expected.size(), 20U);
    EXPECT_EQ(run_chain(select, {2, 3, 2, 1, 4, 1}), expected);
  }
}

}  // namespace
}  // namespace whilst
