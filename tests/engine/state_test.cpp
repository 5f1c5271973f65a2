// The containers that operators keep their state in, each against a plain one.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/state/due_times.hpp"
#include "engine/state/id_source.hpp"
#include "engine/state/key_table.hpp"
#include "engine/state/row_log.hpp"
#include "engine/state/spilling_sort.hpp"
#include "tests/support/random.hpp"

namespace whilst {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::UnorderedElementsAre;

template <class Range>
auto to_vector(const Range& range) {
  return std::vector(range.begin(), range.end());
}

std::vector<RowIndex> take_before(std::vector<Time>& timers, Time limit) {
  std::vector<RowIndex> due;
  for (RowIndex row = 0; row < timers.size(); ++row) {
    if (timers[row] >= limit) continue;
    due.push_back(row);
    timers[row] = kForever;
  }
  return due;
}

TEST(DueTimes, AgreesWithAVectorAsTimersAreSetPutOffAndTaken) {
  test::Random random(1);
  DueTimes timers;
  std::vector<Time> plain;
  for (Time now = 0; now < 600; ++now) {
    plain.resize(plain.size() + 1 + random.index(16), kForever);
    timers.grow(plain.size());
    for (int i = 0; i < 20; ++i) {
      const auto row = static_cast<RowIndex>(random.index(plain.size()));
      plain[row] = random.one_in(10) ? kForever : now + random.below(50);
      timers.set(row, plain[row]);
    }
    ASSERT_EQ(timers.earliest(), std::ranges::min(plain));
    ASSERT_EQ(to_vector(timers.take_before(now)), take_before(plain, now));
  }
}

TEST(DueTimes, RenumbersWhatItRetains) {
  DueTimes timers;
  timers.grow(40);
  timers.set(3, 1);
  timers.set(20, 7);
  timers.set(39, 5);
  timers.retain(std::vector<RowIndex>{20, 21, 39});
  EXPECT_THAT(to_vector(timers.take_before(6)), ElementsAre(2));
  EXPECT_EQ(timers.earliest(), 7);
}

TEST(SortBuffer, GivesRowsByStartAndThenByArrival) {
  test::Random random(2);
  SortBuffer buffer;
  std::multimap<Time, Time> plain;
  Time arrival = 0;
  for (Time now = 0; now < 2000; now += random.below(20)) {
    std::vector<Time> starts(random.index(30));
    std::vector<Time> arrivals;
    for (Time& start : starts) {
      start = now + random.below(random.among<std::int64_t>({3, 500}));
      plain.emplace(start, arrivals.emplace_back(++arrival));
    }
    buffer.add({starts, arrivals});

    std::vector<Time> expected;
    for (; !plain.empty() && plain.begin()->first < now; plain.erase(plain.begin())) {
      expected.push_back(plain.begin()->second);
    }
    ASSERT_EQ(to_vector(buffer.take_before(now).ends), expected);
    ASSERT_EQ(buffer.size(), plain.size());
  }
}

TEST(SortBuffer, LimitsAStepButNeverSplitsEqualStarts) {
  SortBuffer buffer;
  const std::vector<Time> starts = {9, 5, 5, 5, 7, 8};
  buffer.add({starts, starts});
  EXPECT_EQ(buffer.limit_for(1, 100), 6);
  EXPECT_EQ(buffer.limit_for(4, 100), 8);
  EXPECT_EQ(buffer.limit_for(6, 100), 100);
}

Column column_of(Type type, const std::vector<Value>& values) {
  ColumnBuilder builder(type);
  for (const Value& value : values) builder.add(value);
  return builder.share();
}

std::vector<Group> groups_of(KeyTable& table, const std::vector<Column>& key) {
  Buffer<Group> groups;
  table.assign(key, key[0].size(), groups);
  return to_vector(groups);
}

TEST(IdSource, StaysApartFromOtherPartitionsWhenItAloneIsRestored) {
  IdSource first({0, 2});
  IdSource second({1, 2});
  std::set<EventId> ids = {first.next(), second.next()};
  SavedState state;
  second.save("last", state);
  second.restore("last", state);
  for (int i = 0; i < 10; ++i) ids.insert({first.next(), second.next()});
  EXPECT_EQ(ids.size(), 22);
}

TEST(KeyTable, ComparesDoublesAsSqlDoes) {
  KeyTable table;
  const double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT(groups_of(table, {column_of(Type::real, {0.0, -0.0, nan, -nan, null, 1.0})}),
              ElementsAre(0, 0, 1, 1, 2, 3));
}

TEST(KeyTable, TellsApartKeysWhosePartsRunTogether) {
  KeyTable table;
  EXPECT_THAT(groups_of(table, {column_of(Type::string, {"ab", "a", "ab", ""}),
                                column_of(Type::string, {"c", "bc", "c", "abc"})}),
              ElementsAre(0, 1, 0, 2));
}

TEST(KeyTable, NumbersIntegersThatAreCloseTogetherAsItDoesAny) {
  test::Random random(5);
  for (const std::int64_t least : {INT64_MIN, std::int64_t{-40}, INT64_MAX - 400}) {
    KeyTable table;
    std::vector<Value> known;
    for (std::int64_t round = 0; round < 300; ++round) {
      std::vector<Value> keys;
      std::vector<Group> expected;
      while (keys.size() < 40) {
        const Value stray = round % 2 == 0 ? Value(random.below(5) << 40) : Value();
        keys.push_back(round > 200 && random.one_in(100) ? stray
                                                         : least + round + random.below(50));
        if (std::ranges::count(known, keys.back()) == 0) known.push_back(keys.back());
        expected.push_back(
            static_cast<Group>(std::ranges::find(known, keys.back()) - known.begin()));
      }
      ASSERT_EQ(groups_of(table, {column_of(Type::integer, keys)}), expected);
      if (round % 70 != 69) continue;
      const Buffer<RowIndex> kept =
          rows_where(known.size(), [](Group group) { return group % 3 > 0; });
      table.retain(kept);
      retain(known, kept);
    }
  }
}

TEST(KeyTable, KeepsItsNumbersAsItGrowsAndRenumbersWhatItRetains) {
  std::vector<Value> names;
  std::vector<Group> counting;
  for (Group i = 0; i < 10'000; ++i) names.emplace_back(std::to_string(counting.emplace_back(i)));
  KeyTable table;
  EXPECT_THAT(groups_of(table, {column_of(Type::string, names)}), ElementsAreArray(counting));
  EXPECT_THAT(groups_of(table, {column_of(Type::string, names)}), ElementsAreArray(counting));
  table.retain(std::vector<Group>{7, 9000});
  EXPECT_THAT(groups_of(table, {column_of(Type::string, {"9000", "8", "7"})}),
              ElementsAre(1, 2, 0));
}

TEST(RowLog, ACloseEndsEveryRowWithItsIdAndAnUnknownIdIsIgnored) {
  RowLog log;
  log.append({std::vector<Time>{1, 2, 3, 4}, std::vector<Time>{kForever, 9, kForever, kForever},
              std::vector<EventId>{7, kWhole, 7, 8}});
  log.retain(std::vector<RowIndex>{0, 2, 3});
  EXPECT_THAT(to_vector(log.close({std::vector<EventId>{7, 99}, std::vector<Time>{5, 6}})),
              UnorderedElementsAre(0, 1));
  EXPECT_THAT(to_vector(log.ends()), ElementsAre(5, 5, kForever));
  EXPECT_TRUE(log.is_open(2));
}

TEST(SpillingSort, GivesEveryRowInOrderThroughSeveralLevelsOfMerging) {
  constexpr std::size_t kRoom = 512;
  test::Random random(5);
  SpillingSort sort({kRoom});
  std::multiset<std::pair<Time, std::string>> plain;
  Time taken = 0;
  const auto take_before = [&](Time limit) {
    while (taken < limit) {
      taken = sort.limit_for(7, limit);
      const Batch rows = sort.take_before(taken);
      ASSERT_TRUE(std::ranges::is_sorted(rows.starts));
      for (std::size_t i = 0; i < rows.size(); ++i)
        ASSERT_TRUE(plain.extract({rows.starts[i], std::string(rows.columns[0].string(i))}));
      ASSERT_TRUE(plain.empty() || plain.begin()->first >= taken);
    }
  };
  for (int i = 1; i <= 20'000; ++i) {
    const Time start = taken + random.below(5000);
    const std::string text = std::to_string(i);
    plain.emplace(start, text);
    sort.add({std::vector{start}, std::vector{kForever}, {}, {}, {Column::repeat(text, 1)}});
    ASSERT_LE(sort.bytes(), kRoom);
    if (i % 6000 == 0) take_before(taken + 10);
  }
  EXPECT_TRUE(sort.has_spilled());
  EXPECT_EQ(sort.held().size(), plain.size());
  take_before(kForever);
  EXPECT_TRUE(plain.empty() && sort.empty());
}

}  // namespace
}  // namespace whilst
