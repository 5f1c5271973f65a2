#include "tests/model/random_query.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace whilst::model {

namespace {

using test::Random;
using Typed = Stream<Values>;

RandomQuery input(std::size_t index) {
  return {fmt::format("i{}", index), [=](const Streams& in) { return in.inputs[index]; },
          [=](const Bags& in) {
            return Outcome{in.inputs.at(index), [=](const Ctis& ctis) { return ctis.at(index); }};
          }};
}

RandomQuery group() {
  return {"group", [](const Streams& in) { return in.group.value(); },
          [](const Bags& in) { return in.group; }};
}

RandomQuery projected(const RandomQuery& a) {
  const auto build = [](const Typed& in) {
    return in.select(
        [](auto l) { return row<Values>(l.n % 3, coalesce(l.s, "b"), l.x, coalesce(l.k, 5)); });
  };
  const auto evaluate = [](const Events& in) {
    return project(in, [](const Values& l) {
      return Values{l.n % 3, l.s.value_or("b"), l.x, l.k.value_or(5)};
    });
  };
  return then(a, {"SELECT n % 3 AS k, coalesce(s, 'b') AS s, x, coalesce(k, 5) AS n FROM " + a.sql,
                  build, evaluate, false});
}

void append(Events& all, const Events& more) { all.insert(all.end(), more.begin(), more.end()); }

Outcome evaluate_groups(const Outcome& whole, const RandomKey& key, const RandomQuery& body,
                        Bags bags) {
  bags.group = {{}, whole.progress};
  Outcome all = body.evaluate(bags);
  for (const auto& [unused, members] : by_key(whole.events, key.of)) {
    bags.group.events = members;
    append(all.events, body.evaluate(bags).events);
  }
  return all;
}

RandomQuery grouped(Random& random, const RandomQuery& a, const RandomQuery& body) {
  const RandomKey key = random_key(random);
  const auto build = [=](const Streams& in) {
    return a.build(in).group_apply(key.traced, [&](const Typed& members) {
      return body.build({in.query, in.inputs, members});
    });
  };
  return {fmt::format("group_apply({}{}, group -> {})", a.sql, key.sql, body.sql),
          build,
          [=](const Bags& in) { return evaluate_groups(a.evaluate(in), key, body, in); },
          a.has_state || body.has_state,
          true,
          {a.demands.times || body.demands.times, a.demands.edge_ids || body.demands.edge_ids}};
}

}  // namespace

RandomQuery then(const RandomQuery& a, const Unary& step) {
  constexpr std::size_t kMostResults = 1500;
  const auto identity = std::make_shared<char>();
  const auto evaluate = [=](const Bags& bags) {
    const Outcome in = a.evaluate(bags);
    const Events out = step.evaluate(in.events);
    if (out.size() > kMostResults) throw TooManyResults();
    if (!step.progress) return Outcome{out, in.progress};
    append((*bags.traffic)[identity.get()].first, in.events);
    append((*bags.traffic)[identity.get()].second, out);
    return Outcome{out, [=, before = in.progress, traffic = bags.traffic](const Ctis& ctis) {
                     const Time cti = before(ctis);
                     const auto& [all_in, all_out] = traffic->at(identity.get());
                     return cti == kAlways || cti == kForever ? cti
                                                              : step.progress(cti, all_in, all_out);
                   }};
  };
  return {'(' + step.sql + ')',
          [=](const Streams& in) { return step.build(a.build(in)); },
          evaluate,
          a.has_state || step.has_state,
          a.has_group_apply,
          {a.demands.times || step.demands.times, a.demands.edge_ids || step.demands.edge_ids}};
}

RandomQuery binary(const RandomQuery& a, const RandomQuery& b, const std::string& sql,
                   const std::function<Typed(const Typed&, const Typed&)>& build,
                   const std::function<Events(const Events&, const Events&)>& evaluate) {
  const auto outcome = [=](const Bags& in) {
    const Outcome left = a.evaluate(in);
    const Outcome right = b.evaluate(in);
    return Outcome{evaluate(left.events, right.events),
                   [l = left.progress, r = right.progress](const Ctis& ctis) {
                     return std::min(l(ctis), r(ctis));
                   }};
  };
  return {'(' + sql + ')',
          [=](const Streams& in) { return build(a.build(in), b.build(in)); },
          outcome,
          true,
          a.has_group_apply || b.has_group_apply,
          {a.demands.times || b.demands.times, a.demands.edge_ids || b.demands.edge_ids}};
}

Time held_by(const Events& events, Time cti) {
  Time held = cti;
  for (const Event& event : events) {
    if (event.end >= cti) held = std::min(held, event.start);
  }
  return held;
}

RandomKey random_key(Random& random) {
  return random.among<RandomKey>({
      {"", [](const Symbols& /*l*/) { return Row(); },
       [](const Values& /*l*/) { return Values(); }},
      {", k", [](const Symbols& l) { return keys(l.k); },
       [](const Values& l) { return Values{.k = l.k}; }},
      {", s", [](const Symbols& l) { return keys(l.s); },
       [](const Values& l) { return Values{.s = l.s}; }},
      {", x, n % 2", [](const Symbols& l) { return keys(l.x, l.n % 2); },
       [](const Values& l) { return Values{.x = l.x, .n = l.n % 2}; }},
  });
}

RandomQuery random_query(Random& random, int depth, bool in_group) {
  if (depth == 0) return in_group ? group() : input(random.index(kInputs));
  const RandomQuery a = random_query(random, depth - 1, in_group);
  const std::int64_t choice = random.below(28);
  if (choice < 2) return random_filter(random, a);
  if (choice < 3) return projected(a);
  if (choice < 7) return random_lifetimes(random, a);
  if (choice < 9) return random_aggregate(random, a, in_group);
  if (choice < 10) return grouped(random, a, random_query(random, std::min(depth, 2), true));
  if (choice < 12) return random_reshaping(random, a);
  if (choice >= 26) return random_match(random, a);
  if (choice >= 23) return random_over(random, a);
  if (choice >= 20) {
    const RandomQuery b = random_query(random, random.one_in(2) ? 0 : depth - 1, in_group);
    return (choice == 20 ? random_subquery : random_time_join)(random, a, b);
  }
  if (choice < 14)
    return random_combiner(random, a,
                           random_query(random, random.one_in(2) ? 0 : depth - 1, in_group));
  const bool b_in_group = in_group && !random.one_in(3);
  const RandomQuery b = random_query(random, random.one_in(2) ? 0 : depth - 1, b_in_group);
  if (b_in_group != in_group) return random_join(random, a, b, false);
  return random.one_in(3) ? random_join(random, b, a, true) : random_join(random, a, b, true);
}

}  // namespace whilst::model
