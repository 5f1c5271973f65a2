// Window functions over the events of each key, in order of start.

#include "engine/exec/stepped_operator.hpp"
#include "engine/plan/plan_node.hpp"
#include "engine/state/due_times.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/common/start_range.hpp"
#include "operators/over/window_functions.hpp"
#include "operators/rows/twins.hpp"

namespace whilst {
namespace {

/// With the key, so that twins come together.
std::vector<std::size_t> columns_of_twins(const OverSpec& spec) {
  std::vector<std::size_t> columns = spec.ties.value_or(std::vector<std::size_t>());
  columns.insert(columns.end(), spec.key.begin(), spec.key.end());
  for (const SortColumn& key : spec.order) columns.push_back(key.position);
  return columns;
}

Closes both_closes(const Closes& first, const Closes& second) {
  if (second.empty()) return first;
  ClosesBuilder all;
  for (const Closes* some : {&first, &second}) {
    for (std::size_t i = 0; i < some->size(); ++i) all.add(some->ids[i], some->ends[i]);
  }
  return all.take();
}

/// Each event keeps its lifetime. Unless the functions look ahead, it leaves in its own step, and
/// only the columns that they read are stored.
class OverSequence : public SteppedOperator {
 public:
  OverSequence(const OverSpec& spec, const Schema& input, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        spec_(spec),
        waits_(spec.looks_ahead()),
        stored_(members(waits_ ? ColumnSet(input.size(), true) : spec.columns_read(input.size()))),
        columns_(input.size()),
        rows_({.key = spec.key, .stored = stored_, .reads_ends = waits_}),
        order_(spec, spec.key),
        functions_(spec, input),
        twins_(columns_of_twins(spec), context.inputs[0].lanes),
        sweeps_(context.batch_size),
        context_(context) {}

 private:
  struct Sequence {
    OrderedPartition partition;
    Time last_start = kAlways;

    auto fields() { return std::tie(partition, last_start); }
  };

  void begin_step(const Step& step, Output& out) override {
    Batch batch = in_sequence(step.inputs[0].batches);
    Closes closes = step.inputs[0].closes;
    if (spec_.ties) {
      batch = twins_.admit(std::move(batch));
      closes = both_closes(closes, twins_.close(closes, step.until));
    }
    rows_.admit({batch.empty() ? std::vector<Batch>() : std::vector{batch}, closes}, keys_);
    sequences_.resize(keys_.size());
    due_.grow(keys_.size());
    if (waits_) is_waiting_.pad(rows_.size(), 1);
    if (keys_.size() > 0) evaluate(batch, step.until, out);
    out.send(closes);
  }

  Batch in_sequence(std::span<const Batch> batches) {
    BatchBuilder all;
    for (const Batch& batch : batches.size() > 1 ? batches : batches.first(0)) all.append(batch);
    Batch batch = batches.size() == 1 ? batches[0] : all.share();
    batch.records = {};
    if (order_.is_empty() || std::ranges::adjacent_find(batch.starts) == batch.starts.end())
      return batch;
    order_.look_at(batch.columns);
    Buffer<RowIndex> rows = all_rows(batch.size());
    for (std::size_t first = 0, last = 0; first < batch.size(); first = last) {
      while (last < batch.size() && batch.starts[last] == batch.starts[first]) ++last;
      if (last - first > 1) order_.sort(std::span(rows).subspan(first, last - first));
    }
    return std::ranges::is_sorted(rows) ? batch : batch.gather(rows);
  }

  void evaluate(const Batch& batch, Time until, Output& out) {
    const Buffer<Time>& starts = rows_.rows().starts();
    for (std::size_t i = 0; i < stored_.size(); ++i)
      columns_[stored_[i]] = rows_.rows().columns().share(i);
    order_.look_at(columns_);
    functions_.look_at(columns_, starts);
    for (RowIndex first = rows_.first_new(), last = first; first < rows_.size(); first = last) {
      for (; last < rows_.size() && starts[last] == starts[first]; ++last) append(last);
      for (RowIndex row = first; row < last; ++row) go_on(rows_.groups()[row], starts[row] + 1);
    }
    if (until == kForever) {
      for (Group group = 0; group < sequences_.size(); ++group) end_sequence(group);
    }
    for (const Group group : due_.take_before(until)) {
      const bool has_lapsed = WideTime{sequences_[group].last_start} + spec_.within <= until;
      has_lapsed&& spec_.within != kForever ? end_sequence(group) : go_on(group, until);
    }
    send(batch, out);
    std::ranges::fill(columns_, Column());
  }

  void append(RowIndex row) {
    constexpr RowIndex kAhead = 8;
    if (row + kAhead < rows_.size())
      sequences_[rows_.groups()[row + kAhead]].partition.entries.prefetch();
    const Group group = rows_.groups()[row];
    const Time start = rows_.rows().starts()[row];
    auto& [partition, last_start] = sequences_[group];
    if (spec_.within != kForever && WideTime{last_start} + spec_.within <= start)
      functions_.finish(partition, group);
    const std::int64_t size = partition.entries.size();
    partition_bytes_ -= partition.bytes();
    functions_.append(
        partition, row,
        size > 0 && last_start == start && order_.are_peers(partition.entries[size - 1].row, row));
    partition_bytes_ += partition.bytes();
    last_start = start;
  }

  /// If nothing waits it evaluates one row, so that the results keep the order of the events.
  void go_on(Group group, Time horizon) {
    auto& [partition, last_start] = sequences_[group];
    horizon = std::min(horizon, kForever - 1);
    while (functions_.evaluate_next(partition, group, horizon) && waits_) {
    }
    functions_.trim(partition);
    if (waits_ || spec_.within != kForever) set_timer(group);
  }

  /// For the last tick that has to pass before the sequence lapses, or a frame is complete.
  void set_timer(Group group) {
    const auto& [partition, last_start] = sequences_[group];
    WideTime due = spec_.within == kForever ? kForever : WideTime{last_start} + spec_.within - 1;
    const WindowFrame& frame = spec_.frame;
    if (partition.has_waiting_rows() && frame.unit == WindowFrame::Unit::range && frame.to) {
      const Time start = rows_.rows().starts()[partition.entries[partition.at.next].row];
      due = std::min(due, WideTime{start} + frame.to->integer());
    }
    due_.set(group, clamp_time(due));
  }

  void end_sequence(Group group) {
    functions_.finish(sequences_[group].partition, group);
    due_.set(group, kForever);
    sweeps_.note_closed(1);
  }

  void send(const Batch& batch, Output& out) {
    auto [rows, values, faults] = functions_.take(keys_.size());
    if (rows.empty()) return;
    Batch results = batch;
    if (waits_) {
      results = rows_.rows().gather_as_held(rows);
      for (const RowIndex row : rows) is_waiting_[row] = 0;
    } else if (rows.size() < batch.size()) {
      for (RowIndex& row : rows) row -= rows_.first_new();
      results = batch.gather(rows);
    }
    results.columns.insert(results.columns.end(), values.begin(), values.end());
    out.send(without_bad_rows(results, faults, context_));
  }

  bool continue_step(Time until, Output& /*out*/) override {
    if (sweeps_.due(held_bytes(), until)) sweep();
    return true;
  }

  Time cti_after(Time until) override {
    while (first_waiting_ < is_waiting_.size() && is_waiting_[first_waiting_] == 0)
      ++first_waiting_;
    return first_waiting_ < is_waiting_.size() ? rows_.rows().starts()[first_waiting_] : until;
  }

  /// Those that the sequences hold, which from then on know them by their numbers among those.
  static Buffer<RowIndex> renumber_rows(std::vector<Sequence>& sequences, std::size_t rows) {
    Buffer<std::uint8_t> is_held(rows, 0);
    for (Sequence& each : sequences)
      each.partition.for_each_row([&](RowIndex row) { is_held[row] = 1; });
    Buffer<RowIndex> held = rows_where(rows, [&](RowIndex row) { return is_held[row] != 0; });
    const Buffer<RowIndex> numbers = renumbering(rows, held);
    for (Sequence& each : sequences)
      each.partition.for_each_row([&](RowIndex& row) { row = numbers[row]; });
    return held;
  }

  /// A rank goes on counting though it holds no row.
  bool is_under_way(Group group) const { return sequences_[group].partition.entries.size() > 0; }

  void sweep() {
    const Buffer<RowIndex> held = renumber_rows(sequences_, rows_.size());
    rows_.retain(held);
    if (waits_) is_waiting_.retain(held);
    first_waiting_ = 0;
    Buffer<std::uint8_t> is_needed(keys_.size());
    for (Group group = 0; group < keys_.size(); ++group)
      is_needed[group] = is_under_way(group) ? 1 : 0;
    const Buffer<Group> groups = drop_unused_groups(keys_, {&rows_, 1}, std::move(is_needed));
    retain(sequences_, groups);
    due_.retain(groups);
    functions_.retain(groups);
    count_partition_bytes();
    sweeps_.swept_open(held_bytes(), groups.size());
  }

  void count_partition_bytes() {
    partition_bytes_ = 0;
    for (const Sequence& each : sequences_) partition_bytes_ += each.partition.bytes();
  }

  void save_held(SavedState& state) const override {
    std::vector<Sequence> sequences = sequences_;
    state.add("events", rows_.save(renumber_rows(sequences, rows_.size()), keys_));
    const Buffer<Group> groups =
        rows_where(keys_.size(), [&](Group group) { return is_under_way(group); });
    SavedTable& table = state.add("groups", keys_.save(groups));
    table.set("sequence",
              {packed_column(groups, [&](Group group, Packer& out) { out(sequences[group]); })});
    functions_.save(groups, table, state);
    twins_.save(state);
  }

  void restore_held(const SavedState& state) override {
    const SavedTable& table = state.table("groups");
    keys_.restore(table);
    rows_.restore(state.table("events"), keys_);
    sequences_.resize(table.size());
    due_.grow(table.size());
    if (waits_) is_waiting_.pad(rows_.size(), 0);
    for (Group group = 0; group < table.size(); ++group) {
      Unpacker{table.columns("sequence").at(0).string(group)}(sequences_[group]);
      const OrderedPartition& partition = sequences_[group].partition;
      for (std::int64_t i = partition.at.next; i < partition.entries.size(); ++i)
        is_waiting_[partition.entries[i].row] = 1;
      set_timer(group);
    }
    count_partition_bytes();
    functions_.restore(table, state);
    twins_.restore(state);
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + rows_.bytes() + sequences_.size() * sizeof(Sequence) + partition_bytes_ +
           functions_.bytes() + twins_.bytes();
  }

  OverSpec spec_;
  bool waits_;
  std::vector<std::size_t> stored_;
  std::vector<Column> columns_;  // Within a step: the stored ones, where the input has them.
  KeyTable keys_{true};
  KeyedRows rows_;
  RowOrder order_;
  WindowFunctions functions_;
  Twins twins_;
  std::vector<Sequence> sequences_;  // By group.
  std::size_t partition_bytes_ = 0;
  DueTimes due_;                     // By group.
  Buffer<std::uint8_t> is_waiting_;  // By row, if any can wait.
  RowIndex first_waiting_ = 0;
  SweepSchedule sweeps_;
  OperatorContext context_;
};

}  // namespace

std::unique_ptr<Operator> make_over_sequence(const OverSpec& spec, const Schema& input,
                                             const OperatorContext& context) {
  return std::make_unique<OverSequence>(spec, input, context);
}

}  // namespace whilst
