#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/model/random_input.hpp"

namespace whilst::model {

inline constexpr std::size_t kInputs = 3;
using Ctis = std::array<Time, kInputs>;
using Symbols = Symbolic<Values>;

struct Streams {
  Query* query;
  std::vector<Stream<Values>> inputs{};
  /// Inside a group_apply.
  std::optional<Stream<Values>> group{};
};

/// What a stream holds in the end, and when.
struct Outcome {
  Events events;
  /// The least that its CTI may be, given the inputs'. Every start and end before that is due.
  std::function<Time(const Ctis&)> progress;
};

struct Bags {
  std::array<Events, kInputs> inputs;
  Outcome group{};
  /// What has gone into and come out of each operator. The groups of a group_apply share its CTI.
  using Traffic = std::map<const void*, std::pair<Events, Events>>;
  std::shared_ptr<Traffic> traffic = std::make_shared<Traffic>();
};

/// One query, said three ways. Its inputs are i0, i1 and i2.
struct RandomQuery {
  /// Something that can stand in FROM.
  std::string sql;
  std::function<Stream<Values>(const Streams&)> build;
  std::function<Outcome(const Bags&)> evaluate;
  bool has_state = false;
  /// SQL has no group_apply.
  bool has_group_apply = false;
  Demands demands{};
  /// The builder has no HAVING, nor every form of subquery.
  bool is_only_sql = false;
};

RandomQuery random_query(test::Random& random, int depth, bool in_group = false);
/// One whose last step has a HAVING with no key, or puts totals together with other rows.
RandomQuery random_query_of_absence(test::Random& random, int depth);
RandomQuery random_query_of_totals(test::Random& random, int depth);
/// One whose last step has a subquery that only SQL can say.
RandomQuery random_written_subquery(test::Random& random, int depth);

// The rest is for the files that make the steps of a query.

/// One operator over one stream.
struct Unary {
  std::string sql;
  std::function<Stream<Values>(const Stream<Values>&)> build;
  std::function<Events(const Events&)> evaluate;
  bool has_state = true;
  Demands demands{};
  /// Its CTI, given its input's, and all the events that go in and come out. By default the same.
  std::function<Time(Time cti, const Events& in, const Events& out)> progress{};
};

RandomQuery then(const RandomQuery& a, const Unary& step);
RandomQuery binary(
    const RandomQuery& a, const RandomQuery& b, const std::string& sql,
    const std::function<Stream<Values>(const Stream<Values>&, const Stream<Values>&)>& build,
    const std::function<Events(const Events&, const Events&)>& evaluate);

/// The least of `cti` and the starts of the events that it has not seen the end of.
Time held_by(const Events& events, Time cti);

/// A key, said three ways.
struct RandomKey {
  /// Each part after a comma.
  std::string sql;
  std::function<Row(const Symbols&)> traced;
  Key of;
};
RandomKey random_key(test::Random& random);

/// For `order_by`, which is `n` or nothing.
inline auto ordering(bool by_n) {
  return [=](const Symbols& l) { return by_n ? keys(l.n) : Row(); };
}

/// A window, said three ways.
struct RandomWindow {
  std::string sql;
  Window window;
  std::function<Events(const Events&, const Summarize&)> of;
  std::function<Time(Time cti, const Events& in, const Events& out)> progress{};
  bool by_n = false;
  /// For those that take `fill`: the size, the hop and the offset, or no size for snapshots.
  std::optional<std::array<Time, 3>> grid{};

  bool is_overall() const { return sql == "OVERALL()"; }
};

/// The least CTI of `observed()`.
Time observed_until(const Events& all, const Ctis& ctis);
/// Makes totals events with their spans, as any function of lifetimes does.
RandomQuery with_own_spans(const RandomQuery& totals);

/// `says_order` is whether its SQL has the `order_by`.
RandomWindow random_window(test::Random& random, bool says_order);

RandomQuery random_filter(test::Random& random, const RandomQuery& a);
/// `b` may come from outside the group of `a` unless `same_group`.
RandomQuery random_join(test::Random& random, const RandomQuery& a, const RandomQuery& b,
                        bool same_group);
RandomQuery random_lifetimes(test::Random& random, const RandomQuery& a);
/// A join that is plain SQL at each instant.
RandomQuery random_relational_join(test::Random& random, const RandomQuery& a,
                                   const RandomQuery& b);
RandomQuery random_aggregate(test::Random& random, const RandomQuery& a, bool in_group);
RandomQuery random_over(test::Random& random, const RandomQuery& a);
RandomQuery random_match(test::Random& random, const RandomQuery& a);
/// These two take streams of one group.
RandomQuery random_subquery(test::Random& random, const RandomQuery& a, const RandomQuery& b);
RandomQuery random_time_join(test::Random& random, const RandomQuery& a, const RandomQuery& b);
/// Pairs, explode, a processor or a reducer.
RandomQuery random_reshaping(test::Random& random, const RandomQuery& a);
RandomQuery random_combiner(test::Random& random, const RandomQuery& a, const RandomQuery& b);
/// What those name.
const Extensions& user_code();

}  // namespace whilst::model
