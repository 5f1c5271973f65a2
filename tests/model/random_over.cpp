#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

using test::Random;
using Place = WindowFunction::Place;
using Number = std::optional<double>;

/// A call, said three ways. In its SQL, `{}` stands where a last argument can go.
struct RandomCall {
  std::string sql;
  std::function<Expr(const Symbols&, Over)> traced;
  WindowFunction::Result result;
  /// Whether it may read later rows, whatever its frame.
  bool looks_ahead = false;
};

double rows_before_peers(const Place& at) {
  return static_cast<double>(std::ranges::find(at.peer_groups, at.peer_groups[at.row]) -
                             at.peer_groups.begin());
}

auto by_name(const char* name, const std::vector<Expr>& args = {}) {
  return [=](const Symbols& /*l*/, const Over& window) { return window_call(name, args, window); };
}

auto of_x(const char* name, std::optional<std::int64_t> number, bool ignores_nulls = false) {
  return [=](const Symbols& l, Over window) {
    window.ignores_nulls = ignores_nulls;
    return window_call(
        name, number ? std::vector<Expr>{l.x.expr(), *number} : std::vector{l.x.expr()}, window);
  };
}

std::vector<RandomCall> rank_calls() {
  return {
      {"row_number({})", by_name("row_number"),
       [](const Place& at) { return static_cast<double>(at.row + 1); }},
      {"rank({})", by_name("rank"), [](const Place& at) { return rows_before_peers(at) + 1; }},
      {"dense_rank({})", by_name("dense_rank"),
       [](const Place& at) { return static_cast<double>(at.peer_groups[at.row] + 1); }},
  };
}

Number third_of(const Place& at) {
  std::vector<std::size_t> buckets;
  for (std::size_t i = 0; i < at.partition.size(); ++i) buckets.push_back(i % 3 + 1);
  std::ranges::sort(buckets);
  return static_cast<double>(buckets[at.row]);
}

Number earlier_known(const Place& at) {
  for (std::size_t i = at.row; i-- > 0;) {
    if (at.partition[i].values.x) return at.partition[i].values.x;
  }
  return std::nullopt;
}

std::vector<RandomCall> placed_calls() {
  return {
      {"ntile(3, {})", by_name("ntile", {3}), third_of, true},
      {"percent_rank({})", by_name("percent_rank"),
       [](const Place& at) {
         return rows_before_peers(at) / std::max(static_cast<double>(at.partition.size()) - 1, 1.0);
       },
       true},
      {"lead(x, 2, {})", of_x("lead", 2),
       [](const Place& at) {
         return at.row + 2 < at.partition.size() ? at.partition[at.row + 2].values.x : Number();
       },
       true},
      {"lag(x, {}) IGNORE NULLS", of_x("lag", 1, true), earlier_known},
  };
}

std::vector<double> known_in(const Place& at) {
  std::vector<double> values;
  for (const Values& row : at.frame) {
    if (row.x) values.push_back(*row.x);
  }
  return values;
}

Number sum_of_n(const Place& at, bool is_distinct) {
  std::multiset<std::int64_t> values;
  for (const Values& row : at.frame) {
    if (!is_distinct || !values.contains(row.n)) values.insert(row.n);
  }
  return values.empty() ? Number() : std::accumulate(values.begin(), values.end(), 0.0);
}

std::vector<RandomCall> framed_calls() {
  return {
      {"first_value(x, {})", of_x("first_value", {}),
       [](const Place& at) { return at.frame.empty() ? Number() : at.frame[0].x; }},
      {"last_value(x, {}) IGNORE NULLS", of_x("last_value", {}, true),
       [](const Place& at) { return known_in(at).empty() ? Number() : known_in(at).back(); }},
      {"nth_value(x, 2, {}) IGNORE NULLS", of_x("nth_value", 2, true),
       [](const Place& at) { return known_in(at).size() < 2 ? Number() : known_in(at)[1]; }},
      {"sum(n, {})",
       [](const Symbols& l, const Over& window) { return over(sum(l.n).expr(), window); },
       [](const Place& at) { return sum_of_n(at, false); }},
      {"sum(DISTINCT n, {})",
       [](const Symbols& l, const Over& window) { return over(distinct(sum(l.n).expr()), window); },
       [](const Place& at) { return sum_of_n(at, true); }},
      {"min(x, {})",
       [](const Symbols& l, const Over& window) { return over(min(l.x).expr(), window); },
       [](const Place& at) {
         return known_in(at).empty() ? Number() : std::ranges::min(known_in(at));
       }},
      {"count(x, {})",
       [](const Symbols& l, const Over& window) { return over(count(l.x).expr(), window); },
       [](const Place& at) { return static_cast<double>(known_in(at).size()); }},
  };
}

std::string bound_sql(std::optional<std::int64_t> distance, std::string_view if_unbounded) {
  if (!distance) return fmt::format("UNBOUNDED {}", if_unbounded);
  return *distance == 0
             ? "CURRENT ROW"
             : fmt::format("{} {}", std::abs(*distance), *distance < 0 ? "PRECEDING" : "FOLLOWING");
}

std::string window_sql(const RandomKey& key, const WindowFunction& function) {
  constexpr std::array kOrders = {"time", "start_time(), n DESC", "start_time() DESC", "n",
                                  "k DESC"};
  constexpr std::array kUnits = {"ROWS", "RANGE", "GROUPS"};
  constexpr std::array kLeft = {"NO OTHERS", "CURRENT ROW", "GROUP", "TIES"};
  return fmt::format("OVER ({} ORDER BY {} {} BETWEEN {} AND {} EXCLUDE {})",
                     key.sql.empty() ? "" : "PARTITION BY" + key.sql.substr(1),
                     kOrders.at(static_cast<std::size_t>(function.order)),
                     kUnits.at(static_cast<std::size_t>(function.unit)),
                     bound_sql(function.from, "PRECEDING"), bound_sql(function.to, "FOLLOWING"),
                     kLeft.at(static_cast<std::size_t>(function.leaves)));
}

Over traced_window(const Symbols& l, const RandomKey& key, const WindowFunction& function) {
  const SortKey start = ascending(start_time<Time>());
  const std::vector<std::vector<SortKey>> orders = {{start},
                                                    {start, descending(l.n)},
                                                    {descending(start_time<Time>())},
                                                    {ascending(l.n)},
                                                    {descending(l.k)}};
  return {key.traced(l),
          orders.at(static_cast<std::size_t>(function.order)),
          {static_cast<WindowFrame::Unit>(function.unit), function.from, function.to,
           static_cast<WindowFrame::Exclusion>(function.leaves)},
          function.within == kForever ? std::nullopt : std::optional<Length>(function.within)};
}

void draw_frame(Random& random, WindowFunction& function) {
  using Bound = std::optional<std::int64_t>;
  function.unit = static_cast<WindowFunction::Unit>(random.below(3));
  function.from = random.among<Bound>({std::nullopt, -5, -2, -1, 0, 1});
  function.to = random.among<Bound>({std::nullopt, -1, 0, 0, 0, 2});
  if (random.one_in(4)) function.leaves = static_cast<WindowFunction::Leaves>(random.below(4));
}

/// How far the results may be behind the CTI.
std::optional<Time> longest_wait(const WindowFunction& function, const RandomCall& call) {
  if (function.order >= WindowFunction::Order::n) return 0;
  if (function.order == WindowFunction::Order::start_backwards || call.looks_ahead || !function.to)
    return std::nullopt;
  if (*function.to <= 0) return 0;
  return function.unit == WindowFunction::Unit::range ? function.to : std::nullopt;
}

}  // namespace

RandomQuery random_over(Random& random, const RandomQuery& a) {
  const RandomKey key = random_key(random);
  WindowFunction function{key.of,
                          static_cast<WindowFunction::Order>(random.among({0, 0, 1, 2, 3, 3, 4}))};
  const std::int64_t sort = random.below(7);
  const std::vector<RandomCall> calls =
      sort < 3 ? framed_calls() : (sort < 6 ? rank_calls : placed_calls)();
  const RandomCall& call = calls[random.index(calls.size())];
  function.result = call.result;
  if (sort < 3) draw_frame(random, function);
  if (function.order <= WindowFunction::Order::start_and_n && random.one_in(3)) function.within = 4;
  const std::int64_t most = random.among({1, 2, 4});
  if (sort == 4) function.most = most;

  std::string sql =
      fmt::format(fmt::runtime(call.sql), function.within == kForever ? "" : "within => 4");
  if (const std::size_t comma = sql.find(", )"); comma != std::string::npos) sql.erase(comma, 2);
  sql += ' ' + window_sql(key, function);
  const auto value = [=](const Symbols& l) {
    return call.traced(l, traced_window(l, key, function));
  };
  const auto progress = [wait = longest_wait(function, call)](Time cti, const Events& /*in*/,
                                                              const Events& /*out*/) {
    return wait ? static_cast<Time>(std::max<Wide>(Wide{cti} - *wait, kAlways)) : kAlways;
  };
  Unary step{.sql = fmt::format("SELECT k, s, CAST({} AS DOUBLE) AS x, n FROM {}", sql, a.sql),
             .build =
                 [=](const Stream<Values>& in) {
                   return in.select([&](const Symbols& l) {
                     return row<Values>(l.k, l.s, Term<Number>(value(l)), l.n);
                   });
                 },
             .evaluate = [=](const Events& in) { return over(in, function); },
             .demands = {true, true},
             .progress = progress};
  if (function.most) {
    step.sql = fmt::format("SELECT * FROM {} QUALIFY {} <= {}", a.sql, sql, most);
    step.build = [=](const Stream<Values>& in) {
      return in.qualify([&](const Symbols& l) { return value(l) <= most; });
    };
  } else if (sort == 5) {
    // A filter on the rank, which the optimizer makes a top.
    step.sql = fmt::format("SELECT * FROM (SELECT k, s, 0.5 AS x, {} AS n FROM {}) WHERE n <= {}",
                           sql, a.sql, most);
    step.build = [=](const Stream<Values>& in) {
      return in
          .select([&](const Symbols& l) {
            return row<Values>(l.k, l.s, 0.5, Term<std::int64_t>(value(l)));
          })
          .where([=](auto l) { return l.n <= most; });
    };
    step.evaluate = [=](const Events& in) {
      const Events low = filter(over(in, function), [=](const Values& l) { return l.x <= most; });
      return project(low, [](const Values& l) {
        return Values{l.k, l.s, 0.5, static_cast<std::int64_t>(l.x.value())};
      });
    };
  }
  return then(a, step);
}

}  // namespace whilst::model
