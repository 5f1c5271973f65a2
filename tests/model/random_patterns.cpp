#include <fmt/ranges.h>

#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

using pattern::RowPattern;
using test::Random;

/// A pattern, said three ways.
struct RandomPattern {
  std::string sql;
  RowPattern built;
  Regex regex;
};

RandomPattern variable_named(char name) {
  return {{name}, pattern::variable({name}), {Regex::Kind::take, name}};
}

RandomPattern combined(const char* form, const char* separator, RowPattern::Kind kind,
                       Regex::Kind meaning, const std::vector<RandomPattern>& parts) {
  RandomPattern all{"", {kind}, {meaning}};
  std::vector<std::string> texts;
  for (const RandomPattern& part : parts) {
    texts.push_back(part.sql);
    all.built.parts.push_back(part.built);
    all.regex.parts.push_back(part.regex);
  }
  all.sql = fmt::format(fmt::runtime(form), fmt::join(texts, separator));
  return all;
}

RandomPattern in_turn(const std::vector<RandomPattern>& parts) {
  return combined("({})", " ", RowPattern::Kind::sequence, Regex::Kind::sequence, parts);
}

RandomPattern repeated(const RandomPattern& body, std::size_t least, std::size_t most,
                       bool is_reluctant) {
  return {
      fmt::format("({}){{{},{}}}{}", body.sql, least, most == SIZE_MAX ? "" : std::to_string(most),
                  is_reluctant ? "?" : ""),
      is_reluctant ? body.built.repeat_reluctantly(least, most) : body.built.repeat(least, most),
      {Regex::Kind::repeat, 0, {body.regex}, least, most, is_reluctant}};
}

RandomPattern any_variable(Random& random) { return variable_named(random.among({'a', 'b', 'c'})); }

RandomPattern random_part(Random& random, int depth, bool may_exclude) {
  const std::int64_t choice = depth == 0 ? 0 : random.below(20);
  if (choice < 4) return any_variable(random);
  if (choice == 4) {
    return random.among<RandomPattern>({{"^", {RowPattern::Kind::beginning}, {Regex::Kind::begin}},
                                        {"$", {RowPattern::Kind::end}, {Regex::Kind::end}},
                                        in_turn({})});
  }
  const RandomPattern first = random_part(random, depth - 1, may_exclude);
  if (choice < 12) {
    const auto least = random.among<std::size_t>({0, 0, 1, 1, 2});
    return repeated(first, least, random.one_in(3) ? least + random.index(3) : SIZE_MAX,
                    random.one_in(3));
  }
  if (choice == 12 && may_exclude)
    return combined("{{- {} -}}", "", RowPattern::Kind::exclusion, Regex::Kind::exclude, {first});
  const std::vector parts = {first, random_part(random, depth - 1, may_exclude)};
  if (choice == 13)
    return combined("PERMUTE({})", ", ", RowPattern::Kind::permutation, Regex::Kind::permute,
                    parts);
  return choice < 17 ? combined("({})", " | ", RowPattern::Kind::choice, Regex::Kind::choice, parts)
                     : in_turn(parts);
}

RandomPattern random_pattern(Random& random, const PatternQuery& query) {
  const bool may_exclude = query.rows != PatternQuery::Rows::all_and_unmatched;
  // So that every variable is known.
  std::vector parts = {
      repeated(in_turn({variable_named('a'), variable_named('b'), variable_named('c')}), 0, 0,
               false),
      random_part(random, 3, may_exclude)};
  if (random.one_in(2)) parts.push_back(random_part(random, 1, may_exclude));
  if (random.one_in(4)) {
    const char name = random.among({'a', 'b', 'c'});
    parts.push_back(any_variable(random));
    parts.push_back(
        {fmt::format("NOT {}", name), pattern::absence({name}), {Regex::Kind::absent, name}});
    if (query.within == kForever || random.one_in(3)) parts.push_back(any_variable(random));
  }
  return in_turn(parts);
}

struct RandomCondition {
  std::string sql;
  std::function<Expr(const Symbols&)> traced;
  std::function<bool(const Taken&)> holds;
  bool waits = false;
};

std::int64_t own_n(const Taken& taken) { return taken.last().values.n; }

std::vector<RandomCondition> conditions_on_events() {
  return {
      {"true", [](const Symbols& /*l*/) { return Expr(true); },
       [](const Taken& /*so_far*/) { return true; }},
      {"n > 1", [](const Symbols& l) { return (l.n > 1).expr(); },
       [](const Taken& so_far) { return own_n(so_far) > 1; }},
      {"k >= 0 AND n % 2 = 0", [](const Symbols& l) { return (l.k >= 0 && l.n % 2 == 0).expr(); },
       [](const Taken& so_far) { return so_far.last().values.k >= 0 && own_n(so_far) % 2 == 0; }},
      {"n >= prev(n)", [](const Symbols& l) { return (l.n >= pattern::prev(l.n)).expr(); },
       [](const Taken& so_far) {
         return so_far.neighbour(-1) != nullptr && own_n(so_far) >= so_far.neighbour(-1)->values.n;
       }},
  };
}

std::vector<RandomCondition> conditions_on_more() {
  using pattern::of;
  return {
      {"n <> a.n", [](const Symbols& l) { return (l.n != of("a", l.n)).expr(); },
       [](const Taken& so_far) {
         return !so_far.of("a").empty() && own_n(so_far) != so_far.of("a").back().n;
       }},
      {"sum(n) < 6 AND count(b.*) < 3",
       [](const Symbols& l) { return (sum(l.n) < 6 && count(of("b", l.n)) < 3).expr(); },
       [](const Taken& so_far) {
         std::int64_t total = 0;
         for (const Values& row : so_far.of("abc")) total += row.n;
         return total < 6 && so_far.of("b").size() < 3;
       }},
      {"n >= first(n) AND coalesce(last(u.n, 1), -1) <> n",
       [](const Symbols& l) {
         return (l.n >= pattern::first(l.n)).expr() &&
                call("coalesce", {pattern::last(of("u", l.n.expr()), 1), -1}) != l.n.expr();
       },
       [](const Taken& so_far) {
         const std::vector<Values> rows = so_far.of("ac");
         return own_n(so_far) >= so_far.of("abc")[0].n &&
                (rows.size() < 2 ? -1 : rows[rows.size() - 2].n) != own_n(so_far);
       }},
      {"max(u.n) >= n", [](const Symbols& l) { return (max(of("u", l.n)) >= l.n).expr(); },
       [](const Taken& so_far) {
         return std::ranges::any_of(so_far.of("ac"),
                                    [&](const Values& row) { return row.n >= own_n(so_far); });
       }},
      {"n <= next(n)", [](const Symbols& l) { return (l.n <= pattern::prev(l.n, -1)).expr(); },
       [](const Taken& so_far) {
         return so_far.neighbour(1) != nullptr && own_n(so_far) <= so_far.neighbour(1)->values.n;
       },
       true},
  };
}

Values measures_of(const Taken& taken, std::size_t seen, std::int64_t number) {
  const std::vector<Values> bs = taken.of("b", seen);
  Values result{.k = bs.empty() ? std::nullopt : bs[0].k, .n = number};
  std::string variables = taken.variables.substr(0, seen);
  std::erase(variables, '-');
  if (!variables.empty()) result.s = variables;
  for (const Values& row : taken.of("ac")) {
    if (row.x) result.x = result.x.value_or(0) + *row.x;
  }
  return result;
}

Symbols traced_measures(const Symbols& l, bool is_numbered) {
  const Expr variables = aggregate_call("string_agg", {pattern::classifier().expr(), ""});
  const Expr number = is_numbered ? call("coalesce", {pattern::match_number().expr(), 0}) : Expr(0);
  return row<Values>(pattern::first(pattern::of("b", l.k)), decltype(l.s)(variables),
                     pattern::final(sum(pattern::of("u", l.x))), decltype(l.n)(number));
}

std::string options_sql(const PatternQuery& query) {
  constexpr std::array kRows = {"ONE ROW PER MATCH", "ALL ROWS PER MATCH",
                                "ALL ROWS PER MATCH OMIT EMPTY MATCHES",
                                "ALL ROWS PER MATCH WITH UNMATCHED ROWS"};
  constexpr std::array kSkips = {"PAST LAST ROW", "TO NEXT ROW", "TO FIRST b", "TO b"};
  return fmt::format("{} {} AFTER MATCH SKIP {}", kRows.at(static_cast<std::size_t>(query.rows)),
                     query.shows_timeouts ? "WITH TIMEOUT ROWS" : "",
                     kSkips.at(static_cast<std::size_t>(query.skip)));
}

PatternQuery random_options(Random& random, const RandomKey& key, bool is_numbered) {
  PatternQuery query{key.of, random.one_in(3)};
  query.within = random.among<Time>({kForever, 3, 8, 20});
  query.skip = static_cast<PatternQuery::Skip>(random.among({0, 0, 0, 1, 1, 2, 3}));
  query.rows = static_cast<PatternQuery::Rows>(random.among({0, 0, 0, 1, 2, 3}));
  query.shows_timeouts = query.within != kForever &&
                         query.rows != PatternQuery::Rows::all_and_unmatched && random.one_in(3);
  query.measures = [=](const Taken& taken, std::size_t seen, std::int64_t number) {
    return measures_of(taken, seen, is_numbered ? number : 0);
  };
  return query;
}

}  // namespace

RandomQuery random_match(Random& random, const RandomQuery& a) {
  const RandomKey key = random_key(random);
  const bool is_numbered = random.one_in(2);
  PatternQuery query = random_options(random, key, is_numbered);
  const RandomPattern shape = random_pattern(random, query);
  query.pattern = shape.regex;
  std::vector<RandomCondition> conditions;
  for (const char name : {'a', 'b', 'c'}) {
    const std::vector<RandomCondition> some =
        random.one_in(4) ? conditions_on_more() : conditions_on_events();
    query.conditions[name] = conditions.emplace_back(some[random.index(some.size())]).holds;
  }
  const std::string sql = fmt::format(
      "SELECT mk AS k, ms AS s, mx AS x, mn AS n FROM {} MATCH_RECOGNIZE ({} ORDER BY time{} "
      "MEASURES first(b.k) AS mk, string_agg(classifier(), '') AS ms, FINAL sum(u.x) AS mx, {} AS "
      "mn {} "
      "PATTERN {} {} SUBSET u = (a, c) DEFINE a AS {}, b AS {}, c AS {})",
      a.sql, key.sql.empty() ? "" : "PARTITION BY" + key.sql.substr(1), query.by_n ? ", n" : "",
      is_numbered ? "coalesce(match_number(), 0)" : "0", options_sql(query), shape.sql,
      query.within == kForever ? "" : fmt::format("WITHIN {}", query.within), conditions[0].sql,
      conditions[1].sql, conditions[2].sql);
  const auto describe = [=](const Symbols& l) {
    return pattern::Match{
        .partition_by = key.traced(l),
        .order_by = query.by_n ? std::vector{ascending(l.n)} : std::vector<SortKey>(),
        .pattern = shape.built,
        .define = {{"a", conditions[0].traced(l)},
                   {"b", conditions[1].traced(l)},
                   {"c", conditions[2].traced(l)}},
        .within = query.within == kForever ? std::nullopt : std::optional<Length>(query.within),
        .subsets = {{"u", {"a", "c"}}},
        .skip = static_cast<pattern::Skip>(query.skip),
        .skip_to = "b",
        .rows = static_cast<pattern::RowsPerMatch>(query.rows),
        .shows_timeouts = query.shows_timeouts};
  };
  const bool waits =
      query.within == kForever || std::ranges::any_of(conditions, &RandomCondition::waits);
  return then(a, {.sql = sql,
                  .build =
                      [=](const Stream<Values>& in) {
                        return in.match(describe, [=](const Symbols& l) {
                          return traced_measures(l, is_numbered);
                        });
                      },
                  .evaluate = [=](const Events& in) { return matches(in, query); },
                  .demands = {true, true},
                  .progress =
                      [=](Time cti, const Events& /*in*/, const Events& /*out*/) {
                        return waits ? kAlways
                                     : static_cast<Time>(
                                           std::max<Wide>(Wide{cti} - query.within + 1, kAlways));
                      }});
}

}  // namespace whilst::model
