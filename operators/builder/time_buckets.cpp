#include "operators/builder/time_buckets.hpp"

#include "engine/time/calendar.hpp"
#include "operators/basic/filter.hpp"
#include "operators/basic/project.hpp"
#include "operators/builder/time_columns.hpp"

namespace whilst::detail {
namespace {

Window tumble_of(const Expr& size, const Expr& offset) {
  return {"tumble", {{"", size}, {"", offset}}};
}

std::optional<Window> of_calendar(UnitLength length, std::string_view zone) {
  for (const char* unit : {"day", "week", "month", "quarter", "year"}) {
    const UnitLength own = length_of_unit(unit);
    if (own.months == length.months && own.nanoseconds == length.nanoseconds)
      return tumble(unit, zone);
  }
  if (length.months != 0) return std::nullopt;
  // A zone's hours need not begin with those of UTC, and a few zones have moved theirs.
  const auto phase_at = [&, place = TimeZone(zone)](Time time) {
    return place.clock_at(time).offset * kSecond % length.nanoseconds;
  };
  constexpr Time kSeason = 90 * kOneDay;
  constexpr Time kUntil = kSeason * 4 * 70;
  for (Time time = 0; time < kUntil; time += kSeason) {
    if ((phase_at(time) - phase_at(0)) % length.nanoseconds != 0) return std::nullopt;
  }
  return tumble_of(Duration(length.nanoseconds), Duration(-phase_at(0)));
}

/// For `date_trunc(unit, time [, zone])` and `date_bin(width, time, origin)`.
std::optional<Window> of_rounding(const Expr& call) {
  const std::vector<Expr>& args = call.node().args;
  const auto is_known = [](const Expr& arg) {
    return is_literal(arg) && !arg.node().value.is_null();
  };
  if (!is_known(args[0]) || (args.size() > 2 && !is_known(args[2]))) return std::nullopt;
  const Value& size = args[0].node().value;
  if (size.type() == Type::string) {
    return of_calendar(length_of_unit(size.string()),
                       args.size() > 2 ? args[2].node().value.string() : "UTC");
  }
  const Time origin = args[2].node().value.integer();
  if (size.integer() <= 0) return std::nullopt;
  if (size.type() == Type::duration) return tumble_of(size, Duration(origin % size.integer()));
  if (call.type() == Type::integer) return tumble_of(size, origin % size.integer());
  const bool is_from_january = origin == TimeZone().period_at(origin, CalendarUnit::year).start;
  return is_from_january ? of_calendar({size.integer(), 0}, "UTC") : std::nullopt;
}

/// The key is over the node's columns, and may have been computed by a subquery.
std::optional<Window> of_key(const NodePtr& node, const Expr& key) {
  if (is_column(key)) {
    if (node->as<FilterNode>() != nullptr) return of_key(node->inputs()[0], key);
    const auto* project = node->as<ProjectNode>();
    if (project == nullptr) return std::nullopt;
    return of_key(node->inputs()[0], project->items().at(key.node().position));
  }
  const auto is_time = [&](const Expr& value) {
    if (!is_column(value)) return false;
    const TimeColumns times = TimeColumns::of(node);
    const std::size_t column = value.node().position;
    return times.are_points() && times.is_start(column) &&
           times.starts[column].value().origin != StartColumn::Origin::read;
  };
  const std::vector<Expr>& args = key.node().args;
  if (is_call_of(key, "date_trunc") || is_call_of(key, "date_bin"))
    return is_time(args[1]) ? of_rounding(key) : std::nullopt;
  if (!is_call_of(key, "CAST")) return std::nullopt;
  return key.type() == Type::date && is_time(args[0]) ? tumble("day") : of_key(node, args[0]);
}

}  // namespace

std::optional<TimeBucket> find_time_bucket(const Variable& rows, std::span<const Expr> keys) {
  const auto is_foreign = [&](const Expr& part) {
    return is_column(part) && part.node().row != rows.id;
  };
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (rows.stream.domain() != nullptr || any_part(keys[i], is_foreign)) continue;
    if (std::optional<Window> window = of_key(rows.stream.node, keys[i]))
      return TimeBucket{i, std::move(*window)};
  }
  return std::nullopt;
}

}  // namespace whilst::detail
