// Frames in C++. tests/python/ has Arrow's types, from other libraries.

#include <gtest/gtest.h>

#include <whilst/whilst.hpp>

namespace whilst::test {
namespace {

DataFrame frame_of_loads() {
  const Schema columns = {{"host", Type::string}, {"load", Type::integer}};
  EventBuilder events(columns);
  for (const std::int64_t load : {50, 95}) {
    events.columns()[0].add_string("db");
    events.columns()[1].add_integer(load);
    events.add(EventKind::interval, load, load + 10);
  }
  return {columns, TimeKind::ticks, Shape::interval, std::array{events.take()}};
}

TEST(DataFrame, GoesThroughAStreamAndAScriptWithNoCopyOfItsNumbers) {
  const DataFrame given = frame_of_loads();
  ArrowArrayStream stream{};
  given.to_arrow(&stream);
  const DataFrame result =
      run_to_frames("SELECT load FROM t", {.frames = {{"t", DataFrame(&stream)}}}).at("result");
  EXPECT_EQ(stream.release, nullptr);
  EXPECT_EQ(result.schema(),
            (Schema{{"start", Type::integer}, {"end", Type::integer}, {"load", Type::integer}}));
  EXPECT_EQ(result.columns(0)[1].integer(1), 105);
  EXPECT_EQ(result.columns(0)[2].words().data(), given.columns(0)[3].words().data());
}

TEST(DataFrame, IsSentToAProducerByItsNames) {
  Query query = compile(
      "CREATE INPUT t (load DOUBLE, host STRING) WITH (unit = 'ticks'); SELECT * FROM t WHERE load "
      "> 90");
  std::vector<Interval<Record>> results;
  query.subscribe("result", [&](const Interval<Record>& event) { results.push_back(event); });
  Runtime runtime(query);
  auto producer = runtime.producer("t");
  EXPECT_EQ(send(producer, frame_of_loads()), SendResult::queued);
  runtime.drain();
  EXPECT_EQ(results, (std::vector<Interval<Record>>{{95, 105, {95.0, "db"}}}));
}

}  // namespace
}  // namespace whilst::test
