#include "operators/aggregate/empty_windows.hpp"

#include <deque>
#include <numeric>
#include <unordered_map>

#include "engine/data/order.hpp"
#include "engine/exec/stepped_operator.hpp"
#include "engine/state/key_table.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/common/lifetime_node.hpp"

namespace whilst {
namespace {

/// Gives each window once time has passed its end.
class WindowSource : public SteppedOperator {
 protected:
  using Window = WindowSeries::Window;

  WindowSource(WindowSeries series, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size), series_(std::move(series)) {}

  const WindowSeries& series() const { return series_; }
  bool is_full() const { return results_.size() >= batch_size(); }
  void give(Window window) { results_.push_back(window); }
  void send(std::vector<Column> columns, Output& out) {
    out.send(Batch{.starts = array_of(results_, &Window::start),
                   .ends = array_of(results_, &Window::end),
                   .columns = std::move(columns)});
    results_.clear();
  }

  Time cti_after(Time until) final {
    return std::min(until, series_.first_ending_after(until).start);
  }

 private:
  WindowSeries series_;
  Buffer<Window> results_;
};

/// It keeps one time for each key, and forgets the key once no window is due.
class WindowsAfter : public WindowSource {
 public:
  WindowsAfter(const WindowSeries& series, Time length, const OperatorContext& context)
      : WindowSource(series, context), length_(length), sweeps_(context.batch_size) {}

 private:
  /// In place of the last point of a key that is not listed.
  static constexpr Time kForgotten = kForever;

  void begin_step(const Step& step, Output& /*out*/) override {
    for (const Batch& batch : step.inputs[0].batches) {
      keys_.assign(batch.columns, batch.size(), groups_);
      starts_.append(batch.starts);
    }
    last_points_.pad(keys_.size(), kForgotten);
  }

  bool continue_step(Time until, Output& out) override {
    Buffer<Group> given;
    bool has_window = false;
    while (!is_full() && (has_window = find_window(until))) give_window(given);
    if (!given.empty()) send(keys_.keys(given), out);
    if (has_window) {
      out.advance(std::min(window_.start,
                           next_ < starts_.size() ? cti_after(starts_[next_]) : cti_after(until)));
      return false;
    }
    groups_.clear();
    starts_.clear();
    next_ = 0;
    if (sweeps_.due(held_bytes(), until)) sweep();
    return true;
  }

  /// Takes in the points up to the end of the next window. Returns whether that is complete.
  bool find_window(Time until) {
    if (listed_.empty() && next_ < starts_.size())
      window_ = series().first_ending_after(starts_[next_]);
    for (; next_ < starts_.size() && starts_[next_] < window_.end; ++next_) {
      if (std::exchange(last_points_[groups_[next_]], starts_[next_]) == kForgotten)
        listed_.push_back(groups_[next_]);
    }
    return !listed_.empty() && window_.end <= until;
  }

  void give_window(Buffer<Group>& given) {
    const Window next = series().first_starting_from(add_clamped(window_.start, 1));
    sweeps_.note_closed(std::erase_if(listed_, [&](Group group) {
      Time& last = last_points_[group];
      const Time limit = add_clamped(last, length_);
      if (last < window_.start && window_.start < limit) {
        give(window_);
        given.push_back(group);
      }
      if (limit <= next.start) last = kForgotten;
      return last == kForgotten;
    }));
    window_ = next;
  }

  void sweep() {
    std::ranges::sort(listed_);
    keys_.retain(listed_);
    last_points_.retain(listed_);
    std::iota(listed_.begin(), listed_.end(), 0);
    sweeps_.swept_open(held_bytes(), listed_.size());
  }

  void save_held(SavedState& state) const override {
    state.add("groups", keys_.save(listed_)).set_numbers("last point", listed_, [&](Group group) {
      return last_points_[group];
    });
  }

  void restore_held(const SavedState& state) override {
    const SavedTable& table = state.table("groups");
    for (const Group group : keys_.restore(table)) listed_.push_back(group);
    last_points_ = table.numbers("last point");
    if (!listed_.empty()) window_ = series().first_ending_after(reached());
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + last_points_.bytes() + listed_.size() * sizeof(Group);
  }

  Time length_;
  KeyTable keys_{true};
  Buffer<Time> last_points_;   // By group.
  std::vector<Group> listed_;  // The keys that may yet get a window.
  Window window_{kAlways, kAlways};
  // The points of the step, and how many have been taken in.
  Buffer<Group> groups_;
  Buffer<Time> starts_;
  std::size_t next_ = 0;
  SweepSchedule sweeps_;
};

class WindowsWithin : public WindowSource {
 public:
  WindowsWithin(const WindowSeries& series, const OperatorContext& context)
      : WindowSource(series, context) {}

 private:
  /// What is left of an event.
  struct Rest {
    Time start;
    Time end;
    EventId id;

    auto fields() { return std::tie(start, end, id); }
  };

  void begin_step(const Step& step, Output& /*out*/) override {
    for (const Batch& batch : step.inputs[0].batches) {
      for (std::size_t row = 0; row < batch.size(); ++row)
        events_.push_back(
            {batch.starts[row], batch.ends[row], batch.ids.empty() ? kWhole : batch.ids[row]});
    }
    const Closes& closes = step.inputs[0].closes;
    std::unordered_map<EventId, Time> ends;
    for (std::size_t i = 0; i < closes.ids.size(); ++i) ends[closes.ids[i]] = closes.ends[i];
    for (Rest& event : events_) {
      if (const auto end = ends.find(event.id); end != ends.end()) event.end = end->second;
    }
  }

  bool continue_step(Time until, Output& out) override {
    while (!is_full() && find_window(until)) {
      give(window_);
      events_.front().start = window_.start + 1;
    }
    const bool is_done = !is_full();
    send({}, out);
    if (!is_done) out.advance(window_.start);
    return is_done;
  }

  /// Moves on to the next window that fits. Returns whether there is one, and it is complete.
  bool find_window(Time until) {
    for (; !events_.empty(); events_.pop_front()) {
      const Rest& event = events_.front();
      if (event.start > window_.start) window_ = series().first_starting_from(event.start);
      if (window_.end <= event.end && window_.end != kForever) return window_.end <= until;
    }
    return false;
  }

  void save_held(SavedState& state) const override { state.put("events", events_); }
  void restore_held(const SavedState& state) override { state.get("events", events_); }
  std::size_t held_bytes() const override { return events_.size() * sizeof(Rest); }

  std::deque<Rest> events_;
  Window window_{kAlways, kAlways};
};

NodePtr make_window_source(const NodePtr& input, const char* name, std::string detail,
                           const Lookback& lookback, decltype(LifetimeOperator::make) make) {
  return make_lifetime_node(input,
                            {.name = name,
                             .detail = std::move(detail),
                             .pace = LifetimeOperator::Pace::by_start,
                             .columns = {.key = members(ColumnSet(input->schema().size(), true))},
                             .lifetimes = Lifetimes::windows,
                             .lookback = lookback,
                             .make = std::move(make)});
}

}  // namespace

NodePtr make_windows_after(const NodePtr& points, const WindowSeries& series, Time length,
                           std::string detail) {
  const auto sources = [=](Bounds window) {
    const Span live = window.span();
    return Bounds{{add_clamped(series.first_ending_after(live.first).start, -length),
                   series.first_starting_from(live.last).end}};
  };
  return make_window_source(
      points, "empty windows", std::move(detail),
      {.kind = Lookback::Kind::follows, .sources = sources},
      [=](const LifetimeColumns& /*columns*/, const OperatorContext& context) {
        return std::make_unique<WindowsAfter>(series, length, context);
      });
}

NodePtr make_windows_within(const NodePtr& events, const WindowSeries& series, std::string detail) {
  const auto sources = [=](Bounds window) {
    const Span live = window.span();
    return Bounds::live_in(
        {series.first_ending_after(live.first).start, series.first_starting_from(live.last).end});
  };
  return make_window_source(
      events, "empty windows", std::move(detail),
      {.kind = Lookback::Kind::merges, .sources = sources},
      [=](const LifetimeColumns& /*columns*/, const OperatorContext& context) {
        return std::make_unique<WindowsWithin>(series, context);
      });
}

}  // namespace whilst
