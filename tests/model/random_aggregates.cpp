#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/model/random_query.hpp"

namespace whilst::model {

namespace {

using test::Random;
using Typed = Stream<Values>;
using Rows = std::vector<Values>;

/// The values of one column that are not null, in ascending order.
template <class T, class Field>
std::vector<T> column(const Rows& rows, Field Values::* field) {
  std::vector<T> values;
  for (const Values& row : rows) {
    if (const std::optional<T> value = row.*field) values.push_back(*value);
  }
  std::ranges::sort(values);
  return values;
}

template <class T>
std::optional<T> total(const std::vector<T>& values) {
  return values.empty() ? std::nullopt
                        : std::optional(std::accumulate(values.begin(), values.end(), T()));
}

template <class T>
std::optional<T> first(const std::vector<T>& values) {
  return values.empty() ? std::nullopt : std::optional(values.front());
}

template <class T>
std::optional<T> last(const std::vector<T>& values) {
  return values.empty() ? std::nullopt : std::optional(values.back());
}

/// Coarse enough that the order of a sum cannot show.
double coarse(double value) { return std::floor(value * 8 + 0.01); }
template <class T>
auto coarse(const Term<T>& value) {
  return call<std::optional<double>>("floor", value * 8 + 0.01);
}

Values sums(const Rows& rows) {
  return {last(column<std::int64_t>(rows, &Values::k)),
          first(column<std::string>(rows, &Values::s)), total(column<double>(rows, &Values::x)),
          std::ssize(rows)};
}

Values ranks(const Rows& rows) {
  const auto ns = column<std::int64_t>(rows, &Values::n);
  const auto ks = column<std::int64_t>(rows, &Values::k);
  Rows some = rows;
  std::erase_if(some, [](const Values& row) { return row.n <= 1; });
  const std::size_t below = (ns.size() - 1) / 4;
  const std::int64_t quarters = (std::ssize(ns) - 1) % 4;
  const std::int64_t step = quarters == 0 ? 0 : ns[below + 1] - ns[below];
  return {total(column<std::int64_t>(some, &Values::k)),
          ns.size() == 1 ? fmt::format("[{}]", ns[0])
                         : fmt::format("[{},{}]", ns.back(), ns[ns.size() - 2]),
          static_cast<double>(4 * ns[below] + quarters * step) / 4,
          std::ssize(std::set(ks.begin(), ks.end()))};
}

std::optional<double> deviation(const std::vector<double>& values) {
  if (values.size() < 2) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return coarse(std::sqrt(squares / (count - 1)));
}

Values spreads(const Rows& rows) {
  std::map<std::int64_t, Rows> by_n;
  std::map<double, Rows> by_x;
  for (const Values& row : rows) {
    if (row.k) by_n[row.n].push_back(row);
    if (row.s && row.x) by_x[*row.x].push_back(row);
  }
  const auto ns = column<std::int64_t>(rows, &Values::n);
  const double mean = static_cast<double>(total(ns).value_or(0)) / static_cast<double>(ns.size());
  return {
      by_n.empty() ? std::nullopt : first(column<std::int64_t>(by_n.rbegin()->second, &Values::k)),
      by_x.empty() ? std::nullopt : first(column<std::string>(by_x.begin()->second, &Values::s)),
      deviation(column<double>(rows, &Values::x)), static_cast<std::int64_t>(coarse(mean))};
}

Values choices(const Rows& rows) {
  const auto ks = column<std::int64_t>(rows, &Values::k);
  const auto commonest =
      std::ranges::max_element(ks, {}, [&](std::int64_t k) { return std::ranges::count(ks, k); });
  std::vector<std::pair<std::int64_t, std::string>> parts;
  std::int64_t bits = 0;
  for (const Values& row : rows) {
    if (row.s) parts.emplace_back(-row.n, *row.s);
    bits ^= row.n;
  }
  std::ranges::sort(parts);
  std::optional<std::string> joined;
  for (const auto& part : parts) joined = (joined ? *joined + "-" : "") + part.second;
  std::vector<double> xs = column<double>(rows, &Values::x);
  xs.erase(std::ranges::unique(xs).begin(), xs.end());
  return {ks.empty() ? std::nullopt : std::optional(*commonest), joined, total(xs), bits};
}

/// The items of a selection, said three ways.
struct Summary {
  std::string sql;
  std::function<Symbols(const Symbols&)> traced;
  Summarize of;
};

/// The one whose `n` has a value for no rows.
Summary plain_summary() {
  return {"max(k) AS k, min(s) AS s, sum(x) AS x, count(*) AS n",
          [](const Symbols& l) { return row<Values>(max(l.k), min(l.s), sum(l.x), count()); },
          sums};
}

Summary random_summary(Random& random) {
  return random.among<Summary>({
      plain_summary(),
      {"sum(k) FILTER (WHERE n > 1) AS k, top_k(n, 2)::STRING AS s, quantile(n, 0.25) AS x, "
       "count(DISTINCT k) AS n",
       [](const Symbols& l) {
         return row<Values>(whilst::filter(sum(l.k), l.n > 1), top_k(l.n, 2).cast<std::string>(),
                            quantile(l.n, 0.25), count_distinct(l.k));
       },
       ranks},
      {"arg_max(k, n) AS k, arg_min(s, x) AS s, floor(stddev(x) * 8 + 0.01) AS x, floor(avg(n) * 8 "
       "+ 0.01)::INT AS n",
       [](const Symbols& l) {
         return row<Values>(arg_max(l.k, l.n), arg_min(l.s, l.x), coarse(stddev(l.x)),
                            coarse(avg(l.n)).cast<std::int64_t>());
       },
       spreads},
      {"mode(k) AS k, string_agg(s, '-' ORDER BY n DESC, s) AS s, sum(DISTINCT x) AS x, "
       "bit_xor(n) AS n",
       [](const Symbols& l) {
         const Expr joined = aggregate_call("string_agg", {l.s.expr(), "-"});
         return row<Values>(decltype(l.k)(aggregate_call("mode", {l.k.expr()})),
                            decltype(l.s)(ordered(joined, {descending(l.n), ascending(l.s)})),
                            decltype(l.x)(distinct(sum(l.x).expr())),
                            decltype(l.n)(aggregate_call("bit_xor", {l.n.expr()})));
       },
       choices},
  });
}

RandomWindow hopping(std::string sql, Window window, Time size, Time step, Time offset) {
  return {std::move(sql),
          std::move(window),
          [=](const Events& in, const Summarize& summarize) {
            return hops(in, size, step, offset, summarize);
          },
          [=](Time cti, const Events& /*in*/, const Events& /*out*/) {
            return static_cast<Time>(
                std::clamp<Wide>(round_down(Wide{cti} - size, step, offset) + step, kAlways, cti));
          },
          false,
          std::array{size, step, offset}};
}

RandomWindow filled(RandomWindow window, Time length) {
  const auto [size, step, offset] = window.grid.value();
  window.sql.insert(window.sql.size() - 1,
                    fmt::format("{}fill => {}", size == 0 ? "" : ", ", length));
  window.window = window.window.fill(length);
  window.of = [=, of = window.of, size = size, step = step, offset = offset](
                  const Events& in, const Summarize& summarize) {
    const Events counted = size == 0 ? Events() : within_hops(in, size, step, offset);
    Events empty = size == 0 ? spans_after(in, length) : Events();
    for (const Event& event : counted) {
      for (const Event& each :
           empty_hops(counted, size, step, offset, event.start, Wide{event.start} + length)) {
        if (std::ranges::count(empty, each) == 0) empty.push_back(each);
      }
    }
    return union_all(of(in, summarize), empty);
  };
  return window;
}

/// An OVERALL() that may have to answer for no rows promises nothing until it has one.
Time held_until_first(Time cti, const Events& in, const Events& /*out*/) {
  const Time held = held_by(forever(in), cti);
  return held < cti ? held : kAlways;
}

RandomQuery aggregated(const RandomQuery& a, const RandomKey& key, const Summary& summary,
                       const RandomWindow& window, bool answers_for_none = false) {
  const std::string groups = key.sql + (window.sql.empty() ? "" : ", ") + window.sql;
  const auto build = [=](const Typed& in) {
    if (!window.sql.empty())
      return in.aggregate(window.window, key.traced, summary.traced, ordering(window.by_n));
    return key.sql.empty() ? in.select(summary.traced)
                           : in.aggregate(window.window, key.traced, summary.traced);
  };
  const auto evaluate = [=](const Events& in) {
    Events results = in.empty() && answers_for_none ? Events{{kAlways, kForever, {}}} : Events();
    for (const auto& [unused, group] : by_key(in, key.of))
      results = union_all(results, window.of(group, summary.of));
    return results;
  };
  return then(a, {fmt::format("SELECT {} FROM {} {}", summary.sql, a.sql,
                              groups.empty() ? "" : "GROUP BY" + groups.substr(1)),
                  build,
                  evaluate,
                  true,
                  {.times = !window.sql.empty() || key.sql.empty()},
                  window.progress});
}

template <class Test>
RandomWindow window_that(Random& random, Test test) {
  for (;;) {
    if (RandomWindow window = random_window(random, true); test(window)) return window;
  }
}

RandomKey key_that_is(Random& random, bool is_empty) {
  for (;;) {
    if (RandomKey key = random_key(random); key.sql.empty() == is_empty) return key;
  }
}

/// As other rows see them.
RandomQuery totals_as_table(Random& random, int depth) {
  RandomQuery totals =
      aggregated(random_query(random, depth), key_that_is(random, false), plain_summary(),
                 window_that(random, std::mem_fn(&RandomWindow::is_overall)));
  if (random.one_in(2)) totals = random_filter(random, totals);
  return then(totals, {.sql = "SELECT * FROM " + totals.sql,
                       .build = std::identity(),
                       .evaluate =
                           [](Events rows) {
                             for (Event& row : rows) row = {kAlways, kForever, row.values};
                             return rows;
                           },
                       .progress = [](Time /*cti*/, const Events& /*in*/,
                                      const Events& /*out*/) { return kAlways; }});
}

Events empty_groups(const Events& in, const Events& observed, const RandomWindow& window) {
  const auto [size, step, offset] = window.grid.value();
  if (observed.empty()) return {};
  if (size == 0) return parts_where(observed[0], in, [](std::size_t live) { return live == 0; });
  return empty_hops(within_hops(in, size, step, offset), size, step, offset,
                    Wide{observed[0].start} - 1, Wide{observed[0].end} - size + 1);
}

}  // namespace

RandomWindow random_window(Random& random, bool says_order) {
  const Time size = random.among({1, 4, 10});
  const Time step = random.among({1, 3, 7});
  const Time offset = random.among({0, 2, -13});
  const bool by_n = random.one_in(3);
  const bool forgets = offset == 2;
  return random.among<RandomWindow>({
      {"", snapshot(), snapshots, {}, false, std::array<Time, 3>{}},
      {"SNAPSHOT()", snapshot(), snapshots, {}, false, std::array<Time, 3>{}},
      hopping(fmt::format("TUMBLE({}, {})", size, offset), tumble(size, offset), size, size,
              offset),
      hopping(fmt::format("HOP({}, {}, {})", size, step, offset), hop(size, step, offset), size,
              step, offset),
      {fmt::format("SESSION({})", size), session(size),
       [=](const Events& in, const Summarize& summarize) { return sessions(in, size, summarize); },
       [](Time cti, const Events& /*in*/, const Events& out) { return held_by(out, cti); }},
      {fmt::format("LAST_N({}{}{})", step, forgets ? fmt::format(", within => {}", size) : "",
                   by_n && says_order ? ", order_by => n" : ""),
       forgets ? whilst::last_n(step, size) : whilst::last_n(step),
       [=](const Events& in, const Summarize& summarize) {
         return last_n(in, static_cast<std::size_t>(step), by_n, forgets ? size : kForever,
                       summarize);
       },
       {},
       by_n},
      {"OVERALL()", whilst::overall(), overall,
       [](Time cti, const Events& in, const Events& /*out*/) { return held_by(forever(in), cti); }},
  });
}

RandomQuery random_aggregate(Random& random, const RandomQuery& a, bool in_group) {
  const RandomKey key = random_key(random);
  RandomWindow window = random_window(random, true);
  if (window.grid && !window.sql.empty() && random.one_in(3))
    return aggregated(a, key, plain_summary(), filled(window, random.among({1, 5, 12})));
  if (!window.is_overall()) return aggregated(a, key, random_summary(random), window);
  if (in_group || !key.sql.empty())
    return with_own_spans(aggregated(a, key, random_summary(random), window));
  window.progress = held_until_first;
  return with_own_spans(aggregated(a, key, plain_summary(), window, true));
}

RandomQuery random_query_of_absence(Random& random, int depth) {
  RandomQuery a = random_query(random, depth);
  while (a.has_group_apply) a = random_query(random, depth);
  const RandomWindow window =
      window_that(random, [](const RandomWindow& each) { return each.grid.has_value(); });
  const RandomQuery all = aggregated(a, key_that_is(random, true), plain_summary(), window);
  const std::int64_t limit = random.among({1, 2, 4});
  RandomQuery query = all;
  query.sql.insert(query.sql.size() - 1, fmt::format(" HAVING count(*) < {}", limit));
  query.is_only_sql = true;
  query.evaluate = [=](const Bags& bags) {
    Events inputs;
    for (const Events& input : bags.inputs) inputs = union_all(inputs, input);
    const Outcome in = a.evaluate(bags);
    const Events few =
        filter(window.of(in.events, sums), [=](const Values& row) { return row.n < limit; });
    return Outcome{
        union_all(few, empty_groups(in.events, observed(inputs), window)), [=](const Ctis& ctis) {
          const Time cti = std::min(in.progress(ctis), observed_until(inputs, ctis));
          return window.progress && cti != kAlways && cti != kForever ? window.progress(cti, {}, {})
                                                                      : cti;
        }};
  };
  return query;
}

RandomQuery random_query_of_totals(Random& random, int depth) {
  const RandomQuery totals = totals_as_table(random, depth);
  switch (random.below(5)) {
    case 0:
      return aggregated(totals, key_that_is(random, true), plain_summary(),
                        {"", snapshot(), snapshots}, true);
    case 1:
      return then(totals, {"SELECT DISTINCT * FROM " + totals.sql, &Typed::distinct,
                           [](const Events& in) { return stitch(in, 1); }});
    case 2: return random_relational_join(random, random_query(random, depth), totals);
    default: return random_relational_join(random, totals, totals_as_table(random, depth));
  }
}

}  // namespace whilst::model
