#include "engine/expr/scalar.hpp"

#include <algorithm>

namespace whilst::scalar {

Column apply_to_rows(const Call& call, const Apply& apply) {
  std::vector<Column> args;
  for (std::size_t i = 0; i < call.arity(); ++i) args.push_back(call.arg(i));
  ColumnBuilder result(call.function().result);
  result.reserve(call.size());
  for (std::size_t row = 0; row < call.size(); ++row) {
    const auto is_null = [=](const Column& arg) { return arg.is_null(row); };
    try {
      if (call.wants(row) && std::ranges::none_of(args, is_null)) apply(args.data(), row, result);
    } catch (const QueryError& error) {
      call.fail(row, error.what());
    }
    if (result.size() == row) result.add_null();
  }
  return result.share();
}

}  // namespace whilst::scalar
