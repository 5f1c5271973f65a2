#pragma once

#include "engine/exec/open_events.hpp"
#include "engine/exec/operator.hpp"

namespace whilst {

/// An operator that holds whole events, and answers when its input ends.
class UntilTheEnd : public Operator {
 public:
  explicit UntilTheEnd(std::size_t batch_size) : open_(false, batch_size) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) override {
    least_start_ = std::min(least_start_, std::ranges::min(batch.starts));
    hold(open_.hold(batch));
  }

  void on_closes(Port /*port*/, const Closes& closes, Output& /*out*/) override {
    hold(open_.close(closes));
  }

  void on_cti(Port /*port*/, Time cti, Output& out) override {
    if (cti != kForever) {
      out.advance(std::min(cti, least_start_));
      return;
    }
    hold(open_.close_all());
    answer(out);
  }

  void save(SavedState& state) const override {
    state.put("least start", least_start_);
    state.add("open", open_.save());
    state.add("events", SavedTable(held()));
  }

  void restore(const SavedState& state) override {
    state.get("least start", least_start_);
    open_.restore(state.table("open"));
    hold(state.table("events").events());
  }

  std::size_t state_bytes() const override { return open_.bytes() + held_bytes(); }

 private:
  /// There may be none.
  virtual void hold(const Batch& whole) = 0;
  virtual Batch held() const = 0;
  virtual std::size_t held_bytes() const = 0;
  /// It must advance the CTI to kForever, at once or in `work`.
  virtual void answer(Output& out) = 0;

  OpenEvents open_;
  Time least_start_ = kForever;
};

}  // namespace whilst
