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

/// Whether it asks only that aggregates be large enough.
bool has_only_lower_bounds(const Expr& test, const Properties& input) {
  const auto has_aggregate = [&](const Expr& expr) {
    return any_part(expr, [&](const Expr& part) {
      return is_column(part) && input.is_aggregated(part.node().position);
    });
  };
  const std::vector<Expr>& args = test.node().args;
  if (is_call_of(test, "AND") || is_call_of(test, "OR"))
    return std::ranges::all_of(args,
                               [&](const Expr& arg) { return has_only_lower_bounds(arg, input); });
  if (is_call_of(test, ">") || is_call_of(test, ">=")) return !has_aggregate(args[1]);
  if (is_call_of(test, "<") || is_call_of(test, "<=")) return !has_aggregate(args[0]);
  return !has_aggregate(test);
}

}  // namespace

bool FilterNode::reacts_to_absence(Port /*port*/, const Properties& input) const {
  return !has_only_lower_bounds(predicate_, input);
}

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
