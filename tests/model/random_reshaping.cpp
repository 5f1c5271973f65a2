#include <fmt/core.h>

#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

using test::Random;
using Typed = Stream<Values>;

constexpr const char* kProduce = "PRODUCE (k INT, s STRING, x DOUBLE, n INT)";

Clauses all_columns() { return {detail::Codec<Values>::schema()}; }

/// It shows any change in the rows, their sides or their order. Its `n` says how many results to
/// give.
Values digest(const Sides& sides) {
  Values result{.k = 0};
  std::int64_t hash = 0;
  for (const std::vector<Values>& side : sides) {
    for (const Values& row : side) {
      hash = (hash * 31 + row.n * 7 + row.k.value_or(-1) * 3 + 1000) % 1009;
      if (!result.s) result.s = row.s;
      if (row.x) result.x = row.x;
    }
    hash += 17;
  }
  return {hash % 5, result.s, result.x,
          std::array{1, 1, 0, 2}.at(static_cast<std::size_t>(hash / 5 % 4))};
}

Values mirrored_digest(const Sides& sides) { return digest({sides[1], sides[0]}); }

/// What the user code gives for each digest.
Events emitted(const Events& digests) {
  Events results;
  for (Event event : digests) {
    while (event.values.n-- > 0) results.push_back(event);
  }
  return results;
}

Values values_of(const RowView& row) {
  return {row.get<std::optional<std::int64_t>>("k"), row.get<std::optional<std::string>>("s"),
          row.get<std::optional<double>>("x"), row.get<std::int64_t>("n")};
}

void set_values(const Values& values, RowWriter& row) {
  row.set(0, values.k);
  row.set(1, values.s);
  row.set(2, values.x);
  row.set(3, values.n);
}

void emit_digest(std::span<const RowGroup> groups, RowEmitter& results) {
  Sides sides;
  for (const RowGroup group : groups)
    std::ranges::transform(group, std::back_inserter(sides.emplace_back()), values_of);
  for (Values values = digest(sides); values.n-- > 0; results.emit()) set_values(values, results);
}

constexpr std::array kModes = {"mode_full", "mode_left", "mode_right", "mode_inner"};

/// A key that is one column, and matches nothing where that is null.
struct PlainKey {
  std::string column;
  std::function<Row(const Symbols&)> traced;
  std::function<std::optional<Values>(const Values&)> of;

  Matches same() const {
    return [of = of](const Values& a, const Values& b) { return of(a) && of(a) == of(b); };
  }
};

PlainKey random_plain_key(Random& random) {
  return random.among<PlainKey>({
      {"k", [](const Symbols& l) { return keys(l.k); },
       [](const Values& l) { return l.k ? std::optional(Values{.k = l.k}) : std::nullopt; }},
      {"s", [](const Symbols& l) { return keys(l.s); },
       [](const Values& l) { return l.s ? std::optional(Values{.s = l.s}) : std::nullopt; }},
  });
}

RandomQuery paired(Random& random, const RandomQuery& a) {
  const PlainKey key = random_plain_key(random);
  const bool by_n = random.one_in(3);
  const auto build = [=](const Typed& in) {
    return in.pairs(
        key.traced, [](auto l, auto r) { return row<Values>(r.n, l.s, r.x, l.n); }, ordering(by_n));
  };
  const auto evaluate = [=](const Events& in) {
    return pairs(in, key.same(), by_n,
                 [](const Values& l, const Values& r) { return Values{r.n, l.s, r.x, l.n}; });
  };
  return then(
      a, {fmt::format(
              "SELECT right_n AS k, left_s AS s, right_x AS x, left_n AS n FROM pairs({}, {}{})",
              a.sql, key.column, by_n ? ", order_by => n" : ""),
          build,
          evaluate,
          true,
          {.edge_ids = true}});
}

/// A row has no elements, one or two, by its `n`.
RandomQuery exploded(Random& random, const RandomQuery& a) {
  const bool outer = random.one_in(2);
  const auto build = [=](const Typed& in) {
    const auto json = [](const Symbols& l) {
      return cast(call("CASE", {l.n.expr() == 0, "[]", l.n.expr() == 1, "[4]", l.n.expr() == 2,
                                "[2,null]"}),
                  Type::json);
    };
    const auto select = [](const Symbols& l, const Symbolic<Element>& e) {
      return row<Values>(e.item.cast<std::int64_t>(), e.name, l.x, l.n);
    };
    return outer ? in.outer_explode(json, select) : in.explode(json, select);
  };
  const auto evaluate = [=](const Events& in) {
    Events results;
    for (Event event : in) {
      const Values l = event.values;
      std::vector<Values> rows;
      if (outer) rows = {{{}, {}, l.x, l.n}};
      if (l.n == 1) rows = {{4, "0", l.x, l.n}};
      if (l.n == 2) rows = {{2, "0", l.x, l.n}, {{}, "1", l.x, l.n}};
      event.arrival.reset();
      for (const Values& values : rows) results.emplace_back(event).values = values;
    }
    return results;
  };
  return then(
      a,
      {fmt::format("SELECT item::INT AS k, name AS s, x, n FROM {} {} APPLY EXPLODE(CASE n WHEN 0 "
                   "THEN '[]' WHEN 1 THEN '[4]' WHEN 2 THEN '[2,null]' END::JSON) AS (name, item)",
                   a.sql, outer ? "OUTER" : "CROSS"),
       build, evaluate, false});
}

RandomQuery processed(const RandomQuery& a) {
  const auto build = [](const Typed& in) {
    return process(in, *user_code().find<Processor>("digest"), all_columns()).as<Values>();
  };
  const auto evaluate = [](const Events& in) {
    Events results = filter(project(in, [](const Values& l) { return digest({{l}}); }),
                            [](const Values& l) { return l.n > 0; });
    for (Event& event : results) event.arrival.reset();
    return results;
  };
  return then(a,
              {fmt::format("PROCESS {} {} USING digest", a.sql, kProduce), build, evaluate, false});
}

RandomQuery reduced(Random& random, const RandomQuery& a) {
  const RandomKey key = random_key(random);
  const RandomWindow window = random_window(random, false);
  const std::string groups = key.sql + (window.sql.empty() ? "" : ", ") + window.sql;
  const auto build = [=](const Typed& in) {
    return reduce({in, key.traced, ordering(window.by_n)}, window.window,
                  *user_code().find<Reducer>("digest"), all_columns())
        .as<Values>();
  };
  const auto evaluate = [=](const Events& in) {
    Events results;
    for (const auto& [unused, group] : by_key(in_order(in, window.by_n), key.of)) {
      results = union_all(results, window.of(group, [](const std::vector<Values>& rows) {
        return digest({rows});
      }));
    }
    return results;
  };
  // Its progress depends on the windows, whether or not they give rows.
  const RandomQuery windows = then(a, {fmt::format("REDUCE {} {} {} USING digest({})", a.sql,
                                                   groups.empty() ? "" : "ON" + groups.substr(1),
                                                   kProduce, window.by_n ? "order_by => n" : ""),
                                       build,
                                       evaluate,
                                       true,
                                       {.times = !window.sql.empty(), .edge_ids = true},
                                       window.progress});
  const RandomQuery rows =
      then(windows, {"SELECT * FROM " + windows.sql, std::identity(), emitted});
  return window.is_overall() ? with_own_spans(rows) : rows;
}

Events combined(CombinerMode mode, const PlainKey& key, std::vector<Events> sides, bool by_n) {
  for (Events& side : sides) side = in_order(side, by_n);
  if (mode == CombinerMode::full) return combine_full(sides, key.of, digest);
  if (mode == CombinerMode::left) return combine_by_row(sides[0], sides[1], key.same(), digest);
  if (mode == CombinerMode::right)
    return combine_by_row(sides[1], sides[0], key.same(), mirrored_digest);
  return inner_join(sides[0], sides[1], key.same(),
                    [](const Values& l, const Values& r) { return digest({{l}, {r}}); });
}

}  // namespace

const Extensions& user_code() {
  static const Extensions all = [] {
    Extensions code;
    code.add(Processor("digest", [](const RowView& row, RowWriter& result) {
      const Values values = digest({{values_of(row)}});
      set_values(values, result);
      return values.n > 0;
    }));
    code.add(Reducer("digest",
                     [](RowGroup rows, RowEmitter& results) { emit_digest({&rows, 1}, results); }));
    for (std::size_t mode = 0; mode < kModes.size(); ++mode)
      code.add(Combiner(kModes.at(mode), static_cast<CombinerMode>(mode), emit_digest));
    return code;
  }();
  return all;
}

RandomQuery random_reshaping(Random& random, const RandomQuery& a) {
  switch (random.below(6)) {
    case 0: return exploded(random, a);
    case 1: return processed(a);
    case 2:
    case 3: return paired(random, a);
    default: return reduced(random, a);
  }
}

RandomQuery random_combiner(Random& random, const RandomQuery& a, const RandomQuery& b) {
  const std::size_t choice = random.index(kModes.size());
  const Combiner& combiner = *user_code().find<Combiner>(kModes.at(choice));
  const PlainKey key = random_plain_key(random);
  const bool by_n = random.one_in(3);
  const bool has_third = combiner.mode == CombinerMode::full && random.one_in(3);
  const auto build = [=](const Typed& l, const Typed& r) {
    std::vector<Side> sides = {{l, key.traced, ordering(by_n)}, {r, key.traced, ordering(by_n)}};
    if (has_third) sides.push_back(sides[0]);
    return combine(sides, combiner, all_columns()).as<Values>();
  };
  const auto evaluate = [=](const Events& l, const Events& r) {
    return emitted(
        combined(combiner.mode, key, has_third ? std::vector{l, r, l} : std::vector{l, r}, by_n));
  };
  const std::string third =
      has_third ? fmt::format("WITH {0} t ON t.{1} = r.{1} AND", a.sql, key.column) : "ON";
  RandomQuery query = binary(
      a, b,
      fmt::format("COMBINE {0} l WITH {1} r {2} l.{3} = r.{3} {4} USING {5}({6})", a.sql, b.sql,
                  third, key.column, kProduce, combiner.name, by_n ? "order_by => n" : ""),
      build, evaluate);
  query.demands.edge_ids = true;
  return then(query, {"SELECT * FROM " + query.sql, std::identity(), std::identity()});
}

}  // namespace whilst::model
