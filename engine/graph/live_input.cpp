#include "engine/graph/live_input.hpp"

#include "engine/exec/splice.hpp"

namespace whilst {
namespace {

/// The other readings report what is late or bad, and fail the run if they are to.
std::shared_ptr<const InputSpec> never_failing(InputSpec spec) {
  if (spec.late() == Late::fail) spec.options.late = Late::drop;
  spec.options.on_error = OnError::skip;
  return std::make_shared<const InputSpec>(std::move(spec));
}

std::vector<std::size_t> all_columns(const InputSpec& spec) {
  return members(ColumnSet(spec.number_column() + 1, true));
}

using StoredSchema = std::vector<std::pair<std::string, Type>>;

StoredSchema stored(const Schema& schema) {
  StoredSchema fields;
  for (const Field& field : schema) fields.emplace_back(field.name, field.type);
  return fields;
}

}  // namespace

bool has_other_field(const Schema& fields, const Schema& known) {
  return std::ranges::any_of(
      fields, [&](const Field& field) { return std::ranges::count(known, field) == 0; });
}

LiveInput::LiveInput(const InputSpec& spec, std::vector<std::size_t> key, TimeKind kind,
                     std::size_t batch_size)
    : spec_(never_failing(spec)), ingress_(spec_, {}, {batch_size, kind}), out_(batch_size) {
  out_.connect(live_, 0, out_);
  redeclare(spec, std::move(key));
}

Time LiveInput::complete_from(const InputSpec& next) const {
  return std::max(live_.complete_from(), end_of_loss(spec_->numbered_schema(), next.schema));
}

/// A point is soon over, so it is let go of rather than given a null that it never had.
Time LiveInput::end_of_loss(const Schema& from, const Schema& to) const {
  if (!has_other_field(to, from)) return kAlways;
  const Batch events = live_.events();
  Time last = kAlways;
  for (std::size_t row = 0; row < events.size(); ++row) {
    if (is_point(events, row)) last = std::max(last, events.ends[row]);
  }
  return last;
}

void LiveInput::rearrange_from(const Schema& from, const Schema& to) {
  if (from == to) return;
  if (const Time end = end_of_loss(from, to); end != kAlways) live_.note_loss(end);
  live_.rearrange(from, to);
}

void LiveInput::redeclare(const InputSpec& spec, std::vector<std::size_t> key) {
  rearrange_from(spec_->numbered_schema(), spec.numbered_schema());
  spec_ = never_failing(spec);
  const Schema key_before = std::exchange(key_, pick(spec.schema, key));
  ingress_.redeclare(spec_, all_columns(spec), std::move(key));
  if (key_ != key_before && live_.has_open_events()) ingress_.rekey(live_.events());
}

Batch LiveInput::events_for(const InputNode& reading) const {
  const Batch all = live_.events();
  if (all.empty()) return {};
  return all.with_columns(
      rearrange(all.columns, spec_->numbered_schema(), reading.schema(), all.size()));
}

std::size_t LiveInput::count_after(Time time) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      live_.events().ends, [=](Time end) { return end > time || end == kForever; }));
}

SavedState LiveInput::save() const {
  SavedState state;
  ingress_.save(state);
  out_.save(state);
  live_.save(state);
  state.put("columns", stored(spec_->numbered_schema()), stored(key_));
  return state;
}

void LiveInput::restore(const SavedState& state) {
  ingress_.restore(state);
  out_.restore(state);
  live_.restore(state);
  // A script may declare other columns than it did, and be the same query.
  StoredSchema columns;
  StoredSchema key;
  state.get("columns", columns, key);
  Schema saved;
  for (const auto& [name, type] : columns) saved.push_back({name, type});
  rearrange_from(saved, spec_->numbered_schema());
  if (key != stored(key_) && live_.has_open_events()) ingress_.rekey(live_.events());
}

void LiveInput::follow(const Ingress& other) {
  ingress_.follow(other);
  const Time cti = other.stats().cti;
  out_.advance(cti);
  if (cti == kAlways && other.stats().events == 0) return;
  const bool has_only_points = spec_->options.points && other.open_starts().empty();
  live_.note_loss(has_only_points ? add_clamped(cti, spec_->delay()) : kForever);
}

}  // namespace whilst
