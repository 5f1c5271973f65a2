#include "adapters/connectors/columns/schedule.hpp"

#include <algorithm>
#include <ranges>

#include "adapters/connectors/columns/pruning.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

struct WantedGroup {
  Visit visit;
  Time least;
  /// The greatest `least` of its part so far.
  Time turn = kAlways;
};

/// As values of the type that the condition reads them as.
std::vector<ValueRange> ranges_of_starts(const Dataset& dataset, std::size_t part,
                                         const ColumnTimes& times, Type type) {
  if (!times.start_field()) return std::vector<ValueRange>(dataset.groups(part));
  std::vector<ValueRange> ranges = dataset.ranges(part, *times.start_field());
  for (ValueRange& range : ranges) {
    for (Value* bound : {&range.least, &range.greatest}) {
      const std::optional<Time> time = times.time_of(*bound);
      *bound = time && !range.may_have_nulls ? Value(type, *time) : Value();
    }
    range.is_constant = false;
  }
  return ranges;
}

Time read_least_start(const Dataset& dataset, Dataset::Group group, const ColumnTimes& times) {
  std::vector<bool> wanted(dataset.fields().size());
  wanted[*times.start_field()] = true;
  Time least = kForever;
  for (const Chunk& chunk : dataset.read(group, wanted)) {
    const Array<Time> starts = times.starts(chunk);
    least = starts.empty() ? kAlways : std::min(least, kernels::extent(starts).least);
  }
  return least;
}

void add_part(const Dataset& dataset, std::size_t part, const ColumnTimes& times,
              const ScheduleOptions& options, std::vector<WantedGroup>& all) {
  const std::size_t start = options.fields.size();
  std::map<std::size_t, std::vector<ValueRange>> columns;
  Type type_of_starts = Type::integer;
  visit(options.condition, [&](const Expr& term) {
    if (!is_column(term)) return;
    const std::size_t column = term.node().position;
    if (column == start) type_of_starts = term.type();
    if (column < start && options.fields[column] && !columns.contains(column))
      columns[column] = dataset.ranges(part, *options.fields[column]);
  });
  columns[start] = ranges_of_starts(dataset, part, times, type_of_starts);
  const std::vector<std::int64_t> counts =
      is_true(options.condition) ? std::vector<std::int64_t>() : dataset.row_counts(part);
  std::vector<ValueRange> ranges(start + 1);
  std::int64_t skipped = 0;
  for (std::size_t group = 0; group < dataset.groups(part); ++group) {
    for (const auto& [column, by_group] : columns) ranges[column] = by_group[group];
    if (!may_hold_in(options.condition, ranges)) {
      skipped += counts.empty() ? 0 : counts[group];
      continue;
    }
    Time least = ranges[start].least.is_null() ? kAlways : ranges[start].least.integer();
    if (least == kAlways && options.needs_ctis && times.start_field())
      least = read_least_start(dataset, {part, group}, times);
    const bool follows = !all.empty() && all.back().visit.group.part == part;
    all.push_back({{{part, group}, std::exchange(skipped, 0)},
                   least,
                   std::max(least, follows ? all.back().turn : kAlways)});
  }
}

}  // namespace

std::vector<Visit> schedule(const Dataset& dataset, const ColumnTimes& times,
                            const ScheduleOptions& options) {
  std::vector<WantedGroup> all;
  for (std::size_t part = 0; part < dataset.parts(); ++part)
    add_part(dataset, part, times, options, all);
  if (options.needs_ctis && !options.keeps_order)
    std::ranges::stable_sort(all, {}, &WantedGroup::turn);
  std::vector<Visit> visits(all.size());
  Time least = kForever;
  for (std::size_t i = all.size(); i-- > 0;) {
    visits[i] = all[i].visit;
    visits[i].least_after = options.needs_ctis ? least : kAlways;
    least = std::min(least, all[i].least);
  }
  return visits;
}

}  // namespace whilst
