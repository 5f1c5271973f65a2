#include <fmt/core.h>

#include "engine/exec/stepped_operator.hpp"
#include "engine/state/due_times.hpp"
#include "engine/state/row_log.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "engine/text/times.hpp"
#include "operators/common/grid.hpp"
#include "operators/common/interval_emitter.hpp"
#include "operators/common/lifetime_node.hpp"
#include "operators/common/start_range.hpp"
#include "operators/rows/stream_function.hpp"

namespace whilst {
namespace {

/// Cuts events at the bounds of a grid. It works a cell at a time, and sends a CTI after each
/// batch, so an event of very many pieces costs no memory further on.
class Chop : public SteppedOperator {
 public:
  Chop(Grid grid, const LifetimeColumns& columns, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        grid_(std::move(grid)),
        context_(context),
        parts_(columns.all, context.partition),
        sweeps_(context.batch_size) {}

 private:
  void begin_step(const Step& step, Output& /*out*/) override {
    for (const Batch& batch : step.inputs[0].batches) {
      Faults faults;
      StartRange{"chop"}.check(batch, faults);
      rows_.append(without_bad_rows(batch, faults, context_));
    }
    parts_.grow(rows_.size());
    due_.grow(rows_.size());
    for (auto row = static_cast<RowIndex>(uncut_from_.size()); row < rows_.size(); ++row) {
      uncut_from_.push_back(rows_.starts()[row]);
      due_.set(row, uncut_from_[row]);
    }
    for (const RowIndex row : rows_.close(step.inputs[0].closes)) due_.set(row, uncut_from_[row]);
    if (step.until == kForever) refuse_endless_events();
  }

  bool continue_step(Time until, Output& out) override {
    Time next = due_.earliest();
    for (; next < until && parts_.unsent() < batch_size(); next = due_.earliest()) {
      const Time bound = grid_.cell_at(next).end;
      for (const RowIndex row : due_.take_before(std::min(bound, until))) cut(row, bound, until);
    }
    parts_.send(rows_.columns(), out);
    if (next < until) {
      out.advance(next);
      return false;
    }
    if (sweeps_.due(held_bytes(), until)) sweep();
    return true;
  }

  /// Gives what is certain of the row's piece in the cell that ends at `bound`.
  void cut(RowIndex row, Time bound, Time until) {
    Time& from = uncut_from_[row];
    // An open event does not end before `until`, but may at any time after.
    if (rows_.is_open(row) && bound > until) {
      parts_.announce(row, from);
      due_.set(row, bound - 1);
      return;
    }
    const Time end = std::min(bound, rows_.ends()[row]);
    parts_.end(row, from, end);
    from = end;
    if (end < rows_.ends()[row]) {
      due_.set(row, end);
    } else {
      sweeps_.note_closed(1);
    }
  }

  void refuse_endless_events() const {
    const Time* endless = std::ranges::find(rows_.ends(), kForever);
    if (endless == rows_.ends().end()) return;
    const Time start = rows_.starts()[static_cast<std::size_t>(endless - rows_.ends().begin())];
    throw RunError(fmt::format(
        "`chop` cannot cut up an event that never ends, like the one that starts at {}; CROSS JOIN "
        "observed() first, to end it with the data",
        describe_time(start, context_.time_kind)));
  }

  Buffer<RowIndex> uncut_rows() const {
    return rows_where(rows_.size(),
                      [&](RowIndex row) { return uncut_from_[row] < rows_.ends()[row]; });
  }

  void sweep() {
    const Buffer<RowIndex> uncut = uncut_rows();
    rows_.retain(uncut);
    uncut_from_.retain(uncut);
    parts_.retain(uncut);
    due_.retain(uncut);
    sweeps_.swept(held_bytes(), {rows_.ends()});
  }

  void save_held(SavedState& state) const override {
    const Buffer<RowIndex> uncut = uncut_rows();
    SavedTable& table = state.add("events", SavedTable(rows_.gather_as_held(uncut)));
    table.set_numbers("uncut from", uncut, [&](RowIndex row) { return uncut_from_[row]; });
    parts_.save(uncut, table, state);
  }

  void restore_held(const SavedState& state) override {
    const SavedTable& table = state.table("events");
    if (table.size() > 0) rows_.append(table.events());
    uncut_from_ = table.numbers("uncut from");
    parts_.restore(table, state);
    due_.grow(rows_.size());
    for (RowIndex row = 0; row < rows_.size(); ++row) due_.set(row, uncut_from_[row]);
  }

  std::size_t held_bytes() const override {
    return rows_.bytes() + uncut_from_.bytes() + parts_.bytes() + due_.bytes();
  }

  Grid grid_;
  OperatorContext context_;
  RowLog rows_;
  Buffer<Time> uncut_from_;
  IntervalEmitter parts_;
  DueTimes due_;  // Each lies in the cell of the row's next piece.
  SweepSchedule sweeps_;
};

/// A piece has its event's start and end, but where it was cut.
Bounds bounds_before_cutting(const Grid& grid, Bounds piece) {
  const auto has_cut = [&](Span span) {
    return span.last == kForever || grid.cell_at(span.last).start >= span.first;
  };
  return {has_cut(piece.starts) ? Span{kAlways, piece.starts.last} : piece.starts,
          has_cut(piece.ends) ? Span{piece.ends.first, kForever} : piece.ends};
}

NodePtr chop(RowScope& rows, Arguments& arguments) {
  const Grid grid(arguments);
  return make_lifetime_node(
      rows.node(), {.name = "chop",
                    .detail = grid.description(),
                    .time_kind = arguments.time_kind(),
                    .pace = LifetimeOperator::Pace::by_start,
                    .can_fail = true,
                    .lifetimes = Lifetimes::unknown,
                    .lookback = Lookback{.sources = std::bind_front(bounds_before_cutting, grid)},
                    .make = [=](const LifetimeColumns& columns, const OperatorContext& context) {
                      return std::make_unique<Chop>(grid, columns, context);
                    }});
}

}  // namespace

StreamFunction chop_function() {
  return {{"chop", "chop(x, size [, offset] [, time_zone => name])", 1, 2, {"time_zone"}}, chop};
}

}  // namespace whilst
