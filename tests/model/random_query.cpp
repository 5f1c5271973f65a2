#include "tests/model/random_query.hpp"

#include <fmt/core.h>

namespace whilst::model {
namespace {

using test::Random;
using Symbols = Symbolic<Values>;
using Truth = Term<std::optional<bool>>;

/// A predicate over the rows `l` and `r`. One that is used as a filter reads only `l`.
struct Condition {
  std::string sql;
  std::function<Truth(const Symbols&, const Symbols&)> traced;
  Matches holds;
};

template <class T>
bool equal(const std::optional<T>& a, const std::optional<T>& b) {
  return a && b && *a == *b;
}

// Each row gives the same condition in SQL, for the builder, and for the model.
#define WHILST_CONDITION(sql, traced, holds)                                                \
  Condition {                                                                               \
    sql,                                                                                    \
        [](const Symbols& l [[maybe_unused]], const Symbols& r [[maybe_unused]]) -> Truth { \
          return traced;                                                                    \
        },                                                                                  \
        [](const Values& l [[maybe_unused]], const Values& r [[maybe_unused]]) -> bool {    \
          return holds;                                                                     \
        }                                                                                   \
  }

const std::vector<Condition>& filters() {
  static const std::vector all = {
      WHILST_CONDITION("l.n < 4", l.n < 4, l.n < 4),
      WHILST_CONDITION("l.k <> 1", l.k != 1, l.k && *l.k != 1),
      WHILST_CONDITION("l.s IS NULL OR l.x > 0", l.s.is_null() || l.x > 0, !l.s || l.x > 0.0),
      WHILST_CONDITION("l.k IS NULL", l.k.is_null(), !l.k),
      WHILST_CONDITION("NOT (l.k + l.n = 3)", !(l.k + l.n == 3), l.k && *l.k + l.n != 3),
  };
  return all;
}

const std::vector<Condition>& join_conditions() {
  static const std::vector all = {
      WHILST_CONDITION("l.k = r.k", l.k == r.k, equal(l.k, r.k)),
      WHILST_CONDITION("l.k = r.k", l.k == r.k, equal(l.k, r.k)),
      WHILST_CONDITION("r.s = l.s", r.s == l.s, equal(l.s, r.s)),
      WHILST_CONDITION("l.x = r.x", l.x == r.x, equal(l.x, r.x)),
      WHILST_CONDITION("l.k = r.x", l.k == r.x, l.k && r.x == static_cast<double>(*l.k)),
      WHILST_CONDITION("l.n + 1 = r.n * 2", l.n + 1 == r.n * 2, l.n + 1 == r.n * 2),
      WHILST_CONDITION("l.n < r.n", l.n < r.n, l.n < r.n),
      WHILST_CONDITION("(l.k = r.k OR l.n = r.n)", l.k == r.k || l.n == r.n,
                       equal(l.k, r.k) || l.n == r.n),
      WHILST_CONDITION("l.k IS NOT DISTINCT FROM r.k", !l.k.is_distinct_from(r.k), l.k == r.k),
      WHILST_CONDITION("l.n > 1", l.n > 1, l.n > 1),
      WHILST_CONDITION("r.n > 2", r.n > 2, r.n > 2),
      WHILST_CONDITION("true", true, true),
  };
  return all;
}

Condition random_join_condition(Random& random) {
  Condition a = join_conditions()[random.index(join_conditions().size())];
  if (random.one_in(2)) return a;
  const Condition b = random_join_condition(random);
  return {a.sql + " AND " + b.sql,
          [=](const Symbols& l, const Symbols& r) { return a.traced(l, r) && b.traced(l, r); },
          [=](const Values& l, const Values& r) { return a.holds(l, r) && b.holds(l, r); }};
}

constexpr const char* kPairSql = "r.k, l.s, r.x, l.n";
constexpr auto kPair = [](auto l, auto r) { return row<Values>(r.k, l.s, r.x, l.n); };
constexpr auto kAlone = [](auto l) { return row<Values>(null, l.s, null, l.n); };
Values pair(const Values& l, const Values& r) { return {r.k, l.s, r.x, l.n}; }
Values alone(const Values& l) { return {std::nullopt, l.s, std::nullopt, l.n}; }

RandomQuery input(std::size_t index) {
  return {fmt::format("i{}", index), [=](const Streams& in) { return in[index]; },
          [=](const Bags& in) { return in.at(index); }, 1U << index};
}

template <class Build, class Evaluate>
RandomQuery unary(const RandomQuery& a, const std::string& sql, Build build, Evaluate evaluate) {
  return {'(' + sql + ')', [=](const Streams& in) { return build(a.build(in)); },
          [=](const Bags& in) { return evaluate(a.evaluate(in)); }, a.inputs, a.has_join};
}

template <class Build, class Evaluate>
RandomQuery binary(const RandomQuery& a, const RandomQuery& b, const std::string& sql, Build build,
                   Evaluate evaluate) {
  return {'(' + sql + ')', [=](const Streams& in) { return build(a.build(in), b.build(in)); },
          [=](const Bags& in) { return evaluate(a.evaluate(in), b.evaluate(in)); },
          a.inputs | b.inputs, true};
}

RandomQuery filtered(Random& random, const RandomQuery& a) {
  const Condition c = filters()[random.index(filters().size())];
  return unary(
      a, fmt::format("SELECT * FROM {} l WHERE {}", a.sql, c.sql),
      [=](const auto& in) { return in.where([&](auto l) { return c.traced(l, l); }); },
      [=](const Events& in) { return filter(in, [&](const Values& l) { return c.holds(l, l); }); });
}

RandomQuery projected(const RandomQuery& a) {
  return unary(
      a,
      fmt::format("SELECT n % 3 AS k, coalesce(s, 'b') AS s, x, coalesce(k, 5) AS n FROM {}",
                  a.sql),
      [](const auto& in) {
        return in.select(
            [](auto l) { return row<Values>(l.n % 3, coalesce(l.s, "b"), l.x, coalesce(l.k, 5)); });
      },
      [](const Events& in) {
        return project(in, [](const Values& l) {
          return Values{l.n % 3, l.s.value_or("b"), l.x, l.k.value_or(5)};
        });
      });
}

RandomQuery united(const RandomQuery& a, const RandomQuery& b) {
  RandomQuery query = binary(
      a, b, fmt::format("SELECT * FROM {} UNION ALL SELECT * FROM {}", a.sql, b.sql),
      [](const auto& l, const auto& r) { return l.union_all(r); }, union_all);
  query.has_join = a.has_join || b.has_join;
  return query;
}

RandomQuery inner(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const Condition c = random_join_condition(random);
  const std::string sql = random.one_in(2)
                              ? fmt::format("{} l JOIN {} r ON {}", a.sql, b.sql, c.sql)
                              : fmt::format("{} l CROSS JOIN {} r WHERE {}", a.sql, b.sql, c.sql);
  return binary(
      a, b, fmt::format("SELECT {} FROM {}", kPairSql, sql),
      [=](const auto& l, const auto& r) { return l.join(r, c.traced, kPair); },
      [=](const Events& l, const Events& r) { return inner_join(l, r, c.holds, pair); });
}

RandomQuery anti(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const Condition c = random_join_condition(random);
  const bool as_subquery = random.one_in(2);
  const std::string sql =
      as_subquery ? fmt::format("WHERE NOT EXISTS (SELECT * FROM {} r WHERE {})", b.sql, c.sql)
                  : fmt::format("ANTI JOIN {} r ON {}", b.sql, c.sql);
  const auto build = [=](const Stream<Values>& left, const Stream<Values>& right) {
    if (!as_subquery) return left.anti_join(right, c.traced);
    return left.where(
        [&](auto l) { return right.where([&](auto r) { return c.traced(l, r); }).is_empty(); });
  };
  return binary(a, b, fmt::format("SELECT * FROM {} l {}", a.sql, sql), build,
                [=](const Events& l, const Events& r) { return anti_join(l, r, c.holds); });
}

RandomQuery outer(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const Condition c = random_join_condition(random);
  return binary(
      a, b, fmt::format("SELECT {} FROM {} l LEFT JOIN {} r ON {}", kPairSql, a.sql, b.sql, c.sql),
      [=](const auto& l, const auto& r) { return left_outer_join(l, r, c.traced, kAlone, kPair); },
      [=](const Events& l, const Events& r) {
        return union_all(project(anti_join(l, r, c.holds), alone), inner_join(l, r, c.holds, pair));
      });
}

}  // namespace

RandomQuery random_query(Random& random, int depth) {
  if (depth == 0) return input(random.index(kInputs));
  const RandomQuery a = random_query(random, depth - 1);
  const RandomQuery b = random_query(random, random.one_in(2) ? 0 : depth - 1);
  switch (random.below(7)) {
    case 0: return filtered(random, a);
    case 1: return projected(a);
    case 2: return united(a, b);
    case 3: return inner(random, a, b);
    case 4: return outer(random, a, b);
    default: return random.one_in(2) ? anti(random, a, b) : anti(random, b, a);
  }
}

}  // namespace whilst::model
