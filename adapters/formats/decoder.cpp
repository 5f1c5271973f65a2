#include "adapters/formats/decoder.hpp"

#include <fmt/core.h>

#include "engine/text/json.hpp"
#include "engine/text/parse_word.hpp"

namespace whilst {
namespace {

using Status = Parsed::Status;

constexpr std::size_t kNoSlot = FieldMap::kUnwanted;

}  // namespace

Decoder::Decoder(Options options, DecoderTarget target)
    : options_(std::move(options)),
      target_(std::move(target)),
      readers_(options_.time_options.cells, options_.conventions),
      scouts_(readers_),
      events_(options_.use.schema) {
  if (options_.copying == Copying::fields) fields_.want_all();
  const std::size_t count = options_.use.schema.size() - (options_.copies_into_column ? 1 : 0);
  for (std::size_t column = 0; column < count; ++column) {
    const Field& field = options_.use.schema[column];
    if (options_.use.reads[column] || options_.is_read)
      columns_.push_back({column, fields_.add(field.name), field.type});
  }
  values_.resize(columns_.size());
  // A declared column may be a time field, in another letter case. An inferred one is not.
  const auto slot_of = [&](const std::string& name) {
    return options_.is_inferred ? fields_.add(name) : fields_.share(name);
  };
  for (const auto& [start, end, end_is_length] : options_.times.fields) {
    time_slots_.push_back({slot_of(start), end.empty() ? kNoSlot : slot_of(end), end_is_length});
  }
  if (!options_.times.length.empty()) length_slot_ = fields_.share(options_.times.length);
}

std::unique_ptr<Decoder> Decoder::fork(DecoderTarget target) const {
  auto other = std::make_unique<Decoder>(options_, std::move(target));
  other->fields_ = fields_;
  other->names_joined_ = fields_.met().size();
  return other;
}

void Decoder::join(Decoder& fork) {
  null_starts_ += std::exchange(fork.null_starts_, 0);
  while (fork.names_joined_ < fork.fields_.met().size())
    fields_.find_reserved(fork.fields_.met()[fork.names_joined_++]);
}

bool Decoder::add(const TextRecord& record) {
  std::optional<Time> cti;
  readers_.turn_to(record.file);
  // Inference sees the values of a record that is bad for another reason, too.
  if (!options_.guesses.empty() && !record.is_malformed && is_event(record)) {
    for (const ColumnSlot& column : columns_) check_guess(record.cells[column.slot], column);
  }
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
    cti = read_time(record.cells[kCtiSlot], kCtiSlot, Role::end);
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
  Entry::BadRecord bad{{record.line, std::string(record.text), std::string(record.file)},
                       std::move(problem_)};
  if (!bad_columns_.empty()) {
    collect(record, lifetime_of_bad_);
    bad.remainder = take_events();
    for (const std::size_t column : std::exchange(bad_columns_, {}))
      bad.remainder.columns[column] = {options_.use.schema[column].type, Array<std::int64_t>()};
  } else if (options_.copying != Copying::none && !record.is_malformed) {
    append_copy(record, fields_, options_.copying, copies_);
  }
  target_(std::move(bad), std::exchange(copies_, {}));
}

void Decoder::add_copy(const TextRecord& record) {
  append_copy(record, fields_, options_.copying, copies_);
  if (options_.copies_into_column) events_.columns().back().add_string(std::exchange(copies_, {}));
}

std::optional<Time> Decoder::progress_of(const TextRecord& record) {
  if (!record.problem.empty() || time_slots_.empty()) return std::nullopt;
  const std::size_t counted = null_starts_;
  scouts_.turn_to(record.file);
  std::swap(readers_, scouts_);
  std::optional<Time> time;
  if (!is_event(record)) {
    if (!is_also_event(record)) time = read_time(record.cells[kCtiSlot], kCtiSlot, Role::end);
  } else if (const std::optional<Lifetime> lifetime = read_lifetime(record.cells)) {
    time = lifetime->kind == EventKind::end_edge ? lifetime->end : lifetime->start;
  }
  std::swap(readers_, scouts_);
  null_starts_ = counted;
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
  return options_.use.schema[columns_[0].column].name;
}

std::vector<std::string> Decoder::take_doubts(std::string_view file) {
  scouts_.turn_to(file);
  scouts_.current().clear();
  readers_.turn_to(file);
  std::vector<std::string> doubts;
  for (const std::optional<CellReader>& cells : std::exchange(readers_.current(), {})) {
    if (cells && !cells->doubt().empty()) doubts.push_back(cells->doubt());
  }
  return doubts;
}

EventBatch Decoder::take_events() {
  EventBatch events = events_.take();
  events.edge_ids = std::exchange(edge_ids_, ColumnBuilder(Type::string)).share();
  events.texts = std::exchange(texts_, ColumnBuilder(Type::string)).share();
  events.sources = std::exchange(files_, ColumnBuilder(Type::string)).share();
  events.lines = std::exchange(lines_, {}).share();
  return events;
}

void Decoder::send() {
  if (events_.size() > 0) target_(take_events(), std::exchange(copies_, {}));
}

bool Decoder::add_event(const TextRecord& record) {
  const std::optional<Lifetime> lifetime = read_lifetime(record.cells);
  if (!lifetime) return false;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto [column, slot, type] = columns_[i];
    if (read_value(record.cells[slot], type, reader(slot), values_[i])) continue;
    values_[i].is_null = true;
    if (options_.is_read && !options_.is_read(options_.use.schema[column].name)) continue;
    if (bad_columns_.empty()) refuse_value(record.cells[slot], columns_[i]);
    if (options_.use.readings < 2 && !options_.is_read) return false;
    bad_columns_.push_back(column);
    lifetime_of_bad_ = *lifetime;
  }
  if (bad_columns_.empty()) collect(record, *lifetime);
  return bad_columns_.empty();
}

void Decoder::collect(const TextRecord& record, Lifetime lifetime) {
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
  events_.add(lifetime.kind, lifetime.start, lifetime.end);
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
  const bool is_point = kind == EventKind::interval && (has_points() || slots->end == kNoSlot);
  const bool has_end = slots->end != kNoSlot && !has_no_value(cells[slots->end]);
  const bool has_start = !has_no_value(cells[slots->start]);
  if (is_point && !has_start) return refuse(quote(fields_.names()[slots->start]) + " is null");
  if (kind == EventKind::end_edge && !has_end) return refuse("an end edge needs an end");

  const auto start =
      has_start ? read_time(cells[slots->start], slots->start, Role::start) : kAlways;
  if (!start) return std::nullopt;
  if (is_point) return Lifetime{*kind, *start, *start + 1};
  const auto end = has_end && kind != EventKind::start_edge
                       ? read_end(cells[slots->end], *slots, *start)
                       : kForever;
  if (!end) return std::nullopt;
  if (!has_start && kind != EventKind::end_edge) ++null_starts_;
  return Lifetime{*kind, *start, *end};
}

/// The input moves it to its time of arrival.
std::optional<Decoder::Lifetime> Decoder::read_from_zero(EventKind kind,
                                                         const std::vector<Cell>& cells) {
  if (kind != EventKind::interval) return Lifetime{kind, 0, kForever};
  if (length_slot_ == kNoSlot || has_points()) return Lifetime{kind, 0, 1};
  if (has_no_value(cells[length_slot_])) return Lifetime{kind, 0, kForever};
  const std::optional<Time> end = read_end(cells[length_slot_], {kNoSlot, length_slot_, true}, 0);
  return end ? std::optional(Lifetime{kind, 0, *end}) : std::nullopt;
}

std::optional<Time> Decoder::read_time(const Cell& cell, std::size_t slot, Role role,
                                       Time not_before) {
  const Parsed time = reader(slot).time(cell, options_.times.kind, not_before);
  if (time.has_value() && (role == Role::end || time.value != kForever)) return time.value;
  const bool is_far = time.status == Status::too_large || same_name(trim(cell.text), "infinity");
  if (role == Role::end && is_far) return kForever;
  return refuse(fmt::format("{} {}", quote(fields_.names()[slot]),
                            reader(slot).why_no_time(cell, options_.times.kind)));
}

std::optional<Time> Decoder::read_end(const Cell& cell, TimeSlots slots, Time start) {
  if (!slots.end_is_length) return read_time(cell, slots.end, Role::end, start);
  const std::string& name = fields_.names()[slots.end];
  if (start == kAlways) return refuse(quote(name) + " gives a length, but there is no start");
  const Parsed length = reader(slots.end).length(cell, options_.times.kind);
  if (length.status == Status::too_large) return kForever;
  if (length.has_value()) return add_clamped(start, length.value);
  return refuse(fmt::format("{} is {}, which is not {}", quote(name), quote(cell.text),
                            options_.times.kind == TimeKind::ticks
                                ? "a whole number of ticks"
                                : "a length of time, such as 90, 1m30s or 0:01:30"));
}

void Decoder::refuse_value(const Cell& cell, const ColumnSlot& column) {
  const CellReader& cells = reader(column.slot);
  CellValue unused;
  const bool would_change = column.type != Type::timestamp && cells.read(cell, column.type, unused);
  problem_ = fmt::format("{} {}", quote(options_.use.schema[column.column].name),
                         would_change ? fmt::format("is {}, which its type, {}, would change",
                                                    quote(cell.text), type_name(column.type))
                                      : cells.why_not(cell, column.type));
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
