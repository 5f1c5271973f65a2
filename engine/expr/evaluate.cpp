#include "engine/expr/evaluate.hpp"

#include <algorithm>

#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

Column evaluate_wanted(const Expr& expr, const Call::Input& input, const Mask& wanted) {
  const ExprNode& node = expr.node();
  if (is_literal(expr)) return Column::repeat(node.value, input.size);
  if (is_column(expr)) return input.columns[node.position];
  Call call(node, input, wanted);
  return node.function->kernel(call);
}

Column true_or_failing(Call& call) {
  Faults faults;
  const Column condition = call.try_arg(0, faults);
  Buffer<std::int64_t> result(call.size(), 0);
  for (const RowIndex row : true_rows(condition)) result[row] = 1;
  for (const Fault& fault : faults) result[fault.row] = 1;
  return {Type::boolean, result.share()};
}

void forgive_ruled_out(const Expr& predicate, const Call::Input& input) {
  if (!is_call_of(predicate, "AND")) return;
  for (const Expr& term : conjuncts(predicate)) {
    if (!is_pure(term)) continue;
    const Column open = evaluate_wanted(may_hold(term), input, {});
    std::erase_if(*input.faults, [&](const Fault& fault) { return !open.boolean(fault.row); });
  }
}

}  // namespace

Expr may_hold(const Expr& condition) {
  return make_call(Function{.name = std::string(kMayHold),
                            .result = Type::boolean,
                            .kernel = true_or_failing,
                            .catches = true},
                   {condition});
}

Buffer<RowIndex> true_rows(const Column& booleans) {
  if (booleans.nulls().empty()) return kernels::rows_between(booleans.words(), 1, -1);
  const std::int64_t* words = booleans.words().data();
  const std::uint8_t* nulls = booleans.nulls().data();
  return rows_where(booleans.size(),
                    [=](RowIndex row) { return std::cmp_greater(words[row], nulls[row]); });
}

Column evaluate(const Expr& expr, std::span<const Column> columns, std::size_t size,
                Faults& faults) {
  return evaluate_wanted(expr, {columns, size, &faults}, {});
}

Buffer<RowIndex> select_rows(const Expr& predicate, std::span<const Column> columns,
                             std::size_t size, Faults& faults) {
  const Function* function = predicate.node().function.get();
  Call call(predicate.node(), {columns, size, &faults}, {});
  Buffer<RowIndex> rows = function != nullptr && function->select != nullptr
                              ? function->select(call)
                              : true_rows(evaluate(predicate, columns, size, faults));
  if (faults.empty()) return rows;
  rows = without_faults(rows, faults);
  forgive_ruled_out(predicate, {columns, size, &faults});
  return rows;
}

Buffer<RowIndex> without_faults(Rows rows, Faults& faults) {
  std::ranges::stable_sort(faults, {}, &Fault::row);
  faults.erase(std::ranges::unique(faults, {}, &Fault::row).begin(), faults.end());
  Buffer<RowIndex> kept;
  for (const RowIndex row : rows) {
    if (!std::ranges::binary_search(faults, row, {}, &Fault::row)) kept.push_back(row);
  }
  return kept;
}

Column Call::arg(std::size_t index) const { return masked_arg(index, wanted_); }

Column Call::masked_arg(std::size_t index, const Mask& wanted) const {
  return evaluate_wanted(node_.args[index], input_, wanted);
}

Column Call::try_arg(std::size_t index, Faults& faults) const {
  return evaluate(node_.args[index], input_.columns, input_.size, faults);
}

void Call::fail(std::size_t row, std::string reason) const {
  if (wants(row)) input_.faults->push_back({static_cast<RowIndex>(row), std::move(reason)});
}

Mask either_null(const Column& a, const Column& b) {
  if (a.nulls().empty()) return b.nulls();
  if (b.nulls().empty()) return a.nulls();
  Buffer<std::uint8_t> nulls(a.size());
  std::transform(a.nulls().begin(), a.nulls().end(), b.nulls().begin(), nulls.data(),
                 std::bit_or<>());
  return nulls.share();
}

std::shared_ptr<const Function> opaque_function(std::string name, RowFunction function,
                                                Type result) {
  const auto kernel = [function = std::move(function)](Call& call) {
    std::vector<Column> values;
    values.reserve(call.arity());
    for (std::size_t i = 0; i < call.arity(); ++i) values.push_back(call.arg(i));
    ColumnBuilder results(call.function().result);
    for (std::size_t row = 0; row < call.size(); ++row) {
      try {
        call.wants(row) ? function(values, row, results) : results.add_null();
      } catch (const RunError& error) {
        call.fail(row, error.what());
        results.add_null();
      }
      if (results.size() != row + 1) throw RunError("an opaque function must add one value a row");
    }
    return results.share();
  };
  return std::make_shared<const Function>(Function{.name = std::move(name),
                                                   .result = result,
                                                   .kernel = kernel,
                                                   .can_fail = true,
                                                   .pure = false});
}

Expr call_opaque(RowFunction function, Type result, std::vector<Expr> args) {
  return make_call(opaque_function("opaque", std::move(function), result), std::move(args));
}

}  // namespace whilst
