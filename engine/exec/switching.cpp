#include "engine/exec/switching.hpp"

namespace whilst {

class Switching : public SteppedOperator {
 public:
  Switching(std::size_t ports, std::size_t batch_size, MakeStepped quick, MakeStepped steady)
      : SteppedOperator(ports, batch_size),
        make_quick_(std::move(quick)),
        make_steady_(std::move(steady)),
        current_(make_quick_()) {}

  void resume(Output& out) override { current_->resume(out); }

 private:
  static constexpr const char* kSwitched = "has switched";

  void begin_step(const Step& step, Output& out) override {
    // It is asked only between steps, so it is not trusted with a large one.
    constexpr std::size_t kMostEvents = 16'384;
    if (!has_switched_ &&
        (current_->is_overwhelmed() || step.events() > std::min(4 * batch_size(), kMostEvents))) {
      SavedState state;
      current_->save_held(state);
      take_over(true, state, current_->reached_);
    }
    current_->start_step(step, out);
  }

  void take_over(bool by_steady, const SavedState& state, Time reached) {
    has_switched_ = by_steady;
    current_ = by_steady ? make_steady_() : make_quick_();
    current_->reached_ = reached;
    current_->restore_held(state);
  }

  bool continue_step(Time until, Output& out) override {
    return current_->continue_step(until, out);
  }
  Time cti_after(Time until) override { return current_->cti_after(until); }
  std::size_t held_bytes() const override { return current_->held_bytes(); }

  void save_held(SavedState& state) const override {
    // All partitions must save the same names, whether or not they have switched.
    if (has_switched_) make_quick_()->save_held(state);
    current_->save_held(state);
    state.put_greatest(kSwitched, has_switched_ ? 1 : 0);
  }
  void restore_held(const SavedState& state) override {
    std::uint64_t has_switched = 1;
    if (state.has(kSwitched)) state.get(kSwitched, has_switched);
    take_over(has_switched != 0, state, reached());
  }

  MakeStepped make_quick_;
  MakeStepped make_steady_;
  std::unique_ptr<SteppedOperator> current_;
  bool has_switched_ = false;
};

std::unique_ptr<Operator> make_switching(std::size_t ports, std::size_t batch_size,
                                         MakeStepped quick, MakeStepped steady) {
  return std::make_unique<Switching>(ports, batch_size, std::move(quick), std::move(steady));
}

}  // namespace whilst
