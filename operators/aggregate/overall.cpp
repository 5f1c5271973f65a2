#include "engine/exec/open_events.hpp"
#include "operators/aggregate/aggregate_node.hpp"

namespace whilst {

namespace {

/// Takes events in any order, each as soon as its end is known, and answers when the input ends.
class Overall : public Operator {
 public:
  Overall(const AggregateLayout& layout, const OperatorContext& context)
      : layout_(layout.rows),
        aggregator_(layout, false, context),
        open_(false, context.batch_size),
        batch_size_(context.batch_size),
        always_answers_(layout.always_answers) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) override {
    least_start_ = std::min(least_start_, std::ranges::min(batch.starts));
    add(open_.hold(batch));
  }

  void on_closes(Port /*port*/, const Closes& closes, Output& /*out*/) override {
    add(open_.close(closes));
  }

  void on_cti(Port /*port*/, Time cti, Output& out) override {
    if (cti == kForever) {
      add(open_.close_all());
      if (always_answers_ && spans_.empty()) aggregator_.send_empty(out);
      is_answering_ = true;
    } else if (!always_answers_ || least_start_ != kForever) {
      out.advance(std::min(cti, least_start_));
    }
  }

  bool has_work() const override { return is_answering_; }

  void work(Output& out) override {
    for (; next_ < spans_.size() && aggregator_.unsent() < batch_size_; ++next_)
      aggregator_.emit(next_, spans_[next_], true);
    aggregator_.send(keys_, {}, out);
    is_answering_ = next_ < spans_.size();
    if (!is_answering_) out.advance(kForever);
  }

  void save(SavedState& state) const override {
    const Buffer<Group> unanswered =
        rows_where(spans_.size(), [&](Group group) { return group >= next_; });
    SavedTable& table = state.add("groups", keys_.save(unanswered));
    table.set_numbers("start", unanswered, [&](Group group) { return spans_[group].start; });
    table.set_numbers("end", unanswered, [&](Group group) { return spans_[group].end; });
    aggregator_.save_groups(unanswered, table);
    aggregator_.save(state);
    state.add("open", open_.save());
    state.put("least start", least_start_);
  }
  void restore(const SavedState& state) override {
    const SavedTable& table = state.table("groups");
    const auto starts = table.numbers("start");
    const auto ends = table.numbers("end");
    for (const Group group : keys_.restore(table)) spans_.push_back({starts[group], ends[group]});
    aggregator_.restore_groups(table);
    aggregator_.restore(state);
    open_.restore(state.table("open"));
    state.get("least start", least_start_);
  }

  std::size_t state_bytes() const override {
    return keys_.bytes() + spans_.bytes() + aggregator_.bytes() + open_.bytes();
  }

 private:
  void add(const Batch& whole) {
    if (whole.empty()) return;
    Buffer<Group> groups;
    keys_.assign(pick(whole.columns, layout_.key), whole.size(), groups);
    spans_.pad(keys_.size(), {kForever, kAlways});
    for (std::size_t row = 0; row < whole.size(); ++row) {
      Aggregator::Lifetime& span = spans_[groups[row]];
      span = {std::min(span.start, whole.starts[row]), std::max(span.end, whole.ends[row])};
    }
    aggregator_.add_rows(groups, keys_, pick(whole.columns, layout_.stored));
  }

  KeyedRows::Layout layout_;
  KeyTable keys_{true};
  Aggregator aggregator_;
  OpenEvents open_;
  std::size_t batch_size_;
  bool always_answers_;
  Buffer<Aggregator::Lifetime> spans_;  // By group.
  Time least_start_ = kForever;
  bool is_answering_ = false;
  Group next_ = 0;
};

WindowPlan plan_overall(Arguments& /*arguments*/) {
  return {.description = "OVERALL()",
          .by_start = false,
          .empties = WindowPlan::Empties::total,
          .warning = Warning{Warning::Kind::growing_state,
                             "OVERALL() answers only when its input ends, and until then its state "
                             "can only grow; TUMBLE(…) would bound it"},
          .lookback = {.kind = Lookback::Kind::merges,
                       .sources = Lookback::any_time,
                       .is_unbounded = true},
          .make = make_overall};
}

}  // namespace

std::unique_ptr<Operator> make_overall(const AggregateLayout& layout,
                                       const OperatorContext& context) {
  return std::make_unique<Overall>(layout, context);
}

WindowKind overall_window() { return {{"OVERALL", "OVERALL()"}, plan_overall}; }

}  // namespace whilst
