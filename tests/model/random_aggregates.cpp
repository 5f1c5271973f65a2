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

/// The items of a selection, said three ways.
struct Summary {
  std::string sql;
  std::function<Symbols(const Symbols&)> traced;
  Summarize of;
};

Summary random_summary(Random& random) {
  return random.among<Summary>({
      {"max(k) AS k, min(s) AS s, sum(x) AS x, count(*) AS n",
       [](const Symbols& l) { return row<Values>(max(l.k), min(l.s), sum(l.x), count()); }, sums},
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
  });
}

RandomWindow hopping(std::string sql, Window window, Time size, Time step, Time offset) {
  return {std::move(sql), std::move(window),
          [=](const Events& in, const Summarize& summarize) {
            return hops(in, size, step, offset, summarize);
          },
          [=](Time cti, const Events& /*in*/, const Events& /*out*/) {
            return static_cast<Time>(
                std::clamp<Wide>(round_down(Wide{cti} - size, step, offset) + step, kAlways, cti));
          }};
}

}  // namespace

RandomWindow random_window(Random& random, bool says_order) {
  const Time size = random.among({1, 4, 10});
  const Time step = random.among({1, 3, 7});
  const Time offset = random.among({0, 2, -13});
  const bool by_n = random.one_in(3);
  return random.among<RandomWindow>({
      {"", snapshot(), snapshots},
      {"SNAPSHOT()", snapshot(), snapshots},
      hopping(fmt::format("TUMBLE({}, {})", size, offset), tumble(size, offset), size, size,
              offset),
      hopping(fmt::format("HOP({}, {}, {})", size, step, offset), hop(size, step, offset), size,
              step, offset),
      {fmt::format("SESSION({})", size), session(size),
       [=](const Events& in, const Summarize& summarize) { return sessions(in, size, summarize); },
       [](Time cti, const Events& /*in*/, const Events& out) { return held_by(out, cti); }},
      {fmt::format("LAST_N({}{})", step, by_n && says_order ? ", order_by => n" : ""),
       whilst::last_n(step),
       [=](const Events& in, const Summarize& summarize) {
         return last_n(in, static_cast<std::size_t>(step), by_n, summarize);
       },
       {},
       by_n},
      {"OVERALL()", whilst::overall(), overall,
       [](Time cti, const Events& in, const Events& /*out*/) { return held_by(forever(in), cti); }},
  });
}

RandomQuery random_aggregate(Random& random, const RandomQuery& a) {
  const RandomKey key = random_key(random);
  const Summary summary = random_summary(random);
  const RandomWindow window = random_window(random, true);
  const std::string groups = key.sql + (window.sql.empty() ? "" : ", ") + window.sql;
  const auto build = [=](const Typed& in) {
    return in.aggregate(window.window, key.traced, summary.traced, ordering(window.by_n));
  };
  const auto evaluate = [=](const Events& in) {
    Events results;
    for (const auto& [unused, group] : by_key(in, key.of))
      results = union_all(results, window.of(group, summary.of));
    return results;
  };
  return then(a, {fmt::format("SELECT {} FROM {} {}", summary.sql, a.sql,
                              groups.empty() ? "" : "GROUP BY" + groups.substr(1)),
                  build,
                  evaluate,
                  true,
                  {.times = !window.sql.empty()},
                  window.progress});
}

}  // namespace whilst::model
