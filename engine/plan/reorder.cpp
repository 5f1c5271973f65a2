#include "engine/plan/reorder.hpp"

#include "engine/data/order.hpp"
#include "engine/state/spilling_sort.hpp"

namespace whilst {
namespace {

class Reorder : public Operator {
 public:
  Reorder(std::vector<std::size_t> ties, const OperatorContext& context)
      : ties_(std::move(ties)), batch_size_(context.batch_size), held_(context.sort_space) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) override { held_.add(batch); }
  void on_cti(Port /*port*/, Time cti, Output& /*out*/) override { cti_ = cti; }
  bool has_work() const override { return reached_ < cti_; }
  bool can_hold_back() const override { return held_.has_spilled(); }

  void work(Output& out) override {
    // Room for a little more than one batch, or each CTI would leave a sliver for a second step.
    reached_ = held_.limit_for(batch_size_ + batch_size_ / 2, cti_);
    out.send(sort_ties(held_.take_before(reached_), ties_));
    out.advance(reached_);
  }

  void save(SavedState& state) const override {
    state.put("reached", reached_, cti_);
    state.add("events", SavedTable(held_.held()));
  }
  void restore(const SavedState& state) override {
    state.get("reached", reached_, cti_);
    held_.add(state.table("events").events());
  }

  std::size_t state_bytes() const override { return held_.bytes(); }

 private:
  std::vector<std::size_t> ties_;
  std::size_t batch_size_;
  SpillingSort held_;
  Time cti_ = kAlways;
  Time reached_ = kAlways;
};

/// The rows of a table all have one start, and so are in order as they come. It copies them, as
/// sorting would, so that those which wait further on hold no text but their own.
class TableOrder : public Operator {
 public:
  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    work(out);
    BatchBuilder copy;
    copy.append(batch);
    out.send(copy.share());
  }
  void on_cti(Port /*port*/, Time cti, Output& out) override {
    cti_ = cti;
    work(out);
  }

  /// A checkpoint may have the rows that a Reorder held.
  bool has_work() const override { return !restored_.empty(); }
  void work(Output& out) override {
    out.send(std::exchange(restored_, {}));
    out.advance(cti_);
  }

  void save(SavedState& state) const override {
    state.put("reached", cti_, cti_);
    state.add("events", SavedTable(Batch()));
  }
  void restore(const SavedState& state) override {
    Time reached = kAlways;
    state.get("reached", reached, cti_);
    restored_ = state.table("events").events();
  }

 private:
  Batch restored_;
  Time cti_ = kAlways;
};

class ReorderNode : public PlanNode {
 public:
  ReorderNode(const NodePtr& input, std::vector<std::size_t> ties)
      : PlanNode(input->schema(), {input}), ties_(std::move(ties)) {}

  std::string_view kind() const override { return "reorder"; }
  std::string meaning() const override { return column_list("with ties by ", schema(), ties_); }
  bool waits_for_ctis() const override { return true; }
  bool sorts() const override { return true; }
  Properties gives(std::span<const Properties> inputs) const override {
    Properties given = inputs[0];
    given.order = Order::by_start;
    return given;
  }
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override {
    ColumnSet read = wanted;
    mark(ties_, read);
    return {read};
  }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    return {make_reorder(inputs[0].node, moved(ties_, inputs[0].positions)), inputs[0].positions};
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override {
    if (time_kind() == TimeKind::timeless && ties_.empty()) return std::make_unique<TableOrder>();
    return std::make_unique<Reorder>(ties_, context);
  }

 private:
  std::vector<std::size_t> ties_;
};

}  // namespace

NodePtr make_reorder(const NodePtr& input, std::vector<std::size_t> ties) {
  return std::make_shared<ReorderNode>(input, std::move(ties));
}

bool is_reorder(const PlanNode& node) { return node.as<ReorderNode>() != nullptr; }

}  // namespace whilst
