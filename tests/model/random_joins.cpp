#include <fmt/core.h>

#include "tests/model/random_query.hpp"

namespace whilst::model {

namespace {

using test::Random;
using Truth = Term<std::optional<bool>>;
using Typed = Stream<Values>;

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
      WHILST_CONDITION("r.s <> l.s", r.s != l.s, l.s && r.s && *l.s != *r.s),
      WHILST_CONDITION("r.k <= l.k", r.k <= l.k, l.k && r.k && *r.k <= *l.k),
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

// The right side alone. SQL's `l.n` would be null, which `n` cannot be.
constexpr const char* kEitherSql = "r.k, l.s, r.x, coalesce(l.n, -1) AS n";
constexpr auto kRightAlone = [](auto r) { return row<Values>(r.k, null, r.x, -1); };
Values right_alone(const Values& r) { return {r.k, std::nullopt, r.x, -1}; }

RandomQuery united(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const bool all = !random.one_in(3);
  RandomQuery query = binary(
      a, b,
      fmt::format("SELECT * FROM {} UNION {} SELECT * FROM {}", a.sql, all ? "ALL" : "", b.sql),
      [=](const Typed& l, const Typed& r) {
        return all ? l.union_all(r) : l.union_all(r).distinct();
      },
      [=](const Events& l, const Events& r) {
        return all ? union_all(l, r) : stitch(union_all(l, r), 1);
      });
  query.has_state = a.has_state || b.has_state || !all;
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

RandomQuery anti_or_semi(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const Condition c = random_join_condition(random);
  const bool anti = random.one_in(2);
  const bool as_subquery = random.one_in(2);
  const std::string sql =
      as_subquery ? fmt::format("WHERE {} EXISTS (SELECT * FROM {} r WHERE {})", anti ? "NOT" : "",
                                b.sql, c.sql)
                  : fmt::format("{} JOIN {} r ON {}", anti ? "ANTI" : "SEMI", b.sql, c.sql);
  const auto build = [=](const Typed& left, const Typed& right) {
    if (!as_subquery)
      return anti ? left.anti_join(right, c.traced) : left.semi_join(right, c.traced);
    return left.where([&](auto l) {
      const Term<bool> none = right.where([&](auto r) { return c.traced(l, r); }).is_empty();
      return anti ? none : !none;
    });
  };
  return binary(a, b, fmt::format("SELECT * FROM {} l {}", a.sql, sql), build,
                [=](const Events& l, const Events& r) {
                  return (anti ? anti_join : semi_join)(l, r, c.holds);
                });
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

RandomQuery right_or_full(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const Condition c = random_join_condition(random);
  const bool full = random.one_in(2);
  const auto build = [=](const Typed& l, const Typed& r) {
    return full ? full_outer_join(l, r, c.traced, kAlone, kRightAlone, kPair)
                : right_outer_join(l, r, c.traced, kRightAlone, kPair);
  };
  const auto evaluate = [=](const Events& l, const Events& r) {
    const Events rights =
        anti_join(r, l, [&](const Values& y, const Values& x) { return c.holds(x, y); });
    const Events both = union_all(project(rights, right_alone), inner_join(l, r, c.holds, pair));
    return full ? union_all(both, project(anti_join(l, r, c.holds), alone)) : both;
  };
  return binary(a, b,
                fmt::format("SELECT {} FROM {} l {} JOIN {} r ON {}", kEitherSql, a.sql,
                            full ? "FULL" : "RIGHT", b.sql, c.sql),
                build, evaluate);
}

RandomQuery clip(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const Condition c = random_join_condition(random);
  return binary(
      a, b, fmt::format("SELECT * FROM {} l CLIP JOIN {} r ON {}", a.sql, b.sql, c.sql),
      [=](const Typed& l, const Typed& r) { return l.clip_join(r, c.traced); },
      [=](const Events& l, const Events& r) { return clip_join(l, r, c.holds); });
}

RandomQuery until(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const Condition c = random_join_condition(random);
  const bool reads_right = random.one_in(2);
  Until options{random.among<std::optional<Time>>({std::nullopt, 1, 8}), random.one_in(3), pair,
                alone};
  if (!reads_right) {
    options.combine = [](const Values& l, const Values& /*r*/) { return l; };
    options.alone = std::identity();
  }
  const std::string sql = fmt::format(
      "SELECT {} FROM {} l UNTIL JOIN {} r ON {} {} {}", reads_right ? kPairSql : "*", a.sql, b.sql,
      c.sql, options.within ? fmt::format("WITHIN {}", *options.within) : "",
      options.by_n ? "order_by => r.n" : "");
  const auto build = [=](const Typed& left, const Typed& right) {
    const auto selector = [=](auto l, auto r) { return reads_right ? kPair(l, r) : l; };
    return left.until_join(right, c.traced, selector, options.within, ordering(options.by_n));
  };
  RandomQuery query = binary(a, b, sql, build, [=](const Events& l, const Events& r) {
    return until_join(l, r, c.holds, options);
  });
  query.demands.times = true;
  if (!reads_right) return query;
  return then(query, {.sql = "SELECT * FROM " + query.sql,
                      .build = std::identity(),
                      .evaluate = std::identity(),
                      .progress = [](Time cti, const Events& /*in*/, const Events& out) {
                        return held_by(out, cti);
                      }});
}

}  // namespace

RandomQuery random_filter(Random& random, const RandomQuery& a) {
  const Condition c = filters()[random.index(filters().size())];
  return then(a, {fmt::format("SELECT * FROM {} l WHERE {}", a.sql, c.sql),
                  [=](const Typed& in) { return in.where([&](auto l) { return c.traced(l, l); }); },
                  [=](const Events& in) {
                    return filter(in, [&](const Values& l) { return c.holds(l, l); });
                  },
                  false});
}

RandomQuery random_relational_join(Random& random, const RandomQuery& a, const RandomQuery& b) {
  return random.among({inner, outer, anti_or_semi, right_or_full})(random, a, b);
}

RandomQuery random_join(Random& random, const RandomQuery& a, const RandomQuery& b,
                        bool same_group) {
  // The last two give events of the right side, which must then have a group.
  constexpr std::array kJoins = {inner, outer, anti_or_semi,  anti_or_semi,
                                 clip,  until, right_or_full, united};
  return kJoins.at(random.index(kJoins.size() - (same_group ? 0 : 2)))(random, a, b);
}

}  // namespace whilst::model
