#include <fmt/core.h>

#include <algorithm>

#include "tests/model/random_query.hpp"

namespace whilst::model {

namespace {

using test::Random;
using Typed = Stream<Values>;

constexpr Demands kNeedsTimes{.times = true};
constexpr Demands kShowsEnds{.edge_ids = true};

std::string call_sql(std::string_view function, const RandomQuery& a,
                     const std::string& more = "") {
  return fmt::format("SELECT * FROM {}({}{})", function, a.sql, more);
}

std::string then_sql(Time length) { return fmt::format(", {}", length); }

RandomQuery shifted(Random& random, const RandomQuery& a) {
  const Time length = random.among({-7, -1, 0, 5});
  const auto progress = [=](Time cti, const Events& /*in*/, const Events& /*out*/) {
    return static_cast<Time>(std::clamp<Wide>(Wide{cti} + length, kAlways, kForever - 1));
  };
  return then(a, {call_sql("shift", a, then_sql(length)),
                  [=](const Typed& in) { return in.shift(length); },
                  [=](const Events& in) { return shift(in, length); },
                  false,
                  {},
                  progress});
}

RandomQuery extended(Random& random, const RandomQuery& a) {
  const Time length = random.among({0, 1, 9});
  return then(a, {call_sql("extend", a, then_sql(length)),
                  [=](const Typed& in) { return in.extend(length); },
                  [=](const Events& in) { return extend(in, length); }, false});
}

RandomQuery held(Random& random, const RandomQuery& a) {
  const Time length = random.among({1, 4});
  return then(a, {call_sql("sustained", a, then_sql(length)),
                  [=](const Typed& in) { return in.sustained(length); },
                  [=](const Events& in) { return sustained(in, length); }, true, kShowsEnds});
}

RandomQuery held_by_key(Random& random, const RandomQuery& a) {
  const Time length = random.among({1, 4, 9});
  const RandomKey key = random_key(random);
  return then(a,
              {call_sql("sustained", a, then_sql(length) + (key.sql.empty() ? ", true" : key.sql)),
               [=](const Typed& in) { return in.sustained(length, key.traced); },
               [=](const Events& in) { return sustained_by_key(in, length, key.of); },
               true,
               {true, true}});
}

RandomQuery with_new_ends(Random& random, const RandomQuery& a) {
  const auto model = [](const std::function<Wide(const Values&)>& length) {
    return [=](const Events& in) { return lasting(in, length); };
  };
  return then(a,
              random.among<Unary>({
                  {call_sql("lasting", a, ", 6"), [](const Typed& in) { return in.lasting(6); },
                   model([](const Values& /*l*/) { return 6; }), false, kNeedsTimes},
                  {call_sql("lasting", a, ", k * 3"),
                   [](const Typed& in) { return in.lasting([](auto l) { return l.k * 3; }); },
                   model([](const Values& l) { return l.k.value_or(0) * 3; }), false, kNeedsTimes},
                  {call_sql("at_start", a), &Typed::at_start,
                   model([](const Values& /*l*/) { return 1; }), false, kNeedsTimes},
                  {call_sql("at_end", a), &Typed::at_end, at_end, true, kShowsEnds},
                  {call_sql("forever", a), &Typed::forever, forever, false},
              }));
}

RandomQuery while_observed(const RandomQuery& a) {
  const auto build = [=](const Streams& in) {
    return a.build(in).cross_join(in.query->observed(), [](auto l, auto /*r*/) { return l; });
  };
  const auto evaluate = [=](const Bags& bags) {
    const Outcome in = a.evaluate(bags);
    Events all;
    for (const Events& input : bags.inputs) all = union_all(all, input);
    const auto always = [](const Values& /*l*/, const Values& /*r*/) { return true; };
    const auto left = [](const Values& l, const Values& /*r*/) { return l; };
    return Outcome{inner_join(in.events, observed(all), always, left), [=](const Ctis& ctis) {
                     return std::min(in.progress(ctis), observed_until(all, ctis));
                   }};
  };
  return {fmt::format("(SELECT * FROM {} CROSS JOIN observed())", a.sql),
          build,
          evaluate,
          true,
          a.has_group_apply,
          {true, a.demands.edge_ids}};
}

RandomQuery chopped(Random& random, const RandomQuery& a) {
  const Time size = random.among({3, 10});
  const Time offset = random.among({0, -4});
  const RandomQuery finite = while_observed(a);
  return then(finite, {call_sql("chop", finite, then_sql(size) + then_sql(offset)),
                       [=](const Typed& in) { return in.chop(size, offset); },
                       [=](const Events& in) { return chop(in, size, offset); }});
}

/// kForever stands for none.
Time random_within(Random& random) { return random.among<Time>({kForever, kForever, 1, 6}); }

std::string within_sql(Time within) {
  return within == kForever ? "" : fmt::format(", within => {}", within);
}

RandomQuery with_latest(Random& random, const RandomQuery& a) {
  const RandomKey key = random_key(random);
  const bool by_n = random.one_in(3);
  const Time within = random_within(random);
  const auto build = [=](const Typed& in) {
    return within == kForever ? in.latest(key.traced, ordering(by_n))
                              : in.latest_within(within, key.traced, ordering(by_n));
  };
  return then(
      a, {call_sql("latest", a, key.sql + within_sql(within) + (by_n ? ", order_by => n" : "")),
          build, [=](const Events& in) { return latest(in, key.of, by_n, within); }});
}

/// With few columns, so that there are often copies.
RandomQuery plain(const RandomQuery& a) {
  const auto build = [](const Typed& in) {
    return in.select([](auto l) { return row<Values>(l.k, "a", l.x, 1); });
  };
  const auto evaluate = [](const Events& in) {
    return project(in, [](const Values& l) { return Values{l.k, "a", l.x, 1}; });
  };
  return then(a, {"SELECT k, 'a' AS s, x, 1 AS n FROM " + a.sql, build, evaluate, false});
}

RandomQuery lagged(Random& random, const RandomQuery& a) {
  const RandomKey key = random_key(random);
  const bool by_n = random.one_in(3);
  const std::int64_t distance = random.among({1, 1, 3});
  const Time within = random_within(random);
  const auto length = within == kForever ? std::nullopt : std::optional<Length>(within);
  const std::string sql =
      fmt::format("SELECT k, s, lag(x, {}{}) OVER ({} {}) AS x, n FROM {}", distance,
                  within_sql(within), key.sql.empty() ? "" : "PARTITION BY" + key.sql.substr(1),
                  by_n ? "ORDER BY start_time(), n" : "", a.sql);
  const auto selector = [=](const Symbols& l) {
    return row<Values>(l.k, l.s,
                       whilst::lag(l.x, {distance, key.traced(l), ordering(by_n)(l), length}), l.n);
  };
  return then(a, {sql, [=](const Typed& in) { return in.select(selector); },
                  [=](const Events& in) {
                    return lag(in, key.of, static_cast<std::size_t>(distance), by_n, within);
                  },
                  true, kShowsEnds});
}

/// A join makes events that differ in nothing but their ends, and have no order of arrival.
RandomQuery lagged_twins(Random& random, const RandomQuery& a) {
  return lagged(random, plain(random_join(random, a, a, true)));
}

RandomQuery stitched(Random& random, const RandomQuery& a) {
  const RandomQuery copies = plain(a);
  if (random.one_in(3)) {
    const auto by_k = [](const Typed& in) {
      return Typed(in.untyped().apply("episodes", [](const Row& row) {
        Row key;
        key.add("", row.at(0));
        return key;
      }));
    };
    return then(copies, {call_sql("episodes", copies, ", k"), by_k, [](const Events& in) {
                           return episodes(in,
                                           [](const Values& row) { return Values{.k = row.k}; });
                         }});
  }
  if (random.one_in(2)) {
    return then(copies, {"SELECT DISTINCT * FROM " + copies.sql, &Typed::distinct,
                         [](const Events& in) { return stitch(in, 1); }});
  }
  return then(copies, {call_sql("stitch", copies), &Typed::stitch,
                       [](const Events& in) { return stitch(in, SIZE_MAX); }});
}

RandomQuery with_times_read(Random& /*random*/, const RandomQuery& a) {
  const auto selector = [](const Symbols& l) {
    return row<Values>(start_time<Time>() % 4, l.s, l.x, coalesce(end_time<Time>() % 5, -1));
  };
  const auto evaluate = [](Events events) {
    for (Event& event : events) {
      event.values.k = event.start == kAlways ? std::nullopt : std::optional(event.start % 4);
      event.values.n = event.end == kForever ? -1 : event.end % 5;
    }
    return events;
  };
  const auto progress = [](Time cti, Events in, const Events& /*out*/) {
    std::erase_if(in, [](const Event& event) { return event.end_comes_with_start; });
    return held_by(in, cti);
  };
  return then(
      a, {"SELECT start_time() % 4 AS k, s, x, coalesce(end_time() % 5, -1) AS n FROM " + a.sql,
          [=](const Typed& in) { return in.select(selector); },
          evaluate,
          true,
          {true, true},
          progress});
}

}  // namespace

/// With nothing more to come, `observed()` would end at the last time that has been seen.
Time observed_until(const Events& all, const Ctis& ctis) {
  const Time cti = std::ranges::min(ctis);
  Time last_seen = kAlways;
  for (const Event& event : all) {
    for (const Time time : {event.start, event.end}) {
      if (time < cti) last_seen = std::max(last_seen, time);
    }
  }
  return last_seen == kAlways || cti == kForever ? cti : last_seen;
}

RandomQuery with_own_spans(const RandomQuery& totals) {
  return then(totals, {call_sql("shift", totals, then_sql(0)),
                       [](const Typed& in) { return in.shift(0); }, std::identity()});
}

RandomQuery random_lifetimes(Random& random, const RandomQuery& a) {
  return random.among({shifted, extended, held, held_by_key, with_new_ends, with_new_ends,
                       with_new_ends, chopped, with_latest, lagged, lagged_twins, stitched,
                       with_times_read})(random, a);
}

}  // namespace whilst::model
