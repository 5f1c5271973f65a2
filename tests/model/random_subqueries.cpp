// Subqueries and set operations. Where they cut events is not fixed, so their results are stitched.

#include <fmt/core.h>

#include <algorithm>

#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

using test::Random;
using Table = std::vector<Values>;
using Built = Stream<Values>;
using Whole = std::optional<std::int64_t>;

/// In its SQL, `{0}` and `{1}` are the two streams. It may have no form in C++.
struct TableStep {
  std::string sql;
  TableQuery of;
  std::function<Built(const Built&, const Built&)> build{};
};

template <class Test>
Table rows_passing(Table rows, Test test) {
  std::erase_if(rows, std::not_fn(test));
  return rows;
}

Table with_same_k(const Table& rows, const Values& l) {
  return rows_passing(rows, [&](const Values& r) { return l.k && r.k == l.k; });
}

/// Each left row, with what `value` gives as its `k`.
TableQuery with_k(const std::function<Whole(const Values&, const Table&)>& value) {
  return [=](Table left, const Table& right) {
    for (Values& l : left) l.k = value(l, right);
    return left;
  };
}

TableQuery where(const std::function<bool(const Values&, const Table&)>& test) {
  return [=](const Table& left, const Table& right) {
    return rows_passing(left, [&](const Values& l) { return test(l, right); });
  };
}

/// `l.k IN` the rows' `k`, as 1, 0 or null.
Whole is_in(const Values& l, const Table& rows) {
  if (!with_same_k(rows, l).empty()) return 1;
  return std::ranges::any_of(rows, [&](const Values& r) { return !r.k || !l.k; }) ? Whole() : 0;
}

bool is_above_mean(const Values& l, const Table& rows) {
  std::int64_t total = 0;
  for (const Values& r : rows) total += r.n;
  return l.n * std::ssize(rows) > total;
}

Table set_operation(Table a, Table b, bool intersects, bool all) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  if (!all) a.erase(std::ranges::unique(a).begin(), a.end());
  Table result;
  if (intersects) std::ranges::set_intersection(a, b, std::back_inserter(result));
  if (!intersects) std::ranges::set_difference(a, b, std::back_inserter(result));
  return result;
}

Built narrowed(const Built& in) {
  return in.select([](auto l) { return row<Values>(l.k, "a", 0.5, l.n % 2); });
}

TableStep set_step(const char* words, Built (Built::*build)(const Built&) const) {
  const std::string_view name = words;
  const auto narrow = [](Table rows) {
    for (Values& l : rows) l = {l.k, "a", 0.5, l.n % 2};
    return rows;
  };
  return {fmt::format("SELECT k, 'a' AS s, 0.5 AS x, n % 2 AS n FROM {{0}} {} SELECT k, 'a', 0.5, "
                      "n % 2 FROM {{1}}",
                      words),
          [=](const Table& a, const Table& b) {
            return set_operation(narrow(a), narrow(b), name.starts_with("INTER"),
                                 name.ends_with("ALL"));
          },
          [=](const Built& a, const Built& b) { return (narrowed(a).*build)(narrowed(b)); }};
}

Built same_k(const Built& right, const Symbols& l) {
  return right.where([&](auto r) { return r.k == l.k; });
}

std::vector<TableStep> built_steps() {
  return {
      {"SELECT (SELECT count(*) FROM {1} r WHERE r.k = l.k) AS k, s, x, n FROM {0} l",
       with_k(
           [](const Values& l, const Table& right) { return std::ssize(with_same_k(right, l)); }),
       [](const Built& left, const Built& right) {
         return left.select([&](const Symbols& l) {
           const auto counts = same_k(right, l).select([](auto /*r*/) { return count(); });
           return row<Values>(counts.only_value<std::int64_t>(), l.s, l.x, l.n);
         });
       }},
      {"SELECT * FROM {0} l WHERE n > (SELECT avg(n) FROM {1} r WHERE r.k = l.k)",
       where([](const Values& l, const Table& right) {
         return is_above_mean(l, with_same_k(right, l));
       }),
       [](const Built& left, const Built& right) {
         return left.where([&](const Symbols& l) {
           const auto means = same_k(right, l).select([](auto r) { return avg(r.n); });
           return l.n > means.only_value<double>();
         });
       }},
      {"SELECT * FROM {0} l WHERE n = 1 OR NOT EXISTS (SELECT * FROM {1} r WHERE r.n > l.n)",
       where([](const Values& l, const Table& right) {
         return l.n == 1 || std::ranges::none_of(right, [&](const Values& r) { return r.n > l.n; });
       }),
       [](const Built& left, const Built& right) {
         return left.where([&](const Symbols& l) {
           return l.n == 1 || right.where([&](auto r) { return r.n > l.n; }).is_empty();
         });
       }},
      set_step("EXCEPT", &Built::except),
      set_step("EXCEPT ALL", &Built::except_all),
      set_step("INTERSECT", &Built::intersect),
      set_step("INTERSECT ALL", &Built::intersect_all),
  };
}

Whole next_greater_n(const Values& l, const Table& right) {
  Whole least;
  for (const Values& r : right) {
    if (r.n > l.n) least = std::min(r.n, least.value_or(r.n));
  }
  return least;
}

Table rolled_up(const Table& rows, const Table& /*unused*/) {
  std::map<Values, std::int64_t> counts;
  for (const Values& l : rows) {
    for (const Values& key : {Values{l.k, l.s, 0}, Values{l.k, {}, 1}, Values{{}, {}, 3}})
      ++counts[key];
  }
  Table results;
  for (const auto& [key, count] : counts) results.push_back({key.k, key.s, key.x, count});
  return results;
}

/// A row with two partners is a bad record, which is skipped.
Table with_only_partner(const Table& left, const Table& right) {
  Table results;
  for (const Values& l : left) {
    const Table partners = with_same_k(right, l);
    if (partners.size() < 2)
      results.push_back({partners.empty() ? Whole() : partners[0].n, l.s, l.x, l.n});
  }
  return results;
}

std::vector<TableStep> written_steps() {
  const auto of_smaller_n = [](const Values& l, const Table& right) {
    return rows_passing(right, [&](const Values& r) { return r.n < l.n; });
  };
  return {
      {"SELECT (k IN (SELECT k FROM {1}))::INT AS k, s, x, n FROM {0}", with_k(is_in)},
      {"SELECT * FROM {0} l WHERE k NOT IN (SELECT k FROM {1} r WHERE r.n < l.n)",
       where([=](const Values& l, const Table& right) {
         return is_in(l, of_smaller_n(l, right)) == 0;
       })},
      {"SELECT * FROM {0} WHERE n >= ALL (SELECT n FROM {1})",
       where([](const Values& l, const Table& right) { return !next_greater_n(l, right); })},
      {"SELECT (SELECT count(*) FROM {1} r WHERE r.n < l.n) AS k, s, x, n FROM {0} l",
       with_k([=](const Values& l, const Table& right) {
         return std::ssize(of_smaller_n(l, right));
       })},
      {"SELECT (SELECT n FROM {1} r WHERE r.n > l.n ORDER BY n LIMIT 1) AS k, s, x, n FROM {0} l",
       with_k(next_greater_n)},
      {"SELECT (SELECT n FROM {1} r WHERE r.k = l.k) AS k, s, x, n FROM {0} l", with_only_partner},
      {"SELECT * FROM {0} l WHERE EXISTS (SELECT 1 FROM {1} r WHERE r.k = l.k HAVING count(*) < "
       "l.n)",
       where([](const Values& l, const Table& right) {
         return std::ssize(with_same_k(right, l)) < l.n;
       })},
      {"SELECT * FROM {0} l WHERE EXISTS (SELECT 1 FROM {1} r WHERE r.k = l.k AND r.n IN (SELECT "
       "l.n UNION SELECT 2))",
       where([](const Values& l, const Table& right) {
         return std::ranges::any_of(with_same_k(right, l),
                                    [&](const Values& r) { return r.n == l.n || r.n == 2; });
       })},
      {"SELECT k, s, grouping(k, s)::DOUBLE AS x, count(*) AS n FROM {0} GROUP BY ROLLUP (k, s)",
       rolled_up},
  };
}

RandomQuery stitched_step(const TableStep& step, const RandomQuery& a, const RandomQuery& b) {
  RandomQuery query = binary(
      a, b, "SELECT * FROM stitch((" + fmt::format(fmt::runtime(step.sql), a.sql, b.sql) + "))",
      [=](const Built& l, const Built& r) { return step.build(l, r).stitch(); },
      [=](const Events& l, const Events& r) { return at_each_instant(l, r, step.of); });
  query.demands = {true, true};
  return query;
}

}  // namespace

RandomQuery random_subquery(Random& random, const RandomQuery& a, const RandomQuery& b) {
  static const std::vector<TableStep> steps = built_steps();
  return stitched_step(steps[random.index(steps.size())], a, b);
}

RandomQuery random_written_subquery(Random& random, int depth) {
  const auto written = [&] {
    RandomQuery query = random_query(random, depth);
    while (query.has_group_apply) query = random_query(random, depth);
    return query;
  };
  static const std::vector<TableStep> steps = written_steps();
  const RandomQuery a = written();
  const RandomQuery b = written();
  RandomQuery query = stitched_step(steps[random.index(steps.size())], a, b);
  query.is_only_sql = true;
  return query;
}

}  // namespace whilst::model
