#include "adapters/formats/wire.hpp"

#include <algorithm>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::optional<Setting> copy_of(const Setting* setting) {
  return setting == nullptr ? std::nullopt : std::optional(*setting);
}

constexpr std::array kUsualStarts = {"start", "time", "timestamp", "ts", "@timestamp"};

std::optional<std::string> default_start(std::span<const std::string> present) {
  for (const char* usual : kUsualStarts) {
    if (std::ranges::any_of(present,
                            [&](const std::string& name) { return same_name(name, usual); })) {
      return usual;
    }
  }
  return std::nullopt;
}

std::vector<TimeLayout::Fields> choose_fields(const TimeOptions& options,
                                              std::span<const std::string> present) {
  if (options.shape == InputShape::table) return {};
  const std::string end = options.end ? options.end->value : "end";
  const bool needs_end =
      options.end || options.shape.value_or(InputShape::point) != InputShape::point;
  const bool is_length = options.end_is_length;
  if (options.time) return {{options.time->value, needs_end ? end : "", is_length}};
  if (options.start) return {{options.start->value, end, is_length}};

  const std::optional<std::string> start = default_start(present);
  if (!start && !options.end && !options.shape && !options.cells.unit()) return {};
  // In the wire format, intervals and points may be mixed.
  if (start.value_or("start") == "start") return {{"start", end, is_length}, {"time"}};
  return {{*start, needs_end ? end : "", is_length}, {"start", end, is_length}};
}

}  // namespace

void keep_whole_events(RecordBlock& block) {
  for (const std::size_t slot : {kEdgeSlot, kIdSlot, kCtiSlot, kSyncSlot}) {
    const RecordBlock::Pieces pieces = block.field(slot);
    const auto first = std::ranges::find_if_not(pieces, &RecordBlock::Piece::is_null);
    if (first != pieces.end()) block.end_at(static_cast<std::size_t>(first - pieces.begin()));
  }
}

TimeOptions TimeOptions::read(Settings& settings) {
  TimeOptions options{copy_of(settings.find("time")), copy_of(settings.find("start")),
                      copy_of(settings.find("end")),  false,
                      read_input_shape(settings),     CellReader(settings)};
  if (options.time && options.start) {
    options.start->name_at.fail("give either `time`, for points, or `start` and `end`");
  }
  if (const Setting* duration = settings.find("duration")) {
    if (options.end) duration->name_at.fail("give either `end` or `duration`");
    options.end = *duration;
    options.end_is_length = true;
  }
  const std::optional<Setting>& first = options.time ? options.time : options.start;
  if (!first || !first->is_arrival) return options;
  if (options.end && !options.end_is_length)
    options.end->name_at.fail("an event that starts on arrival takes a `duration`, and no `end`");
  if (options.shape == InputShape::table) first->value_at.fail("a table has no times");
  options.by_arrival = true;
  options.time = options.start = std::nullopt;
  return options;
}

std::vector<sql::TimeColumn> TimeLayout::columns() const {
  using Role = sql::TimeColumn::Role;
  std::vector<sql::TimeColumn> all;
  for (const Fields& each : fields) {
    all.emplace_back(each.start, Role::start);
    if (!each.end.empty())
      all.emplace_back(each.end, each.end_is_length ? Role::length : Role::end);
  }
  return all;
}

TimeLayout TimeLayout::choose(const TimeOptions& options, std::span<const std::string> present) {
  if (options.by_arrival)
    return {{}, TimeKind::calendar, true, options.end ? options.end->value : ""};
  TimeLayout layout{choose_fields(options, present)};
  if (const auto unit = options.cells.unit())
    layout.kind = unit == 0 ? TimeKind::ticks : TimeKind::calendar;
  if (options.cells.has_time_format()) layout.kind = TimeKind::calendar;
  if (layout.fields.empty()) layout.kind = TimeKind::timeless;
  return layout;
}

TimeLayout TimeLayout::for_any_record(const TimeOptions& options) {
  TimeLayout layout = choose(options, std::vector<std::string>{"start"});
  if (layout.kind == TimeKind::any) layout.kind = TimeKind::calendar;
  if (layout.fields.empty() || options.time || options.start) return layout;
  layout.fields.resize(1);
  for (const char* usual : std::span(kUsualStarts).subspan(1))
    layout.fields.push_back(choose_fields(options, std::vector<std::string>{usual}).front());
  return layout;
}

}  // namespace whilst
