#include "operators/join/matcher.hpp"

namespace whilst {
namespace {

class InnerJoin : public SteppedOperator {
 public:
  InnerJoin(JoinLayout layout, const OperatorContext& context)
      : SteppedOperator(2, context.batch_size), matcher_(std::move(layout), context) {}

 private:
  void begin_step(const Step& step, Output& out) override {
    out.send(matcher_.begin_step(step).closes);
  }

  bool continue_step(Time /*until*/, Output& out) override {
    const Pairs pairs = matcher_.next_pairs();
    if (!pairs.lifetimes.empty()) out.send(pairs.lifetimes.with_columns(matcher_.outputs(pairs)));
    if (!matcher_.step_done()) return false;
    matcher_.end_step();
    return true;
  }

  void save_held(SavedState& state) const override { matcher_.save(state); }

  void restore_held(const SavedState& state) override { matcher_.restore(state, reached()); }

  std::size_t held_bytes() const override { return matcher_.bytes(); }

  Matcher matcher_;
};

std::unique_ptr<Operator> make_inner_join(JoinLayout layout, const OperatorContext& context) {
  return std::make_unique<InnerJoin>(std::move(layout), context);
}

}  // namespace

const JoinKind kInnerJoin{"inner join", JoinKind::Gives::pairs, Order::by_start, true,
                          make_inner_join};

}  // namespace whilst
