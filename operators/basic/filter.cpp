#include "operators/basic/filter.hpp"

namespace whilst {
namespace {

class Filter : public Operator {
 public:
  Filter(Expr predicate, OperatorContext context)
      : predicate_(std::move(predicate)), context_(std::move(context)) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    Faults faults;
    const Buffer<RowIndex> rows = select_rows(predicate_, batch.columns, batch.size(), faults);
    if (!faults.empty()) context_.report_faults(batch, faults);
    out.send(rows.size() == batch.size() ? batch : batch.gather(rows));
  }

 private:
  Expr predicate_;
  OperatorContext context_;
};

}  // namespace

std::vector<ColumnSet> FilterNode::reads(const ColumnSet& wanted) const {
  ColumnSet read = wanted;
  mark_columns(predicate_, read);
  return {read};
}

Rebuilt FilterNode::rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const {
  return {make_filter(inputs[0].node, move_columns(predicate_, inputs[0].positions)),
          inputs[0].positions};
}

std::unique_ptr<Operator> FilterNode::make_operator(const OperatorContext& context) const {
  return std::make_unique<Filter>(predicate_, context);
}

NodePtr make_filter(const NodePtr& input, const Expr& predicate) {
  return is_true(predicate) ? input : std::make_shared<FilterNode>(input, predicate);
}

}  // namespace whilst
