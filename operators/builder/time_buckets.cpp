#include "operators/builder/time_buckets.hpp"

#include "engine/text/times.hpp"
#include "engine/time/calendar.hpp"
#include "operators/basic/filter.hpp"
#include "operators/basic/project.hpp"
#include "operators/builder/time_columns.hpp"
#include "operators/rows/stand_in.hpp"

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

/// The key in terms of the columns that a subquery has computed it from, and their node.
std::pair<NodePtr, Expr> traced_back(NodePtr node, Expr key) {
  for (;; node = node->inputs()[0]) {
    const auto* project = node->as<ProjectNode>();
    if (project == nullptr && node->as<FilterNode>() == nullptr) return {node, key};
    if (project == nullptr) continue;
    key = replace_columns(
        key, [&](const ExprNode& column) { return project->items().at(column.position); });
  }
}

bool is_date_cast(const Expr& key) {
  return is_call_of(key, "CAST") &&
         (key.type() == Type::date || key.node().args[0].type() == Type::date);
}

/// For a key over one column, which is the time.
std::optional<Window> of_bucket(const Expr& key) {
  const std::vector<Expr>& args = key.node().args;
  if (is_call_of(key, "date_trunc") || is_call_of(key, "date_bin"))
    return is_column(args[1]) ? of_rounding(key) : std::nullopt;
  if (!is_date_cast(key)) return std::nullopt;
  return is_column(args[0]) ? tumble("day") : of_bucket(args[0]);
}

bool is_time_column(const Expr& part, const TimeColumns& times) {
  return is_column(part) && times.starts[part.node().position].value_or(StartColumn{}).origin !=
                                StartColumn::Origin::read;
}

std::optional<ImpliedWindow> of_key(const NodePtr& rows, const Expr& given, std::size_t position) {
  const auto [node, key] = traced_back(rows, given);
  const TimeColumns times = TimeColumns::of(node);
  const auto is_time = [&](const Expr& part) { return is_time_column(part, times); };
  const auto is_moved = [&](const Expr& part) {
    return is_time(part) && !times.is_start(part.node().position);
  };
  if (is_moved(key)) {
    const Span offset = times.starts[key.node().position].value().offset;
    const Value gap(node->time_kind() == TimeKind::ticks ? Type::integer : Type::duration,
                    clamp_time(WideTime{offset.last} - offset.first + 1));
    return ImpliedWindow{{"session", {{"", gap}}}};
  }
  if (!times.are_points() || is_column(key) || !any_part(key, is_time)) return std::nullopt;
  const std::optional<Window> bucket = any_part(key, is_moved) ? std::nullopt : of_bucket(key);
  return bucket ? ImpliedWindow{*bucket, position} : ImpliedWindow{overall()};
}

bool rounds_start_of_interval(const NodePtr& rows, const Expr& given) {
  const auto [node, key] = traced_back(rows, given);
  if (!is_call_of(key, "date_trunc") && !is_call_of(key, "date_bin") && !is_date_cast(key))
    return false;
  const TimeColumns times = TimeColumns::of(node);
  return !times.are_points() && any_part(key, [&](const Expr& part) {
    return is_time_column(part, times) && times.is_start(part.node().position);
  });
}

bool is_of_rows_alone(const Variable& rows, const Expr& key) {
  return !any_part(key, [&](const Expr& part) {
    return is_stand_in(part) || (is_column(part) && part.node().row != rows.id);
  });
}

}  // namespace

std::optional<Warning> doubt_of_buckets(const Variable& rows, std::span<const Expr> keys) {
  if (std::ranges::none_of(keys, [&](const Expr& key) {
        return is_of_rows_alone(rows, key) && rounds_start_of_interval(rows.stream.node, key);
      }))
    return std::nullopt;
  return Warning{
      Warning::Kind::doubtful_result,
      "these events are intervals, so a group by their rounded start has only those "
      "that are live at each instant; for one row a group, read the input with shape = "
      "'point' or end GROUP BY with OVERALL(), or with SNAPSHOT() if instants are meant"};
}

std::optional<ImpliedWindow> implied_window(const Variable& rows, std::span<const Expr> keys) {
  std::optional<ImpliedWindow> found;
  for (std::size_t i = 0; i < keys.size() && rows.stream.domain() == nullptr; ++i) {
    if (!is_of_rows_alone(rows, keys[i])) continue;
    const std::optional<ImpliedWindow> own = of_key(rows.stream.node, keys[i], i);
    if (own && (!found || found->window.name == overall().name)) found = own;
  }
  return found;
}

}  // namespace whilst::detail
