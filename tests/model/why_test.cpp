// `why` on random queries, for rows that are there and rows that are not.

#include "operators/why/why.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "operators/why/events.hpp"
#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

using test::Random;
using testing::HasSubstr;
using Inputs = std::array<Events, kInputs>;

/// A run of a query. A record is known as "i1:7:", by its input and its place from 1.
class Traced {
 public:
  Traced(const RandomQuery& random, Inputs inputs)
      : inputs_(std::move(inputs)), plan_(plan_of(random)) {}

  const Plan& plan() const { return plan_; }
  const Events& results() const { return results_; }

  /// Only the records that `named` names are sent, if it is given.
  void run(Trace* trace = nullptr, const std::string* named = nullptr) {
    results_.clear();
    Runtime runtime(plan_, {.internal = {.trace = trace}});
    for (std::size_t input = 0; input < kInputs; ++input) {
      auto producer = runtime.producer(fmt::format("i{}", input));
      std::int64_t line = 0;
      for (const Event& event : inputs_.at(input)) {
        ++line;
        if (named != nullptr &&
            named->find(fmt::format(" i{}:{}:", input, line)) == std::string::npos)
          continue;
        producer.push(as_batch(event, line));
      }
    }
    runtime.end_inputs();
    runtime.wait();
    if (trace != nullptr) trace->finish();
  }

  std::string ask(const Values& values, Time at, bool keeps_everything) {
    const PlannedQuery& plan = plan_.internals();
    Record row;
    for (const Column& column : as_batch({0, 1, values}, 0).columns) row.push_back(column.value(0));
    const why::Inquiry inquiry{plan.roots[0]->as<OutputNode>(), at,
                               conjunction(why::have_values(row.size(), row)), 100'000,
                               [](Time time) { return std::to_string(time); }};
    Trace trace;
    why::prepare(inquiry, trace);
    for (const NodePtr& node : keeps_everything ? in_order(plan.roots[0]->inputs()) : Roots())
      trace.wish_for(*node, {});
    run(&trace);
    return why::answer(inquiry, plan, trace).text;
  }

 private:
  static EventBatch as_batch(const Event& event, std::int64_t line) {
    std::vector<ColumnBuilder> columns;
    for (const Field& field : detail::Codec<Values>::schema()) columns.emplace_back(field.type);
    detail::Codec<Values>::add(event.values, columns);
    EventBatch batch{.starts = std::vector{event.start},
                     .ends = std::vector{event.end},
                     .lines = std::vector{line}};
    for (const ColumnBuilder& column : columns) batch.columns.push_back(column.share());
    return batch;
  }

  Plan plan_of(const RandomQuery& random) {
    Query query;
    Streams streams{&query};
    for (std::size_t i = 0; i < kInputs; ++i) {
      streams.inputs.push_back(query.input<Values>(
          fmt::format("i{}", i), {.time = TimeKind::ticks, .on_error = OnError::skip}));
    }
    query.output("result", random.build(streams), [this](const Interval<Values>& event) {
      results_.push_back({event.start, event.end, event.row});
    });
    return query.plan({.optimize = false});
  }

  Inputs inputs_;
  Events results_;
  Plan plan_;
};

bool has_row(const Events& events, const Values& values, Time at) {
  return std::ranges::any_of(events, [&](const Event& event) {
    return event.values == values && event.start <= at && at < event.end;
  });
}

/// Whether the tree has a line at its top, and whether each of those has another beneath it.
std::pair<bool, bool> branches_of(const std::string& answer) {
  bool has_any = false;
  bool all_go_on = true;
  bool was_at_top = false;
  std::istringstream lines(answer + "end\n");
  for (std::string line; std::getline(lines, line);) {
    all_go_on &= !was_at_top || line.starts_with(' ') || line.starts_with("│");
    was_at_top = line.starts_with("└") || line.starts_with("├");
    has_any |= was_at_top;
  }
  return {has_any, all_go_on};
}

/// Taking records away can then only take rows away, or leave a row's own records unchanged.
bool depends_on_sources_alone(const Plan& plan, int depth) {
  const std::string text = plan.explain();
  const auto has = [&](const char* word) { return text.find(word) != std::string::npos; };
  // A function that picks a row, or has a gap before its frame, counts rows that it does not read.
  // Where a match begins and ends depends on the rows around it.
  if (has("observed") || has("rank by") || has("lead(") || has("_value(") || has("IGNORE NULLS") ||
      has("EXCLUDE") || has("FOLLOWING AND") || has("AND 1 PRECEDING") || has("within 4") ||
      has("match ("))
    return false;
  return depth == 1 ||
         !(has("anti") || has("clip") || has("until") || has("latest") || has("lag") ||
           has("aggregate") || has("distinct") || has("stitch") || has("over ") || has("top "));
}

struct Counts {
  std::size_t present = 0;
  std::size_t absent = 0;
  std::size_t rerun = 0;
};

void check_question(Traced& traced, const Events& results, const Values& values, Time at, int depth,
                    Counts& counts) {
  const std::string answer = traced.ask(values, at, false);
  SCOPED_TRACE(answer);
  EXPECT_EQ(answer, traced.ask(values, at, true)) << "the trace lacks events that matter";
  const auto [has_any, all_go_on] = branches_of(answer);
  EXPECT_TRUE(has_any) << "it gives no reason";
  if (!has_row(results, values, at)) {
    ++counts.absent;
    EXPECT_THAT(answer, HasSubstr("has no row"));
    return;
  }
  ++counts.present;
  EXPECT_TRUE(all_go_on) << "a row has no source";
  if (!depends_on_sources_alone(traced.plan(), depth)) return;
  ++counts.rerun;
  traced.run(nullptr, &answer);
  EXPECT_TRUE(has_row(traced.results(), values, at))
      << "the records that it names do not give the row";
}

class RandomWhy : public testing::TestWithParam<int> {};

TEST_P(RandomWhy, NamesTheRecordsThatGiveARowAndAReasonForAMissingOne) {
  constexpr int kQueries = 100;
  Counts counts;
  for (int seed = GetParam() * kQueries; seed < (GetParam() + 1) * kQueries && !HasFailure();
       ++seed) {
    Random random(static_cast<std::uint64_t>(seed));
    const int depth = 1 + seed % 3;
    const RandomQuery query = random_query(random, depth);
    Inputs inputs;
    for (Events& bag : inputs) {
      bag = random_events(random, 0);
      bag.resize(std::min<std::size_t>(bag.size(), 12), {0, 0, {}});
    }
    Traced traced(query, inputs);
    SCOPED_TRACE(fmt::format("seed {}: {}\n{}", seed, query.sql, traced.plan().explain()));
    traced.run();
    const Events results = sorted(traced.results());
    for (int question = 0; question < 4 && !results.empty() && !HasFailure(); ++question) {
      const Event& row = results[random.index(results.size())];
      const Time any = random.below(75) - 5;
      check_question(traced, results, row.values,
                     question % 2 == 0 ? std::clamp(any, row.start, row.end - 1) : any, depth,
                     counts);
    }
  }
  if (HasFailure()) return;
  EXPECT_GT(counts.present, kQueries);
  EXPECT_GT(counts.absent, kQueries / 2);
  EXPECT_GT(counts.rerun, kQueries / 3);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomWhy, testing::Range(0, 10));

}  // namespace
}  // namespace whilst::model
