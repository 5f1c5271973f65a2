// Outputs of one server that are nearly the same.

#include <fmt/core.h>

#include <whilst/sql.hpp>

#include "tests/live/served.hpp"
#include "tests/support/random.hpp"

namespace whilst::test {
namespace {

/// They all read the same columns, so that the plan is free to share what lies below the last step.
constexpr std::array kRules = {
    "l.*, r.a AS c, r.b AS d FROM l LEFT JOIN r ON l.a = r.a",
    "l.*, r.a AS c, r.b AS d FROM l LEFT JOIN r ON l.b = r.b",
    "l.*, r.a AS c, r.b AS d FROM l LEFT JOIN r ON l.a = r.b",
    "l.*, r.a AS c, r.b AS d FROM l LEFT JOIN r ON l.a IS NOT DISTINCT FROM r.a",
    "l.*, r.a AS c, r.b AS d FROM l LEFT JOIN r ON l.a = r.a AND l.b < r.b",
    "l.*, r.a AS c, r.b AS d FROM l LEFT JOIN r ON l.a = r.a AND l.b > r.b",
    "l.*, r.a AS c, r.b AS d FROM l FULL JOIN r ON l.b = r.a",
    "l.b, r.b AS d FROM l LEFT JOIN r ON l.a = r.a",
    "l.b, r.a AS c, r.b AS d FROM l LEFT JOIN r ON l.a = r.a",
    "l.*, r.a AS c, r.b AS d FROM l JOIN r ON l.a = r.a",
    "l.*, r.a AS c, r.b AS d FROM l JOIN r ON l.b = r.b",
    "l.* FROM l ANTI JOIN r ON l.a = r.a AND l.b < r.b",
    "l.* FROM l ANTI JOIN r ON l.a = r.a AND l.b > r.b",
    "l.*, r.a AS c, r.b AS d FROM l ASOF LEFT JOIN r ON l.a = r.a AND l.start >= r.start",
    "l.*, r.a AS c, r.b AS d FROM l ASOF LEFT JOIN r ON l.b = r.b AND l.start >= r.start",
    "l.*, r.a AS c, r.b AS d FROM l ASOF LEFT JOIN r ON l.a = r.a AND l.start > r.start",
    "* FROM l QUALIFY rank() OVER (PARTITION BY a ORDER BY b) <= 1",
    "* FROM l QUALIFY rank() OVER (PARTITION BY a ORDER BY b) <= 2",
    "* FROM l QUALIFY rank() OVER (PARTITION BY a ORDER BY b DESC) <= 1",
};

std::string random_events(Random& random) {
  const auto value = [&] { return random.one_in(8) ? "" : std::to_string(random.below(3)); };
  std::string text = "start,end,a,b\n";
  for (int start = 0; start < 60; ++start)
    text += fmt::format("{},{},{},{}\n", start, start + 1 + random.below(9), value(), value());
  return text;
}

TEST_F(Served, EachOutputGivesWhatARunOfItAloneDoes) {
  Random random(1);
  std::string inputs;
  for (const std::string name : {"l", "r"}) {
    write(name + ".csv", random_events(random));
    inputs += fmt::format("CREATE INPUT {} FROM '{}';", name, path(name + ".csv"));
  }
  const auto output = [&](std::string_view stem, std::size_t rule) {
    return fmt::format(
        "CREATE OUTPUT o{0} TO '{1}{0}.csv' WITH (shape = 'interval', sorted = true) AS SELECT "
        "{2};",
        rule, path(stem), kRules.at(rule));
  };
  std::string script = inputs;
  for (std::size_t rule = 0; rule < kRules.size(); ++rule) script += output("served", rule);
  start(script);
  await_log("every input has ended");
  stop();
  for (std::size_t rule = 0; rule < kRules.size(); ++rule) {
    run_script(inputs + output("alone", rule));
    const std::string alone = read(fmt::format("alone{}.csv", rule));
    EXPECT_GT(count_in(alone, "\n"), 10);
    EXPECT_TRUE(read(fmt::format("served{}.csv", rule)) == alone) << kRules.at(rule);
  }
}

}  // namespace
}  // namespace whilst::test
