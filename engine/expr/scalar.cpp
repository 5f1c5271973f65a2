#include "engine/expr/scalar.hpp"

#include <algorithm>

namespace whilst {

Column scalar::apply_to_rows(const Call& call, const Apply& apply) {
  std::vector<Column> args;
  for (std::size_t i = 0; i < call.arity(); ++i) args.push_back(call.arg(i));
  ColumnBuilder result(call.function().result);
  result.reserve(call.size());
  const bool has_nulls =
      std::ranges::any_of(args, [](const Column& arg) { return !arg.nulls().empty(); });
  for (std::size_t row = 0; row < call.size(); ++row) {
    const auto is_null = [=](const Column& arg) { return arg.is_null(row); };
    try {
      if (call.wants(row) && !(has_nulls && std::ranges::any_of(args, is_null)))
        apply(args.data(), row, result);
    } catch (const Error& error) {
      call.fail(row, error.what());
    }
    if (result.size() == row) result.add_null();
  }
  return result.share();
}

Expr call_by_row(Function function, std::vector<Expr> args, scalar::Apply apply) {
  function.kernel = [apply = std::move(apply)](Call& call) {
    return scalar::apply_to_rows(call, apply);
  };
  return make_call(std::move(function), std::move(args));
}

}  // namespace whilst
