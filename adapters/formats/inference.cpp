#include "adapters/formats/inference.hpp"

#include <algorithm>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kAbsent = SIZE_MAX;

std::size_t first_present(std::span<const std::size_t> slots, const std::vector<Cell>& cells) {
  for (const std::size_t slot : slots) {
    if (cells[slot].kind != Cell::Kind::missing) return slot;
  }
  return kAbsent;
}

}  // namespace

void Inference::see(const TextRecord& record) {
  if (!record.problem.empty()) {
    saw_bad_record_ = true;
    return;
  }
  readers_.turn_to(record.file);
  if (!is_event(record)) {
    see_time(record.cells, kCtiSlot);
    if (times_ && times_->kind == TimeKind::any) times_->kind = first_kind_;
    return;
  }
  if (!times_) {
    std::vector<std::string> present;
    for (std::size_t slot = 0; slot < record.cells.size(); ++slot) {
      if (record.cells[slot].kind != Cell::Kind::missing) present.push_back(fields_.names()[slot]);
    }
    // An edge is timed, even one that gives nothing but its id and its end.
    if (!record.cells[kEdgeSlot].is_blank() && !options_.shape) options_.shape = InputShape::edge;
    times_ = TimeLayout::choose(options_, present);
  }
  if (slots_.size() < fields_.names().size()) add_slots();
  ++events_;
  see_event(record.cells, record.line);
  if (times_->kind == TimeKind::any) times_->kind = first_kind_;
}

bool Inference::see(RecordBlock& block, std::string_view file) {
  keep_whole_events(block);
  if (!knows_kind_of_time() || block.rows() < RecordBlock::kLeastRows) return false;
  if (slots_.size() < fields_.names().size()) add_slots();
  if (!is_like_its_first(block)) return false;
  TextRecord first;
  first.line = block.lines()[0];
  first.file = file;
  first.cells.resize(fields_.names().size());
  for (const std::size_t slot : block.slots()) first.cells[slot] = block.field(slot)[0].cell();
  see(first);
  events_ += block.rows() - 1;

  const auto [start, end] = times_in(first.cells);
  for (const std::size_t slot : block.slots()) {
    if (slot < kWireFields.size() || slot == start || slot == end) continue;
    const RecordBlock::Pieces pieces = block.field(slot);
    const CellReader& cells = reader(slot);
    Slot& own = slots_[slot];
    for (std::size_t row = 1; row < pieces.size(); ++row) {
      own.is_column |= pieces[row].kind != Cell::Kind::missing;
      if (own.guess.is_plainly_text() && pieces[row].kind != Cell::Kind::nested) continue;
      own.guess.see(pieces[row].cell(), block.lines()[row], cells);
    }
  }
  return true;
}

/// Whether all its records have the same time fields, and no name has two spellings.
bool Inference::is_like_its_first(const RecordBlock& block) const {
  const auto is_missing = [](const auto& piece) { return piece.kind == Cell::Kind::missing; };
  const auto is_in_only_some = [&](std::size_t slot) {
    return std::ranges::any_of(block.field(slot), is_missing);
  };
  const auto differs = [&](const TimeSlots& choice) {
    return std::ranges::any_of(choice.start, is_in_only_some) ||
           std::ranges::any_of(choice.end, is_in_only_some);
  };
  return std::ranges::none_of(time_slots_, differs) &&
         std::ranges::all_of(block.slots(), [&](auto slot) { return slots_[slot].twin == slot; });
}

void Inference::add_slots() {
  for (std::size_t slot = slots_.size(); slot < fields_.names().size(); ++slot) {
    const auto first = first_spellings_.emplace(lower_case(fields_.names()[slot]), slot).first;
    slots_.push_back({.guess = {}, .twin = first->second});
  }
  find_time_slots();
}

void Inference::find_time_slots() {
  const auto spellings = [&](const std::string& name) {
    std::vector<std::size_t> found;
    for (std::size_t slot = 0; slot < slots_.size() && !name.empty(); ++slot) {
      const std::string& spelling = fields_.names()[slot];
      if (same_name(spelling, name))
        found.insert(spelling == name ? found.begin() : found.end(), slot);
    }
    return found;
  };
  time_slots_.clear();
  for (const auto& [start, end, end_is_length] : times().fields)
    time_slots_.push_back({spellings(start), spellings(end)});
}

std::pair<std::size_t, std::size_t> Inference::times_in(const std::vector<Cell>& cells) {
  std::size_t start = kAbsent;
  std::size_t end = kAbsent;
  for (std::size_t i = 0; i < time_slots_.size(); ++i) {
    const TimeSlots& choice = time_slots_[i];
    start = first_present(choice.start, cells);
    if (start != kAbsent || end == kAbsent) end = first_present(choice.end, cells);
    if (start == kAbsent) continue;
    saw_interval_ |= !times().fields[i].end.empty();
    break;
  }
  return {start, end};
}

void Inference::see_event(const std::vector<Cell>& cells, std::int64_t line) {
  const auto [start, end] = times_in(cells);
  for (const std::size_t slot : {start, end}) {
    if (slot == kAbsent) continue;
    slots_[slot].is_time = true;
    if (slot == start || !options_.end_is_length) see_time(cells, slot);
  }
  for (std::size_t slot = kWireFields.size(); slot < cells.size(); ++slot) {
    if (cells[slot].kind == Cell::Kind::missing || slot == start || slot == end) continue;
    slots_[slot].is_column = true;
    TypeGuess& guess = slots_[slot].guess;
    guess.see(cells[slot], line, reader(slot));
    if (reads_times_ && guess.has_times()) reader(slot).time(cells[slot], TimeKind::calendar);
    Slot& first = slots_[slots_[slot].twin];
    first.twins_meet |= std::exchange(first.last_record, events_) == events_;
  }
}

void Inference::see_time(const std::vector<Cell>& cells, std::size_t slot) {
  if (reads_times_) reader(slot).time(cells[slot], TimeKind::calendar);
  if (first_kind_ != TimeKind::any || has_no_value(cells[slot])) return;
  first_kind_ = reader(slot).kind_of_time(cells[slot]);
  saw_bad_record_ |= first_kind_ == TimeKind::any;
}

void Inference::finish(const std::optional<std::vector<std::string>>& header) {
  if (events_ > 0) return;
  empty_ = true;
  blank_ = !header;
  if (blank_) {
    times_ = TimeLayout::choose(options_, std::vector<std::string>{"start"});
    if (times_->kind == TimeKind::any) times_->kind = first_kind_;
    return;
  }
  // A header with no rows still names the fields, as one row of nulls would.
  TextRecord nulls;
  nulls.cells.resize(fields_.names().size(), {Cell::Kind::no_value});
  see(nulls);
}

const Setting* Inference::unseen_time_option() const {
  if (time_slots_.empty()) return nullptr;
  if (time_slots_[0].start.empty() && (options_.time || options_.start)) {
    return options_.time ? &*options_.time : &*options_.start;
  }
  return time_slots_[0].end.empty() && options_.end ? &*options_.end : nullptr;
}

bool Inference::lacks_ends() const {
  if (time_slots_.empty() || options_.shape || times().fields[0].end.empty()) return false;
  return !time_slots_[0].start.empty() && time_slots_[0].end.empty();
}

bool Inference::has_untyped_column(const std::function<bool(const std::string&)>& matters) const {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].is_column && slots_[slot].guess.has_no_values() &&
        matters(fields_.names()[slot]))
      return true;
  }
  return false;
}

bool Inference::has_uniform_times() const {
  const auto is_met = [](const TimeSlots& choice) { return !choice.start.empty(); };
  return std::ranges::count_if(time_slots_, is_met) <= 1;
}

std::vector<Inference::Slot> Inference::merged_slots() const {
  std::vector<Slot> merged = slots_;
  for (std::size_t slot = 0; slot < merged.size(); ++slot) {
    Slot& first = merged[merged[slot].twin];
    if (merged[slot].twin == slot || first.twins_meet || !first.is_column) continue;
    first.guess.merge(merged[slot].guess);
    merged[slot].is_column = false;
  }
  return merged;
}

std::vector<TypeGuess> Inference::guesses() const {
  std::vector<TypeGuess> all;
  for (const Slot& slot : merged_slots()) {
    if (slot.is_column) all.push_back(slot.guess);
  }
  return all;
}

Schema Inference::columns() const {
  const std::vector<Slot> merged = merged_slots();
  Schema schema;
  for (std::size_t slot = 0; slot < merged.size(); ++slot) {
    if (merged[slot].is_column)
      schema.push_back({fields_.names()[slot], merged[slot].guess.type()});
  }
  return schema;
}

const TypeGuess* Inference::guess_of(std::string_view column) const {
  const auto slot = static_cast<std::size_t>(std::ranges::find(fields_.names(), column) -
                                             fields_.names().begin());
  return slot < slots_.size() ? &slots_[slot].guess : nullptr;
}

std::vector<std::string> Inference::time_fields() const {
  std::vector<std::string> names;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].is_time) names.push_back(fields_.names()[slot]);
  }
  return names;
}

std::vector<std::string> Inference::all_fields() const {
  return {fields_.names().begin() + kWireFields.size(), fields_.names().end()};
}

}  // namespace whilst
