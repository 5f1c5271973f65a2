// As-of and range joins.

#include <fmt/core.h>

#include <algorithm>

#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

using test::Random;
using Timed = Stream<Values>;

constexpr const char* kBothSql = "r.k, l.s, r.x, l.n";
constexpr auto kBoth = [](auto l, auto r) { return row<Values>(r.k, l.s, r.x, l.n); };
Values both(const Values& l, const Values& r) { return {r.k, l.s, r.x, l.n}; }

/// Far from the ends of time, where moving an event fails. Its CTI is put `behind` the input's, or
/// at the start of any event that is open.
RandomQuery with_ordinary_starts(const RandomQuery& a, Wide behind, bool waits_for_ends) {
  const auto build = [](const Timed& in) {
    return in.where(
        [](auto /*l*/) { return start_time<Time>() > -999 && start_time<Time>() < 999; });
  };
  const auto evaluate = [](Events events) {
    std::erase_if(events,
                  [](const Event& event) { return event.start <= -999 || event.start >= 999; });
    return events;
  };
  const auto progress = [=](Time cti, const Events& /*in*/, Events out) {
    std::erase_if(
        out, [=](const Event& event) { return event.end_comes_with_start || !waits_for_ends; });
    return static_cast<Time>(std::max<Wide>(held_by(out, cti) - behind, kAlways));
  };
  return then(
      a, {fmt::format("SELECT * FROM {} WHERE start_time() > -999 AND start_time() < 999", a.sql),
          build,
          evaluate,
          true,
          {true, true},
          progress});
}

struct AsOfChoice {
  std::string_view comparison;
  bool has_residual;
  bool keeps_left;
  std::optional<Time> within;

  bool looks_back() const { return comparison.starts_with('>'); }

  bool admits(const Event& l, const Event& r) const {
    const Time distance = looks_back() ? l.start - r.start : r.start - l.start;
    return l.values.k && l.values.k == r.values.k && r.values.n != 2 &&
           (!has_residual || l.values.n != r.values.n) && distance <= within.value_or(kForever) &&
           distance >= (comparison.size() == 1 ? 1 : 0);
  }

  /// Of equal starts it takes the last, or looking ahead the first.
  Events join(const Events& left, const Events& right) const {
    Events candidates = in_order(right, false);
    if (looks_back()) std::ranges::reverse(candidates);
    Events results;
    for (const Event& l : left) {
      const auto r =
          std::ranges::find_if(candidates, [&](const Event& each) { return admits(l, each); });
      if (r == candidates.end() && !keeps_left) continue;
      results.push_back(
          {l.start, l.end, both(l.values, r == candidates.end() ? Values() : r->values), false});
    }
    return results;
  }

  Timed build(const Timed& left, const Timed& right) const {
    const auto matches = [&](const Row& l, const Row& r) {
      const Expr keys =
          l["k"] == r["k"] && r["n"] != 2 && call(comparison, {l["start"], r["start"]});
      return has_residual ? keys && l["n"] != r["n"] : keys;
    };
    const auto timed = [](const Timed& in) { return Stream<>(in.untyped().with_times(false)); };
    const auto selector = [](const Row& l, const Row& r) {
      return Row{{"k", r["k"]}, {"s", l["s"]}, {"x", r["x"]}, {"n", l["n"]}};
    };
    return timed(left)
        .asof_join(timed(right), matches, selector, {keeps_left, within})
        .as<Values>();
  }
};

RandomQuery asof(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const AsOfChoice choice{random.among<std::string_view>({">=", ">=", ">", "<=", "<"}),
                          random.one_in(4), random.one_in(2),
                          random.among<std::optional<Time>>({std::nullopt, 1, 6})};
  const RandomQuery left = with_ordinary_starts(
      a, choice.looks_back() ? 0 : Wide{choice.within.value_or(kForever)} * 2 + 2, true);
  const RandomQuery right = with_ordinary_starts(
      b, choice.looks_back() ? 0 : Wide{choice.within.value_or(kForever)} * 2 + 2, false);
  const std::string sql = fmt::format(
      "SELECT {} FROM {} l ASOF {} JOIN {} r ON l.k = r.k AND r.n <> 2 AND l.time {} r.time {} {}",
      kBothSql, left.sql, choice.keeps_left ? "LEFT" : "", right.sql, choice.comparison,
      choice.has_residual ? "AND l.n <> r.n" : "",
      choice.within ? fmt::format("WITHIN {}", *choice.within) : "");
  return binary(
      left, right, sql, [=](const Timed& l, const Timed& r) { return choice.build(l, r); },
      [=](const Events& l, const Events& r) { return choice.join(l, r); });
}

RandomQuery in_range(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const Time least = random.among({-6, -1, 0, 2});
  const Time most = least + random.among({0, 3, 9});
  const auto meet = [=](const Event& l, const Event& r) {
    return l.values.s && l.values.s == r.values.s && r.start >= l.start + least &&
           r.start <= l.start + most;
  };
  const bool is_anti = random.one_in(3);
  const RandomQuery left = with_ordinary_starts(a, 0, is_anti);
  const RandomQuery right = with_ordinary_starts(b, is_anti ? std::max<Time>(most, 0) : 0, false);
  const std::string condition =
      fmt::format("l.s = r.s AND r.time BETWEEN l.time + {} AND l.time + {}", least, most);
  const auto evaluate = [=](const Events& lefts, const Events& rights) {
    Events results;
    for (const Event& l : lefts) {
      const std::size_t before = results.size();
      for (const Event& r : rights) {
        const Time later = std::max(l.start, r.start);
        if (meet(l, r)) results.push_back({later, later + 1, both(l.values, r.values), false});
      }
      const bool has_match = results.size() > before;
      if (is_anti) results.resize(before, l);
      if (is_anti && !has_match) results.push_back({l.start, l.end, l.values, false});
    }
    return results;
  };
  const auto build = [=](const Timed& l, const Timed& r) {
    if (!is_anti)
      return l.range_join(r, least, most, [](auto x, auto y) { return x.s == y.s; }, kBoth);
    const auto matches = [&](const Row& x, const Row& y) {
      return x["s"] == y["s"] && y["start"] - least >= x["start"] &&
             most >= y["start"] - x["start"];
    };
    return Stream<>(l.untyped().with_times(false))
        .anti_join(Stream<>(r.untyped().with_times(false)), matches)
        .select([](const Row& x) { return x.slice(0, 4); })
        .as<Values>();
  };
  const char* form = random.one_in(2) ? "SELECT {3} FROM {0} l JOIN {1} r ON {2}"
                                      : "SELECT {3} FROM {0} l, {1} r WHERE {2}";
  if (is_anti) form = "SELECT * FROM {0} l WHERE NOT EXISTS (SELECT * FROM {1} r WHERE {2})";
  return binary(left, right,
                fmt::format(fmt::runtime(form), left.sql, right.sql, condition, kBothSql), build,
                evaluate);
}

}  // namespace

RandomQuery random_time_join(Random& random, const RandomQuery& a, const RandomQuery& b) {
  return random.one_in(2) ? asof(random, a, b) : in_range(random, a, b);
}

}  // namespace whilst::model
