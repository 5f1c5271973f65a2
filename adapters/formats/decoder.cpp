#include "adapters/formats/decoder.hpp"

#include <fmt/core.h>

#include "engine/text/json.hpp"
#include "engine/text/parse_word.hpp"

namespace whilst {
namespace {

using Status = Parsed::Status;

constexpr std::size_t kNoSlot = FieldMap::kUnwanted;

/// The usual way to write "no end".
bool in_year_9999(std::string_view text, std::int64_t unit) {
  constexpr double kBegins = 253'370'764'800e9;
  constexpr double kEnds = 253'402'300'800e9;
  const double time = parse_real(text).value_or(0) * static_cast<double>(unit);
  return (unit == 0 && text.find("9999") != std::string_view::npos && !parse_real(text)) ||
         text.starts_with("9999-") || (time >= kBegins && time <= kEnds);
}

}  // namespace

Decoder::Decoder(Options options, DecoderTarget target)
    : options_(std::move(options)), target_(std::move(target)), events_(options_.schema) {
  if (options_.copying == Copying::fields) fields_.want_all();
  const std::size_t count = options_.schema.size() - (options_.copies_into_column ? 1 : 0);
  for (std::size_t column = 0; column < count; ++column) {
    const Field& field = options_.schema[column];
    if (options_.reads[column]) columns_.push_back({column, fields_.add(field.name), field.type});
  }
  values_.resize(columns_.size());
  // A declared column may be a time field, in another letter case. An inferred one is not.
  const auto slot_of = [&](const std::string& name) {
    return options_.inferred_from ? fields_.add(name) : fields_.share(name);
  };
  for (const auto& [start, end, end_is_length] : options_.times.fields) {
    time_slots_.push_back({slot_of(start), end.empty() ? kNoSlot : slot_of(end), end_is_length});
  }
  if (!options_.times.length.empty()) length_slot_ = fields_.share(options_.times.length);
}

bool Decoder::add(const TextRecord& record) {
  std::optional<Time> cti;
  if (!record.problem.empty()) {
    problem_ = record.problem;
  } else if (is_event(record)) {
    if (add_event(record)) return false;
  } else if (is_also_event(record)) {
    problem_ = fmt::format("the record is both {} and an event; give each a line of its own",
                           record.cells[kCtiSlot].is_blank() ? "a `$sync`" : "a CTI");
  } else if (record.cells[kCtiSlot].is_blank() || time_slots_.empty()) {
    return false;
  } else {
    cti = read_time(record.cells, kCtiSlot, Role::end);
  }
  if (cti) {
    send();
    last_cti_ = *cti;
    // Only the end of the input is a CTI at forever: records after this one are late, not an error.
    target_(Entry::Cti{std::min(*cti, kForever - 1)}, {});
  } else {
    reject(record);
  }
  return true;
}

void Decoder::reject(std::int64_t line, std::string reason, std::string_view text,
                     std::string_view file) {
  send();
  ++rejected_;
  target_(Entry::BadRecord{{line, std::string(text), std::string(file)}, std::move(reason)}, {});
}

/// Another query may find nothing wrong with it.
void Decoder::reject(const TextRecord& record) {
  send();
  ++rejected_;
  if (options_.copying != Copying::none && !record.is_malformed)
    append_copy(record, fields_, options_.copying, copies_);
  const Origin origin{record.line, std::string(record.text), std::string(record.file)};
  target_(Entry::BadRecord{origin, std::move(problem_)}, std::exchange(copies_, {}));
}

void Decoder::add_copy(const TextRecord& record) {
  append_copy(record, fields_, options_.copying, copies_);
  if (options_.copies_into_column) events_.columns().back().add_string(std::exchange(copies_, {}));
}

std::optional<Time> Decoder::progress_of(const TextRecord& record) {
  if (!record.problem.empty() || time_slots_.empty()) return std::nullopt;
  const InfiniteTimes counted = infinite_times_;
  std::optional<Time> time;
  if (!is_event(record)) {
    if (!is_also_event(record)) time = read_time(record.cells, kCtiSlot, Role::end);
  } else if (const std::optional<Lifetime> lifetime = read_lifetime(record.cells)) {
    time = lifetime->kind == EventKind::end_edge ? lifetime->end : lifetime->start;
  }
  infinite_times_ = counted;
  return time;
}

bool Decoder::is_also_event(const TextRecord& control) const {
  const auto has = [&](std::size_t slot) { return !control.cells[slot].is_blank(); };
  return time_slots_.empty() ? std::ranges::any_of(columns_, has, &ColumnSlot::slot)
                             : std::ranges::any_of(time_slots_, has, &TimeSlots::start);
}

std::optional<std::string> Decoder::column_if_all_missing(const TextRecord& record) const {
  const auto has = [&](std::size_t slot) { return record.cells[slot].kind != Cell::Kind::missing; };
  if (columns_.empty() || has(kIdSlot) || std::ranges::any_of(columns_, has, &ColumnSlot::slot))
    return std::nullopt;
  return options_.schema[columns_[0].column].name;
}

void Decoder::send() {
  if (events_.size() == 0) return;
  EventBatch events = events_.take();
  events.edge_ids = std::exchange(edge_ids_, ColumnBuilder(Type::string)).share();
  events.texts = std::exchange(texts_, ColumnBuilder(Type::string)).share();
  events.sources = std::exchange(files_, ColumnBuilder(Type::string)).share();
  events.lines = std::exchange(lines_, {}).share();
  target_(std::move(events), std::exchange(copies_, {}));
}

bool Decoder::add_event(const TextRecord& record) {
  const std::optional<Lifetime> lifetime = read_lifetime(record.cells);
  if (!lifetime) return false;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Cell& cell = record.cells[columns_[i].slot];
    if (options_.cells.read(cell, columns_[i].type, values_[i])) continue;
    refuse_value(cell, columns_[i]);
    return false;
  }
  for (std::size_t i = 0; i < columns_.size(); ++i)
    values_[i].add_to(events_.columns()[columns_[i].column]);
  if (const Cell& id = record.cells[kIdSlot]; !id.is_blank() || edge_ids_.size() > 0) {
    while (edge_ids_.size() < events_.size()) edge_ids_.add_null();
    id.is_blank() ? edge_ids_.add_null() : edge_ids_.add_string(id.text);
  }
  if (options_.keep_text) texts_.add_string(record.text);
  if (options_.copying != Copying::none) add_copy(record);
  if (!record.file.empty()) files_.add_string(record.file);
  lines_.push_back(record.line);
  events_.add(lifetime->kind, lifetime->start, lifetime->end);
  return true;
}

std::optional<EventKind> Decoder::read_kind(const Cell& cell) {
  if (cell.is_blank()) return EventKind::interval;
  if (!has_times()) return refuse("an edge, in an input that is a table");
  if (same_name(cell.text, "start")) return EventKind::start_edge;
  if (same_name(cell.text, "end")) return EventKind::end_edge;
  return refuse(fmt::format("`$edge` must be `start` or `end`, not {}", quote(cell.text)));
}

std::optional<Decoder::Lifetime> Decoder::read_lifetime(const std::vector<Cell>& cells) {
  const std::optional<EventKind> kind = read_kind(cells[kEdgeSlot]);
  if (!kind) return std::nullopt;
  if (!has_times()) return Lifetime{*kind, kAlways, kForever};
  if (options_.times.by_arrival) return read_from_zero(*kind, cells);

  const auto has = [&](std::size_t slot) {
    return slot != kNoSlot && cells[slot].kind != Cell::Kind::missing;
  };
  auto slots = std::ranges::find_if(time_slots_, has, &TimeSlots::start);
  if (slots == time_slots_.end() && kind == EventKind::end_edge && !cells[kIdSlot].is_blank()) {
    slots = std::ranges::find_if(time_slots_, has, &TimeSlots::end);
  }
  if (slots == time_slots_.end()) return refuse_timeless();
  const bool is_point = kind == EventKind::interval && (options_.points || slots->end == kNoSlot);
  const bool has_end = slots->end != kNoSlot && !cells[slots->end].is_blank();
  const bool has_start = !cells[slots->start].is_blank();
  if (is_point && !has_start) return refuse(quote(fields_.names()[slots->start]) + " is null");
  if (kind == EventKind::end_edge && !has_end) return refuse("an end edge needs an end");

  const auto start = has_start ? read_time(cells, slots->start, Role::start) : kAlways;
  if (!start) return std::nullopt;
  if (is_point) return Lifetime{*kind, *start, *start + 1};
  const auto end =
      has_end && kind != EventKind::start_edge ? read_end(cells, *slots, *start) : kForever;
  if (!end) return std::nullopt;
  if (!has_start && kind != EventKind::end_edge) ++infinite_times_.null_starts;
  return Lifetime{*kind, *start, *end};
}

/// The input moves it to its time of arrival.
std::optional<Decoder::Lifetime> Decoder::read_from_zero(EventKind kind,
                                                         const std::vector<Cell>& cells) {
  if (kind != EventKind::interval) return Lifetime{kind, 0, kForever};
  if (length_slot_ == kNoSlot || options_.points) return Lifetime{kind, 0, 1};
  if (cells[length_slot_].is_blank()) return Lifetime{kind, 0, kForever};
  const std::optional<Time> end = read_end(cells, {kNoSlot, length_slot_, true}, 0);
  return end ? std::optional(Lifetime{kind, 0, *end}) : std::nullopt;
}

std::optional<Time> Decoder::read_time(const std::vector<Cell>& cells, std::size_t slot,
                                       Role role) {
  const Parsed time = options_.cells.time(cells[slot], options_.times.kind);
  if (time.has_value() && (role == Role::end || time.value != kForever)) return time.value;
  return read_odd_time(cells, slot, role);
}

std::optional<Time> Decoder::read_odd_time(const std::vector<Cell>& cells, std::size_t slot,
                                           Role role) {
  const std::string_view text = trim(cells[slot].text);
  const Parsed time = options_.cells.time(cells[slot], options_.times.kind);
  if (role == Role::end && (time.status == Status::too_large || same_name(text, "infinity"))) {
    if (time.status == Status::too_large && !in_year_9999(text, options_.cells.unit().value_or(0)))
      ++infinite_times_.far_ends;
    return kForever;
  }
  return refuse(fmt::format("{} {}", quote(fields_.names()[slot]),
                            options_.cells.why_no_time(cells[slot], options_.times.kind)));
}

std::optional<Time> Decoder::read_end(const std::vector<Cell>& cells, TimeSlots slots, Time start) {
  if (!slots.end_is_length) return read_time(cells, slots.end, Role::end);
  const std::string& name = fields_.names()[slots.end];
  if (start == kAlways) return refuse(quote(name) + " gives a length, but there is no start");
  const Parsed length = options_.cells.length(cells[slots.end], options_.times.kind);
  if (length.status == Status::too_large) return kForever;
  if (length.has_value()) return add_clamped(start, length.value);
  return refuse(fmt::format("{} is {}, which is not {}", quote(name), quote(cells[slots.end].text),
                            options_.times.kind == TimeKind::ticks
                                ? "a whole number of ticks"
                                : "a length of time, such as 90, 1m30s or 0:01:30"));
}

void Decoder::refuse_value(const Cell& cell, const ColumnSlot& column) {
  problem_ = fmt::format("{} {}", quote(options_.schema[column.column].name),
                         options_.cells.why_not(cell, column.type));
  if (!options_.inferred_from || column.type == Type::string || column.type == Type::json) return;
  problem_ +=
      fmt::format("; the types were inferred from the first {}, so list them in CREATE INPUT",
                  count_of(*options_.inferred_from, "record"));
}

std::nullopt_t Decoder::refuse_timeless() {
  const auto name_of = [&](std::size_t i) { return quote(fields_.names()[time_slots_[i].start]); };
  if (time_slots_.size() == 1) return refuse("the record has no " + name_of(0));
  return refuse(fmt::format(
      "the record has no {} or {}; the option `time` can name its field, or be `arrival()`",
      name_of(0), name_of(1)));
}

std::nullopt_t Decoder::refuse(std::string reason) {
  problem_ = std::move(reason);
  return std::nullopt;
}

}  // namespace whilst
