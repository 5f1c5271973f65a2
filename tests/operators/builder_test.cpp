#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/collect.hpp"
#include "tests/support/errors.hpp"

namespace whilst {
namespace {

using namespace std::chrono_literals;
using test::collect;
using test::throws;
using testing::ElementsAre;
using testing::HasSubstr;

struct Host {
  std::string name;
  std::optional<int> rack;
};
WHILST_ROW(Host, name, rack);

struct Placed {
  std::string name;
  std::optional<int> power;
};
WHILST_ROW(Placed, name, power);

struct Rack {
  int id;
  int power;
};
WHILST_ROW(Rack, id, power);

// Mistakes of type do not compile.
template <class A, class B>
concept CanCompare = requires(A a, B b) { a == b; };
template <class A, class B>
concept CanAdd = requires(A a, B b) { a + b; };
template <class R>
concept HasNmae = requires(R row) { row.nmae; };
static_assert(CanCompare<Term<int>, double> && !CanCompare<Term<int>, Term<std::string>>);
static_assert(CanAdd<Term<Timestamp>, Duration> && !CanAdd<Term<Timestamp>, Term<Timestamp>>);
static_assert(!HasNmae<Symbolic<Host>>);
static_assert(std::same_as<decltype(Term<int>() / 2), Term<std::optional<double>>>);

class Builder : public testing::Test {
 protected:
  template <class T>
  std::vector<Interval<T>> run(const Stream<T>& stream) const {
    return collect(query_, stream, [](Runtime& runtime) {
      runtime.producer<Host>("hosts").interval(0, 10, {"a", 1});
      runtime.producer<Host>("hosts").interval(2, 4, {"b", std::nullopt});
      runtime.producer<Rack>("racks").interval(3, 6, {1, 220});
    });
  }

  template <class T>
  std::string explain(const Stream<T>& stream) const {
    Query query = query_;
    query.output("result", stream);
    return query.plan().explain();
  }

  Query query_;
  Stream<Host> hosts_ = query_.input<Host>("hosts");
  Stream<Rack> racks_ = query_.input<Rack>("racks");
};

constexpr auto kInRack = [](auto host, auto rack) { return host.rack == rack.id; };
constexpr auto kName = [](auto host) { return host.name; };
using Named = Interval<std::string>;

TEST_F(Builder, IsEmptyIsAnAntiJoin) {
  const auto alone = hosts_.where([&](auto host) {
    return racks_.where([&](auto rack) { return kInRack(host, rack); }).is_empty();
  });
  EXPECT_EQ(explain(alone), explain(hosts_.anti_join(racks_, kInRack)));
  EXPECT_THAT(run(alone.select(kName)),
              ElementsAre(Named{0, 3, "a"}, Named{2, 4, "b"}, Named{6, 10, "a"}));
}

TEST_F(Builder, AStreamThatReadsAnOuterRowByAnInequalityCannotBeAggregated) {
  const auto misuse = [&] {
    hosts_.where([&](auto host) {
      const auto others = hosts_.where([&](auto other) { return other.name < host.name; });
      return others.select([](auto /*other*/) { return count(); }).is_empty();
    });
  };
  EXPECT_THAT(misuse, throws<QueryError>("If it only equates values"));
}

TEST_F(Builder, TheMacroAndLeftJoinMakeOnePlan) {
  const auto placed = left_outer_join(
      hosts_, racks_, kInRack, [](auto host) { return row<Placed>(host.name, null); },
      [](auto host, auto rack) { return row<Placed>(host.name, rack.power); });
  const Query script = compile(R"(
      CREATE INPUT hosts (name STRING, rack INT);
      CREATE INPUT racks (id INT, power INT);
      SELECT name, power FROM hosts LEFT JOIN racks ON rack = id)");
  EXPECT_EQ(explain(placed), script.plan().explain());
  EXPECT_THAT(explain(placed), HasSubstr("left anti semi join on left.rack = right.id"));
}

TEST_F(Builder, PlainCallablesAreOpaque) {
  const auto joined = hosts_.join(
      racks_, [](const Host& host, const Rack& rack) { return host.rack == rack.id; },
      [](const Host& host, const Rack& rack) { return host.name + std::to_string(rack.power); });
  EXPECT_THAT(explain(joined), HasSubstr("inner join with no key"));
  EXPECT_THAT(run(joined), ElementsAre(Named{3, 6, "a220"}));
}

TEST_F(Builder, AnOpaqueCallRunsOnlyWhereItsGuardHolds) {
  int calls = 0;
  const auto count_call = [&](int rack) { return ++calls == rack; };
  const auto kept = hosts_.where([&](auto host) {
    return !host.rack.is_null() && opaque(count_call, coalesce(host.rack, 0));
  });
  EXPECT_THAT(run(kept.select(kName)), ElementsAre(Named{0, 10, "a"}));
  EXPECT_EQ(calls, 1);
}

TEST_F(Builder, ANullThatTheRowCannotHoldIsAnError) {
  const auto racks = hosts_.select([](auto host) { return row<Rack>(host.rack, 0); });
  EXPECT_THAT([&] { run(racks); }, throws<RunError>("`id` is null"));
}

TEST_F(Builder, ReadsTheLifetimeOfTheOverlap) {
  const auto lengths = hosts_.join(racks_, kInRack, [](auto, auto) { return duration<Time>(); });
  EXPECT_THAT(run(lengths), ElementsAre(Interval<std::optional<std::int64_t>>{3, 6, 3}));
}

TEST_F(Builder, UntypedRowsAreCheckedAsTheyAreBuilt) {
  const Stream<> hosts = hosts_.as<Record>();
  EXPECT_THAT([&] { hosts.where([](auto host) { return host["nmae"] == "a"; }); },
              throws<QueryError>("did you mean `name`?"));
  EXPECT_THAT([&] { hosts.where([](auto host) { return host["name"] == 1; }); },
              throws<QueryError>("cannot mix STRING and INT"));
  EXPECT_THAT([&] { hosts.as<Rack>(); }, throws<QueryError>("the C++ row has (id INT"));
}

TEST_F(Builder, OneQueryHasOneKindOfTime) {
  const auto ticks = query_.input<int>("ticks", {.delay = 5});
  const auto clock = query_.input<int>("clock", {.delay = 5s});
  EXPECT_THAT([&] { ticks.union_all(clock); }, throws<QueryError>("give `ticks` a `unit`"));
}

}  // namespace
}  // namespace whilst
