#include "operators/basic/filter.hpp"

#include "engine/expr/shared_parts.hpp"

namespace whilst {
namespace {

class Filter : public Operator {
 public:
  Filter(SharedParts predicate, OperatorContext context)
      : predicate_(std::move(predicate)), context_(std::move(context)) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    Faults faults;
    std::vector<Column> shared;
    const Buffer<RowIndex> rows = select_rows(
        predicate_.expressions()[0], predicate_.columns(batch, shared), batch.size(), faults);
    if (!faults.empty()) context_.report_faults(batch, faults);
    out.send(rows.size() == batch.size() ? batch : batch.gather(rows));
  }

 private:
  SharedParts predicate_;
  OperatorContext context_;
};

}  // namespace

std::vector<ColumnSet> FilterNode::reads(const ColumnSet& wanted) const {
  ColumnSet read = wanted;
  mark_columns(predicate_, read);
  return {read};
}

Rebuilt FilterNode::rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const {
  return {std::make_shared<FilterNode>(inputs[0].node,
                                       move_columns(predicate_, inputs[0].positions), is_screened_),
          inputs[0].positions};
}

std::unique_ptr<Operator> FilterNode::make_operator(const OperatorContext& context) const {
  return std::make_unique<Filter>(SharedParts({predicate_}, schema().size()), context);
}

NodePtr make_filter(const NodePtr& input, const Expr& predicate) {
  return is_true(predicate) ? input : std::make_shared<FilterNode>(input, predicate);
}

}  // namespace whilst
