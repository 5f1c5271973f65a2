#include "operators/lifetime/downtime.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/exec/open_events.hpp"
#include "engine/text/times.hpp"
#include "operators/common/blind_periods.hpp"
#include "operators/common/lifetime_node.hpp"

namespace whilst {
namespace {

class Unbroken : public Operator {
 public:
  void on_downtime(Time /*stop*/, Time /*restart*/) override { is_restarting_ = true; }

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    if (std::exchange(is_restarting_, false)) return;
    id_ = batch.ids[0];
    out.send(batch);
  }

  void on_closes(Port /*port*/, const Closes& closes, Output& out) override {
    if (!is_restarting_) out.send(Closes{std::vector{id_}, closes.ends});
  }

  void save(SavedState& state) const override { state.put("id", id_); }
  void restore(const SavedState& state) override { state.get("id", id_); }

 private:
  EventId id_ = kWhole;
  bool is_restarting_ = false;
};

/// Its input is later than `observed()`, so it hears of a downtime before any event that starts in
/// it.
class Deferred : public Operator {
 public:
  Deferred(Time warm_up, Time reach, std::size_t batch_size)
      : warm_up_(warm_up), reach_(reach), batch_size_(batch_size), open_(true, batch_size) {}

  void on_downtime(Time stop, Time restart) override {
    blind_.add(stop, add_clamped(restart, std::max(warm_up_, std::min(reach_, restart - stop))));
    const Batch held = std::exchange(open_, {true, batch_size_}).save().events();
    if (!held.empty()) open_.hold(deferred(held));
  }

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    blind_.empty() ? out.send(batch) : send_what_is_left(open_.hold(deferred(batch)), out);
  }

  void on_closes(Port /*port*/, const Closes& closes, Output& out) override {
    send_what_is_left(open_.close(closes), out);
    out.send(closes);
  }

  void on_cti(Port /*port*/, Time cti, Output& out) override {
    blind_.forget_before(cti);
    out.send(open_.release_before(cti));
    out.advance(cti);
  }

  void save(SavedState& state) const override {
    blind_.save(state);
    state.add("open", open_.save());
  }

  void restore(const SavedState& state) override {
    blind_.restore(state);
    open_.restore(state.table("open"));
  }

  std::size_t state_bytes() const override { return open_.bytes(); }

 private:
  Batch deferred(Batch batch) const {
    Buffer<Time> starts(batch.size());
    std::ranges::transform(batch.starts, starts.data(),
                           [&](Time start) { return blind_.put_off(start); });
    batch.starts = starts.share();
    return batch;
  }

  static void send_what_is_left(const Batch& whole, Output& out) {
    out.send(whole.gather(rows_where(
        whole.size(), [&](RowIndex row) { return whole.starts[row] < whole.ends[row]; })));
  }

  Time warm_up_;
  Time reach_;
  std::size_t batch_size_;
  BlindPeriods blind_;
  OpenEvents open_;
};

class Heard : public Operator {
 public:
  void on_downtime(Time stop, Time restart) override { downtimes_.emplace_back(stop, restart); }

  void on_batch(Port /*port*/, const Batch& windows, Output& out) override {
    out.send(windows.gather(rows_where(windows.size(), [&](RowIndex row) {
      return std::ranges::none_of(downtimes_, [&](const auto& downtime) {
        return windows.starts[row] < downtime.second && downtime.first < windows.ends[row];
      });
    })));
  }

  void on_cti(Port /*port*/, Time cti, Output& out) override {
    std::erase_if(downtimes_, [&](const auto& downtime) { return downtime.second <= cti; });
    out.advance(cti);
  }

  void save(SavedState& state) const override { state.put("downtimes", downtimes_); }
  void restore(const SavedState& state) override { state.get("downtimes", downtimes_); }

 private:
  std::vector<std::pair<Time, Time>> downtimes_;
};

}  // namespace

NodePtr make_unbroken(const NodePtr& observed) {
  return make_lifetime_node(observed, {.name = "unbroken",
                                       .detail = "across restarts",
                                       .lookback = {.kind = Lookback::Kind::nothing},
                                       .make = [](const LifetimeColumns& /*columns*/,
                                                  const OperatorContext& /*context*/) {
                                         return std::make_unique<Unbroken>();
                                       }});
}

NodePtr make_deferred(const NodePtr& input, Time warm_up, Time reach) {
  const auto sources = [](Bounds result) {
    return Bounds{{kAlways, result.starts.last}, result.ends};
  };
  return make_lifetime_node(
      input, {.name = "deferred",
              .detail = fmt::format("{} {} after a restart", reach > 0 ? "at most" : "until",
                                    format_duration(std::max(warm_up, reach))),
              .pace = LifetimeOperator::Pace::by_cti,
              .lookback = {.sources = sources, .is_implied = true},
              .make = [=](const LifetimeColumns& /*columns*/, const OperatorContext& context) {
                return std::make_unique<Deferred>(warm_up, reach, context.batch_size);
              }});
}

NodePtr make_heard(const NodePtr& windows) {
  return make_lifetime_node(
      windows, {.name = "heard",
                .detail = "in full",
                .lookback = {.is_implied = true},
                .make = [](const LifetimeColumns& /*columns*/, const OperatorContext& /*context*/) {
                  return std::make_unique<Heard>();
                }});
}

}  // namespace whilst
