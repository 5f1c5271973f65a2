#include "engine/plan/reorder.hpp"

#include "engine/state/sort_buffer.hpp"

namespace whilst {
namespace {

class Reorder : public Operator {
 public:
  explicit Reorder(std::size_t batch_size) : batch_size_(batch_size) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) override { held_.add(batch); }
  void on_cti(Port /*port*/, Time cti, Output& /*out*/) override { cti_ = cti; }
  bool has_work() const override { return reached_ < cti_; }

  void work(Output& out) override {
    // Room for a little more than one batch, or each CTI would leave a sliver for a second step.
    reached_ = held_.limit_for(batch_size_ + batch_size_ / 2, cti_);
    out.send(held_.take_before(reached_));
    out.advance(reached_);
  }

  std::size_t state_bytes() const override { return held_.bytes(); }

 private:
  std::size_t batch_size_;
  SortBuffer held_;
  Time cti_ = kAlways;
  Time reached_ = kAlways;
};

class ReorderNode : public PlanNode {
 public:
  explicit ReorderNode(const NodePtr& input) : PlanNode(input->schema(), {input}) {}

  std::string_view kind() const override { return "reorder"; }
  bool waits_for_ctis() const override { return true; }

  Properties gives(std::span<const Properties> inputs) const override {
    return {Order::by_start, inputs[0].distribution, inputs[0].lanes};
  }

  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override { return {wanted}; }

  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    return {make_reorder(inputs[0].node), inputs[0].positions};
  }

  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override {
    return std::make_unique<Reorder>(context.batch_size);
  }
};

}  // namespace

NodePtr make_reorder(const NodePtr& input) { return std::make_shared<ReorderNode>(input); }

}  // namespace whilst
