#include "adapters/formats/decoder.hpp"

#include <fmt/core.h>

#include "adapters/formats/utf8.hpp"
#include "engine/text/parse_word.hpp"

namespace whilst {
namespace {

using Status = Parsed::Status;

constexpr std::size_t kNoSlot = FieldMap::kUnwanted;

Parsed parse_time(std::string_view text, const TimeLayout& times) {
  if (times.kind == TimeKind::ticks) {
    const std::optional<std::int64_t> ticks = parse_integer(text);
    if (ticks) return {Status::exact, *ticks};
    const Parsed other = parse_scaled(text, 1);
    return other.has_value() ? Parsed() : other;
  }
  const Parsed number = times.unit ? parse_scaled(text, *times.unit) : Parsed();
  return number.status == Status::invalid ? parse_timestamp(text) : number;
}

/// The usual way to write "no end".
bool in_year_9999(std::string_view text, const TimeLayout& times) {
  constexpr double kBegins = 253'370'764'800e9;
  constexpr double kEnds = 253'402'300'800e9;
  const double time = parse_real(text).value_or(0) * static_cast<double>(times.unit.value_or(0));
  return text.starts_with("9999-") || (time >= kBegins && time <= kEnds);
}

/// JSON says what sort of value it holds, and a number is no BOOL there.
bool may_hold(Type type, Cell::Kind kind) {
  if (kind == Cell::Kind::boolean) return type == Type::boolean;
  if (kind == Cell::Kind::number) return type != Type::boolean;
  return kind != Cell::Kind::nested;
}

}  // namespace

Decoder::Decoder(Options options, BatchProducer producer)
    : options_(std::move(options)), producer_(std::move(producer)), events_(options_.schema) {
  for (const auto& [start, end] : options_.times.fields) {
    time_slots_.push_back({fields_.add(start), end.empty() ? kNoSlot : fields_.add(end)});
  }
  for (std::size_t column = 0; column < options_.schema.size(); ++column) {
    const Field& field = options_.schema[column];
    if (options_.reads[column]) columns_.push_back({column, fields_.add(field.name), field.type});
  }
  words_.resize(columns_.size());
}

bool Decoder::add(const TextRecord& record) {
  std::optional<Time> cti;
  if (!record.problem.empty()) {
    problem_ = record.problem;
  } else if (is_event(record)) {
    if (add_event(record)) return false;
  } else if (record.cells[kCtiSlot].is_blank() || time_slots_.empty()) {
    return false;
  } else if (std::ranges::any_of(time_slots_, [&](TimeSlots time) {
               return !record.cells[time.start].is_blank();
             })) {
    problem_ = "the record is both a CTI and an event; give each a line of its own";
  } else {
    cti = read_time(record.cells, kCtiSlot, Role::end);
  }
  send();
  if (cti) {
    // Only the end of the input is a CTI at forever: records after this one are late, not an error.
    producer_.cti(std::min(*cti, kForever - 1));
  } else {
    producer_.bad_record(record.line, std::move(problem_), std::string(record.text));
  }
  return true;
}

void Decoder::send() {
  if (events_.size() == 0) return;
  EventBatch events = events_.take();
  events.edge_ids = std::exchange(edge_ids_, ColumnBuilder(Type::string)).share();
  events.texts = std::exchange(texts_, ColumnBuilder(Type::string)).share();
  events.lines = std::exchange(lines_, {}).share();
  producer_.push(std::move(events));
}

bool Decoder::add_event(const TextRecord& record) {
  const std::optional<Lifetime> lifetime = read_lifetime(record.cells);
  if (!lifetime) return false;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!read_value(record.cells[columns_[i].slot], columns_[i], words_[i])) return false;
  }

  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Cell& cell = record.cells[columns_[i].slot];
    ColumnBuilder& column = events_.columns()[columns_[i].column];
    if (column.type() == Type::string) {
      cell.is_null() ? column.add_null() : column.add_string(cell.text);
    } else {
      cell.is_blank() ? column.add_null() : column.add_integer(words_[i]);
    }
  }
  if (const Cell& id = record.cells[kIdSlot]; !id.is_blank() || edge_ids_.size() > 0) {
    while (edge_ids_.size() < events_.size()) edge_ids_.add_null();
    id.is_blank() ? edge_ids_.add_null() : edge_ids_.add_string(id.text);
  }
  if (options_.keep_text) texts_.add_string(record.text);
  lines_.push_back(record.line);
  events_.add(lifetime->kind, lifetime->start, lifetime->end);
  return true;
}

std::optional<EventKind> Decoder::read_kind(const Cell& cell) {
  if (cell.is_blank()) return EventKind::interval;
  if (time_slots_.empty()) return refuse("an edge, in an input that is a table");
  if (same_name(cell.text, "start")) return EventKind::start_edge;
  if (same_name(cell.text, "end")) return EventKind::end_edge;
  return refuse(fmt::format("`$edge` must be `start` or `end`, not {}", quote(cell.text)));
}

std::optional<Decoder::Lifetime> Decoder::read_lifetime(const std::vector<Cell>& cells) {
  const std::optional<EventKind> kind = read_kind(cells[kEdgeSlot]);
  if (!kind) return std::nullopt;
  if (time_slots_.empty()) return Lifetime{*kind, kAlways, kForever};

  const auto has = [&](std::size_t slot) {
    return slot != kNoSlot && cells[slot].kind != Cell::Kind::missing;
  };
  auto slots = std::ranges::find_if(time_slots_, has, &TimeSlots::start);
  if (slots == time_slots_.end() && kind == EventKind::end_edge && !cells[kIdSlot].is_blank()) {
    slots = std::ranges::find_if(time_slots_, has, &TimeSlots::end);
  }
  if (slots == time_slots_.end()) {
    return refuse(
        fmt::format("the record has no {}", quote(fields_.names()[time_slots_[0].start])));
  }
  const bool is_point = kind == EventKind::interval && (options_.points || slots->end == kNoSlot);
  const bool has_end = slots->end != kNoSlot && !cells[slots->end].is_blank();
  const bool has_start = !cells[slots->start].is_blank();
  if (is_point && !has_start) return refuse(quote(fields_.names()[slots->start]) + " is null");
  if (kind == EventKind::end_edge && !has_end) return refuse("an end edge needs an end");

  const auto start = has_start ? read_time(cells, slots->start, Role::start) : kAlways;
  if (!start) return std::nullopt;
  if (is_point) return Lifetime{*kind, *start, *start + 1};
  const auto end =
      has_end && kind != EventKind::start_edge ? read_time(cells, slots->end, Role::end) : kForever;
  if (!end) return std::nullopt;
  if (!has_start && kind != EventKind::end_edge) ++infinite_times_.null_starts;
  return Lifetime{*kind, *start, *end};
}

std::optional<Time> Decoder::read_time(const std::vector<Cell>& cells, std::size_t slot,
                                       Role role) {
  const std::string_view text = trim(cells[slot].text);
  const Parsed time = parse_time(text, options_.times);
  if (time.has_value() && (role == Role::end || time.value != kForever)) return time.value;
  if (role == Role::end && (time.status == Status::too_large || same_name(text, "infinity"))) {
    if (time.status == Status::too_large && !in_year_9999(text, options_.times))
      ++infinite_times_.far_ends;
    return kForever;
  }
  return refuse_time(slot, text, time.status);
}

bool Decoder::read_value(const Cell& cell, const ColumnSlot& column, std::int64_t& word) {
  const std::string& name = options_.schema[column.column].name;
  if (column.type == Type::string) {
    if (cell.kind != Cell::Kind::text || is_utf8(cell.text)) return true;
    refuse(
        fmt::format("{} is not UTF-8 text; convert the file's encoding with `iconv`", quote(name)));
    return false;
  }
  if (cell.is_blank()) return true;
  std::optional<std::int64_t> value;
  if (column.type == Type::timestamp && options_.times.unit.value_or(0) != 0) {
    const Parsed time = parse_time(trim(cell.text), {{}, TimeKind::calendar, options_.times.unit});
    if (time.has_value()) value = time.value;
  } else if (may_hold(column.type, cell.kind)) {
    value = parse_word(cell.text, column.type);
  }
  if (!value) {
    refuse(fmt::format("{} is {}, which does not fit its type, {}{}", quote(name), quote(cell.text),
                       type_name(column.type), options_.type_advice));
  }
  word = value.value_or(0);
  return value.has_value();
}

std::nullopt_t Decoder::refuse(std::string reason) {
  problem_ = std::move(reason);
  return std::nullopt;
}

std::nullopt_t Decoder::refuse_time(std::size_t slot, std::string_view text,
                                    Parsed::Status status) {
  const bool ticks = options_.times.kind == TimeKind::ticks;
  const bool number = parse_scaled(text, 1).status != Status::invalid;
  std::string_view why = "is neither a number nor an ISO 8601 time, such as 2026-01-31T08:00:00Z";
  if (status != Status::invalid) {
    why = ticks ? "is outside the range of 64 bits" : "is outside the years 1678 to 2261";
  } else if (number && ticks) {
    why = "is not a whole number of ticks; if it counts from 1970, set `unit`, such as 's'";
  } else if (number) {
    why = "is a number among calendar times; if it counts from 1970, set `unit`, such as 's'";
  } else if (text.size() >= 10 && text[4] == '-' && text[7] == '-' && !ticks) {
    why = "is not a date and time that exists, written like 2026-01-31T08:00:00Z";
  } else if (std::ranges::none_of(text, is_digit)) {
    why = "is not a time; if it means no value in delimited text, set `null` to it";
  } else if (ticks && parse_timestamp(text).status != Status::invalid) {
    why = "is a calendar time among plain numbers; if those count from 1970, set `unit`";
  }
  const bool wrong_unit = status != Status::invalid && number && !ticks;
  return refuse(fmt::format("{} is {}, which {}{}", quote(fields_.names()[slot]), quote(text), why,
                            wrong_unit ? "; is `unit` right?" : ""));
}

}  // namespace whilst
