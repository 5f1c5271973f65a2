// The operator of MATCH_RECOGNIZE, which keeps the rows and the keys for a Recognizer.

#include "engine/state/sweep_schedule.hpp"
#include "operators/common/start_range.hpp"
#include "operators/pattern/match_node.hpp"
#include "operators/pattern/measures.hpp"

namespace whilst {
namespace {

class PatternMatch : public SteppedOperator {
 public:
  PatternMatch(const MatchSpec& spec, const Schema& input, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        spec_(spec),
        stored_(members(spec.stored_columns(input.size()))),
        columns_(input.size()),
        rows_({.key = spec.key, .stored = stored_, .reads_ends = false}),
        recognizer_(spec, context.batch_size, [this](const Matches& found) { send(found); }),
        measures_(spec),
        sweeps_(context.batch_size),
        context_(context) {}

  /// Senders need as long to catch up as they were cut off.
  void on_downtime(Time stop, Time restart) override {
    if (!spec_.heeds_downtimes) return;
    recognizer_.blind_periods().forget_before(reached());
    recognizer_.blind_periods().add(stop,
                                    add_clamped(restart, std::min(spec_.within, restart - stop)));
  }

 private:
  void begin_step(const Step& step, Output& out) override {
    out_ = &out;
    rows_.admit(step.inputs[0], keys_);
    for (const Batch& batch : step.inputs[0].batches) add_labels_of(spec_, batch, labels_);
    look_at_rows();
    recognizer_.take(rows_.first_new(), rows_.groups());
    recognizer_.advance(step.until);
    if (Faults faults = recognizer_.take_faults(); !faults.empty()) {
      without_faults({}, faults);
      context_.report_faults({.starts = rows_.rows().starts().share()}, faults);
    }
    std::ranges::fill(columns_, Column());
  }

  void look_at_rows() {
    for (std::size_t i = 0; i < stored_.size(); ++i)
      columns_[stored_[i]] = rows_.rows().columns().share(i);
    recognizer_.look_at(view(), keys_.size());
  }

  PatternRows view() { return {columns_, rows_.rows().starts(), {labels_.data(), labels_.size()}}; }

  void send(const Matches& found) {
    auto [events, groups, faults] = measures_.of(found, view());
    for (RowIndex& each : std::span(groups.data(), groups.size())) each = found.list[each].group;
    const std::vector<Column> key = keys_.keys(groups);
    events.columns.insert(events.columns.begin(), key.begin(), key.end());
    sweeps_.note_closed(found.list.size());
    out_->send(without_bad_rows(events, faults, context_));
  }

  bool continue_step(Time until, Output& /*out*/) override {
    if (sweeps_.due(held_bytes(), until)) sweep(until);
    return true;
  }

  Time cti_after(Time until) override { return std::min(recognizer_.earliest_start(), until); }

  void sweep(Time time) {
    const Buffer<RowIndex> held = recognizer_.held_rows();
    const Buffer<RowIndex> numbers = renumbering(rows_.size(), held);
    rows_.retain(held);
    labels_.retain(held);
    Buffer<std::uint8_t> is_needed(keys_.size(), 0);
    for (const Group group : recognizer_.needed_groups(time)) is_needed[group] = 1;
    recognizer_.renumber(numbers, drop_unused_groups(keys_, {&rows_, 1}, std::move(is_needed)));
    recognizer_.look_at(view(), keys_.size());
    Buffer<Time> deadlines(rows_.size());
    std::ranges::transform(rows_.rows().starts(), deadlines.data(),
                           [&](Time start) { return add_clamped(start, spec_.within); });
    sweeps_.swept(held_bytes(), {deadlines});
  }

  void save_held(SavedState& state) const override {
    const Buffer<RowIndex> held = recognizer_.held_rows();
    state.add("events", rows_.save(held, keys_)).set_numbers("labels", held, [&](RowIndex row) {
      return labels_[row];
    });
    const Buffer<Group> groups = recognizer_.needed_groups(reached());
    recognizer_.save(groups, state.add("groups", keys_.save(groups)));
    recognizer_.blind_periods().save(state);
  }

  void restore_held(const SavedState& state) override {
    recognizer_.blind_periods().restore(state);
    keys_.restore(state.table("groups"));
    rows_.restore(state.table("events"), keys_);
    labels_ = state.table("events").numbers<LabelSet>("labels");
    look_at_rows();
    recognizer_.restore(state.table("groups"), rows_.groups());
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + rows_.bytes() + labels_.bytes() + recognizer_.bytes();
  }

  MatchSpec spec_;
  std::vector<std::size_t> stored_;
  std::vector<Column> columns_;  // Within a step: the stored ones, where the input has them.
  KeyTable keys_{true};
  KeyedRows rows_;
  Buffer<LabelSet> labels_;  // By row.
  Recognizer recognizer_;
  Measures measures_;
  SweepSchedule sweeps_;
  OperatorContext context_;
  Output* out_ = nullptr;  // Within a step.
};

}  // namespace

void add_labels_of(const MatchSpec& spec, const Batch& rows, Buffer<LabelSet>& labels) {
  const std::span sets(labels.extend(rows.size()), rows.size());
  std::ranges::fill(sets, 0);
  for (Label label = 0; label < spec.conditions.size(); ++label) {
    const std::size_t column = spec.conditions[label].column;
    const LabelSet bit = LabelSet{1} << label;
    if (column == kDropped) {
      for (LabelSet& set : sets) set |= bit;
    } else {
      for (const RowIndex row : true_rows(rows.columns[column])) sets[row] |= bit;
    }
  }
}

std::unique_ptr<Operator> make_match(const MatchSpec& spec, const Schema& input,
                                     const OperatorContext& context) {
  return std::make_unique<PatternMatch>(spec, input, context);
}

}  // namespace whilst
