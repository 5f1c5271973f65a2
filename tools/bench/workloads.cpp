#include "workloads.hpp"

#include <array>
#include <optional>
#include <whilst/macros.hpp>
#include <whilst/runtime.hpp>

#include "baselines.hpp"
#include "forms.hpp"

namespace whilst::bench {
namespace {

struct Joined {
  std::int64_t key;
  std::int64_t lv;
  std::optional<std::int64_t> rv;
};
WHILST_ROW(Joined, key, lv, rv);

struct Totals {
  std::int64_t key;
  std::int64_t n;
  std::int64_t s;
};
WHILST_ROW(Totals, key, n, s);

constexpr auto kKey = [](auto l) { return l.key; };
constexpr auto kTotals = [](auto l) { return row<Totals>(l.key, count(), sum(l.value)); };
constexpr auto kSameKey = [](auto l, auto r) { return l.key == r.key; };
constexpr auto kMatched = [](auto l, auto r) { return row<Joined>(l.key, l.value, r.value); };
constexpr auto kUnmatched = [](auto l) { return row<Joined>(l.key, l.value, null); };

Stream<> filter(const Stream<Item>& left, const Stream<Item>& /*right*/) {
  return left.where([](auto l) { return l.value < 100; })
      .select([](auto l) { return row<Item>(l.key, l.value * 2 + 1); })
      .as<Record>();
}

Stream<> inner(const Stream<Item>& left, const Stream<Item>& right) {
  return left.join(right, kSameKey, kMatched).as<Record>();
}

Stream<> anti(const Stream<Item>& left, const Stream<Item>& right) {
  return left.anti_join(right, kSameKey).as<Record>();
}

Stream<> outer(const Stream<Item>& left, const Stream<Item>& right) {
  return left_outer_join(left, right, kSameKey, kUnmatched, kMatched).as<Record>();
}

Stream<> clip(const Stream<Item>& left, const Stream<Item>& right) {
  return left.clip_join(right, kSameKey).as<Record>();
}

Stream<> until(const Stream<Item>& left, const Stream<Item>& right) {
  return left.until_join(right, kSameKey, [](auto l, auto /*r*/) { return l; }).as<Record>();
}

Stream<> latest(const Stream<Item>& left, const Stream<Item>& /*right*/) {
  return left.latest(kKey).as<Record>();
}

/// Three failures or more, and then a success.
Stream<> bursts(const Stream<Item>& left, const Stream<Item>& /*right*/) {
  using pattern::variable;
  const auto describe = [](auto item) {
    const Expr has_failed = (item.value < kFailing).expr();
    return pattern::Match{.partition_by = keys(item.key),
                          .pattern = variable("failed").repeat(3) + variable("success"),
                          .define = {{"failed", has_failed}, {"success", !has_failed}},
                          .within = kLongestBurst};
  };
  return left.match(describe, [](auto item) {
    return Row{{"key", pattern::own(item.key.expr())},
               {"failures", aggregate_call("count", {pattern::of("failed", Expr(true))})}};
  });
}

Stream<> chop(const Stream<Item>& left, const Stream<Item>& /*right*/) {
  return left.chop(kPiece).as<Record>();
}

Stream<> anti_if_unequal(const Stream<Item>& left, const Stream<Item>& right) {
  const auto differs = [](auto l, auto r) { return l.key == r.key && l.value != r.value; };
  return left.anti_join(right, differs).as<Record>();
}

Stream<> semi_if_greater(const Stream<Item>& left, const Stream<Item>& right) {
  const auto exceeds = [](auto l, auto r) { return l.key == r.key && l.value > r.value; };
  return left.semi_join(right, exceeds).as<Record>();
}

Stream<> band(const Stream<Item>& left, const Stream<Item>& right) {
  const auto is_near = [](auto l, auto r) {
    return l.value >= r.value - 1 && l.value <= r.value + 1;
  };
  return left.join(right, is_near, kMatched).as<Record>();
}

Stream<> tumbling(const Stream<Item>& left, const Stream<Item>& /*right*/) {
  return left.aggregate(tumble(kWindow), kKey, kTotals).as<Record>();
}

Stream<> snapshots(const Stream<Item>& left, const Stream<Item>& /*right*/) {
  return left.aggregate(snapshot(), kKey, kTotals).as<Record>();
}

Stream<> latest_totals(const Stream<Item>& left, const Stream<Item>& right) {
  return snapshots(left.latest(kKey), right);
}

Stream<> silence(const Stream<Item>& hosts, const Stream<Item>& beats) {
  return anti(hosts, beats.lasting(kTimeout));
}

Stream<> sliding_maximum(const Stream<Item>& left, const Stream<Item>& /*right*/) {
  return left.aggregate(snapshot(), kKey, [](auto l) { return row<Item>(l.key, max(l.value)); })
      .as<Record>();
}

struct Named {
  std::string key;
  std::int64_t value;
};
WHILST_ROW(Named, key, value);

struct JoinedByName {
  std::string key;
  std::int64_t lv;
  std::optional<std::int64_t> rv;
};
WHILST_ROW(JoinedByName, key, lv, rv);

Stream<> outer_by_name(Query& query, const InputOptions& options) {
  const auto left = query.input<Named>("l", options);
  return left_outer_join(
             left, query.input<Named>("r", options), kSameKey,
             [](auto l) { return row<JoinedByName>(l.key, l.value, null); },
             [](auto l, auto r) { return row<JoinedByName>(l.key, l.value, r.value); })
      .as<Record>();
}

struct Split {
  std::int64_t key;
  std::int64_t part;
  std::int64_t value;
};
WHILST_ROW(Split, key, part, value);

Stream<> outer_by_two_keys(Query& query, const InputOptions& options) {
  const auto left = query.input<Split>("l", options);
  const auto matches = [](auto l, auto r) {
    return l.key == r.key && l.part == r.part && l.value < r.value;
  };
  return left_outer_join(left, query.input<Split>("r", options), matches, kUnmatched, kMatched)
      .as<Record>();
}

template <auto weight>
void fold(const EventBatch& results, Tally& tally) {
  Tally sum = tally;
  for (std::size_t i = 0; i < results.size(); ++i) {
    sum.add(results.starts[i], results.ends[i], weight(results.columns.data(), i));
  }
  tally = sum;
}

std::int64_t filter_weight(const Column* columns, std::size_t i) {
  return columns[0].integer(i) + columns[1].integer(i);
}

std::int64_t totals_weight(const Column* columns, std::size_t i) {
  return group_weight(columns[0].integer(i), columns[1].integer(i), columns[2].integer(i));
}

std::int64_t anti_weight(const Column* columns, std::size_t i) {
  return unmatched_weight(columns[1].integer(i));
}

std::int64_t join_weight(const Column* columns, std::size_t i) {
  if (columns[2].is_null(i)) return anti_weight(columns, i);
  return matched_weight(columns[1].integer(i), columns[2].integer(i));
}

Stream<> both(const Stream<Item>& left, const Stream<Item>& right) {
  return left.union_all(right).as<Record>();
}

Tally both_baseline(const Events& left, const Events& right) {
  Tally tally;
  for (const Events* side : {&left, &right}) fold<filter_weight>(as_batch(*side), tally);
  return tally;
}

constexpr std::int64_t kRare = 10;

Stream<> sift(const Stream<Item>& left, const Stream<Item>& right) {
  return left.union_all(right).where([](auto item) { return item.value < kRare; }).as<Record>();
}

Tally sift_baseline(const Events& left, const Events& right) {
  Tally tally;
  for (const Events* side : {&left, &right}) {
    for (std::size_t i = 0; i < side->size(); ++i) {
      if (side->values[i] < kRare)
        tally.add(side->starts[i], side->ends[i], side->keys[i] + side->values[i]);
    }
  }
  return tally;
}

void feed(Runtime& runtime, const std::array<const EventBatch*, 2>& sides, std::size_t at_once) {
  std::array producers = {runtime.producer("l"), runtime.producer("r")};
  for (std::size_t first = 0; first < std::max(sides[0]->size(), sides[1]->size());
       first += at_once) {
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const EventBatch& events = *sides.at(side);
      if (first >= events.size()) continue;
      const std::size_t count = std::min(at_once, events.size() - first);
      producers.at(side).push(events.slice(first, count));
      if (first + count < events.size()) producers.at(side).cti(events.starts[first + count]);
    }
  }
  runtime.end_inputs();
}

constexpr Traffic kPlain{1000, 20'000, 0};

}  // namespace

std::span<const Workload> workloads() {
  constexpr Traffic kWide{500'000, 10'000'000, 0};
  constexpr Traffic kLate{1000, 20'000, 10'000};
  static const Source left = random_source("left", kPlain, 1);
  static const Source right = random_source("right", kPlain, 2);
  static const std::array all = {
      Workload{"filter", left, {}, filter, fold<filter_weight>, filter_baseline},
      Workload{"tumbling", left, {}, tumbling, fold<totals_weight>, tumbling_baseline},
      Workload{"snapshot", left, {}, snapshots, fold<totals_weight>, snapshot_baseline},
      Workload{"inner", left, right, inner, fold<join_weight>, inner_baseline},
      Workload{"anti", left, right, anti, fold<anti_weight>, anti_baseline},
      Workload{"outer", left, right, outer, fold<join_weight>, outer_baseline},
      Workload{"outer_wide", random_source("wide_left", kWide, 1),
               random_source("wide_right", kWide, 2), outer, fold<join_weight>, outer_baseline},
      Workload{"outer_late", random_source("late_left", kLate, 1),
               random_source("late_right", kLate, 2), outer, fold<join_weight>, outer_baseline},
      Workload{"silence", hosts_source(), beats_source(), silence, fold<anti_weight>,
               silence_baseline},
      Workload{"latest", left, {}, latest, fold<anti_weight>, latest_baseline},
      Workload{
          "latest_totals", left, {}, latest_totals, fold<totals_weight>, latest_totals_baseline},
      Workload{"pattern",
               random_source("logins", {10'000, 1, 0}, 4),
               {},
               bursts,
               fold<anti_weight>,
               pattern_baseline},
      Workload{"chop", left, {}, chop, fold<anti_weight>, chop_baseline},
      Workload{"clip", left, right, clip, fold<anti_weight>, clip_baseline},
      Workload{"until", left, right, until, fold<anti_weight>, until_baseline},
      Workload{"outer_text",
               left,
               right,
               nullptr,
               fold<join_weight>,
               outer_baseline,
               {with_text_keys, outer_by_name}},
      Workload{"outer_edges", left, right, outer, fold<join_weight>, outer_baseline, {as_edges}},
      Workload{"outer_two_keys",
               left,
               right,
               nullptr,
               fold<join_weight>,
               ordered_outer_baseline,
               {with_two_keys, outer_by_two_keys}},
      Workload{"outer_ctis",
               left,
               right,
               outer,
               fold<join_weight>,
               outer_baseline,
               {.events_per_cti = 100}},
  };
  return all;
}

std::span<const Workload> awkward_workloads() {
  using Row = std::array<std::int64_t, 4>;
  // Each gives the start, end, key and value of event `i` of `n`.
  const Source all_live =
      source_of([](std::int64_t i, std::int64_t n) { return Row{i, n + i, 0, i}; });
  const Source one_then_all_live = source_of([](std::int64_t i, std::int64_t n) {
    return i == 0 ? Row{n / 2, n, 0, 0} : Row{2 * n + i, 3 * n + i, 0, i};
  });
  const Source short_ones =
      source_of([](std::int64_t i, std::int64_t /*n*/) { return Row{i, i + 1, 0, i}; });
  const Source falling =
      source_of([](std::int64_t i, std::int64_t n) { return Row{i, i + n / 10 + 1, 0, n - i}; });
  const Source distinct =
      source_of([](std::int64_t i, std::int64_t /*n*/) { return Row{i, i + 1000, i, i}; });
  static const std::array all = {
      Workload{"hot_key", all_live, one_then_all_live, outer, fold<join_weight>, nullptr},
      Workload{"long_under_short", all_live, short_ones, anti, fold<anti_weight>, nullptr},
      Workload{"hot_key_unequal", all_live, short_ones, anti_if_unequal, fold<anti_weight>,
               nullptr},
      Workload{"hot_key_greater", all_live, all_live, semi_if_greater, fold<anti_weight>, nullptr},
      Workload{"band", all_live, all_live, band, fold<join_weight>, nullptr},
      Workload{"sliding_maximum", falling, {}, sliding_maximum, fold<anti_weight>, nullptr},
      Workload{"distinct_keys", distinct, distinct, outer, fold<join_weight>, nullptr},
  };
  return all;
}

const Workload& pass_through() {
  static const Workload workload{"pass-through",
                                 random_source("left", kPlain, 1),
                                 random_source("right", kPlain, 2),
                                 both,
                                 fold<filter_weight>,
                                 both_baseline};
  return workload;
}

const Workload& sifting() {
  static const Workload workload{"sifting", pass_through().left, pass_through().right,
                                 sift,      fold<filter_weight>, sift_baseline};
  return workload;
}

Query make_query(const Workload& workload, Subscriber subscriber) {
  const InputOptions options{.time = TimeKind::ticks, .delay = workload.left.delay};
  Query query;
  if (workload.form.build != nullptr) {
    query.output("result", workload.form.build(query, options));
  } else {
    const Stream<Item> left = query.input<Item>("l", options);
    query.output("result", workload.build(left, query.input<Item>("r", options)));
  }
  query.subscribe("result", std::move(subscriber));
  return query;
}

EventBatch as_batch(const Events& events) {
  return {.starts = events.starts,
          .ends = events.ends,
          .columns = {{Type::integer, events.keys}, {Type::integer, events.values}}};
}

Result run_engine(const Workload& workload, const EventBatch& left, const EventBatch& right,
                  const RuntimeOptions& options) {
  Tally tally;
  const auto fold_in = [&](const EventBatch& results) { workload.fold(results, tally); };
  Runtime runtime(make_query(workload, {fold_in}), options);
  feed(runtime, {&left, &right}, workload.form.events_per_cti.value_or(left.size() + right.size()));
  runtime.drain();
  return {tally, runtime.stats().peak_state_bytes};
}

}  // namespace whilst::bench
