#include <fmt/format.h>

#include "engine/base/wide_time.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/aggregate/aggregate_node.hpp"

namespace whilst {

namespace {

/// Slides one set of aggregates along. Each row joins once and leaves once, however many windows
/// it is in.
class Hopping : public SteppedOperator {
 public:
  Hopping(Hops hops, const AggregateLayout& layout, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        hops_(hops),
        rows_(layout.rows),
        aggregator_(layout, true, context),
        sweeps_(context.batch_size) {}

 private:
  struct Members {
    RowIndex rows;
    bool is_listed;
  };

  Time start_of(RowIndex row) const { return rows_.rows().starts()[row]; }

  void begin_step(const Step& step, Output& /*out*/) override {
    rows_.admit(step.inputs[0], keys_);
    members_.pad(keys_.size(), {});
  }

  bool continue_step(Time until, Output& out) override {
    bool more = find_window(until);
    for (; more && aggregator_.unsent() < batch_size(); more = find_window(until)) give_window();
    aggregator_.send(keys_, rows_.rows().columns().share(), out);
    if (more) {
      out.advance(clamp_time(window_));
    } else if (sweeps_.due(held_bytes(), until)) {
      sweep();
    }
    return !more;
  }

  /// Moves on to the next window that may hold a row. Returns whether that is complete.
  bool find_window(Time until) {
    if (first_in_ == rows_.size()) return false;
    if (first_in_ == first_out_)
      window_ = std::max(window_, hops_.first_ending_after(start_of(first_in_)));
    return clamp_time(window_ + hops_.size) <= until;
  }

  void give_window() {
    const Time end = clamp_time(window_ + hops_.size);
    for (; first_out_ < rows_.size() && start_of(first_out_) < end; ++first_out_) join(first_out_);
    // Where windows leave gaps, a row may be in none.
    leave_before(window_);
    std::erase_if(listed_, [&](Group group) {
      return !(members_[group].is_listed = members_[group].rows > 0);
    });
    for (const Group group : listed_) aggregator_.emit(group, {clamp_time(window_), end});
    window_ += hops_.hop;
    leave_before(window_);
  }

  void join(RowIndex row) {
    const Group group = rows_.groups()[row];
    aggregator_.note(group, row, 1);
    ++members_[group].rows;
    if (!std::exchange(members_[group].is_listed, true)) listed_.push_back(group);
  }

  void leave_before(WideTime time) {
    for (; first_in_ < first_out_ && start_of(first_in_) < time; ++first_in_) {
      const Group group = rows_.groups()[first_in_];
      aggregator_.note(group, first_in_, -1);
      --members_[group].rows;
      sweeps_.note_closed(1);
    }
  }

  Time cti_after(Time until) override {
    return std::min(until, clamp_time(hops_.first_ending_after(until)));
  }

  void sweep() {
    rows_.retain(rows_where(rows_.size(), [&](RowIndex row) { return row >= first_in_; }));
    first_out_ -= std::exchange(first_in_, 0);
    const Buffer<Group> groups = drop_unused_groups(keys_, {&rows_, 1}, {});
    members_.retain(groups);
    aggregator_.retain(groups);
    listed_.clear();
    for (Group group = 0; group < members_.size(); ++group) {
      if (members_[group].is_listed) listed_.push_back(group);
    }
    sweeps_.swept_open(held_bytes(), rows_.size());
  }

  /// The rows join the aggregates again when the next window is given.
  void save_held(SavedState& state) const override {
    const Buffer<RowIndex> needed =
        rows_where(rows_.size(), [&](RowIndex row) { return row >= first_in_; });
    state.add("events", rows_.save(needed, keys_));
    aggregator_.save(state);
  }

  void restore_held(const SavedState& state) override {
    rows_.restore(state.table("events"), keys_);
    members_.pad(keys_.size(), {});
    if (reached() != kAlways) window_ = hops_.first_ending_after(reached());
    aggregator_.restore(state);
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + rows_.bytes() + members_.bytes() + aggregator_.bytes();
  }

  Hops hops_;
  KeyTable keys_{true};
  KeyedRows rows_;
  Aggregator aggregator_;
  WideTime window_ = kAlways;  // The start of the next one.
  // The rows from the first of these up to the second are in the aggregates.
  RowIndex first_in_ = 0;
  RowIndex first_out_ = 0;
  Buffer<Members> members_;    // By group.
  std::vector<Group> listed_;  // Every group that has members, and perhaps some that had.
  SweepSchedule sweeps_;
};

WindowPlan plan_hop(Arguments& arguments) {
  using Sign = Arguments::Sign;
  arguments.require_starts();
  const Hops hops{arguments.length(0, "size", Sign::positive),
                  arguments.length(1, "hop", Sign::positive),
                  arguments.length(2, "offset", Sign::any)};
  const std::string description =
      fmt::format("HOP({}, {}{})", arguments.describe(hops.size), arguments.describe(hops.hop),
                  hops.offset == 0 ? "" : ", " + arguments.describe(hops.offset));
  const Time least = clamp_time(round_down(kAlways, hops.hop, hops.offset) + hops.size);
  const auto sources = [=](Bounds window) {
    const Span live = window.span();
    return Bounds{{clamp_time(hops.first_ending_after(live.first)),
                   clamp_time(round_down(live.last, hops.hop, hops.offset) + hops.size - 1)}};
  };
  return {.description = description,
          .starts = StartRange{.function = description, .least = std::max(least, kAlways + 1)},
          .empties = WindowPlan::Empties::windows,
          .series = WindowSeries(hops),
          .lookback = {Lookback::Kind::merges, sources},
          .make = make_window<Hopping>(hops)};
}

}  // namespace

WindowKind hop_window() {
  return {{"HOP", "HOP(size, hop [, offset] [, fill => length])", 2, 3, {"fill"}}, plan_hop};
}

}  // namespace whilst
