#pragma once

#include <map>
#include <tuple>
#include <whilst/row.hpp>

#include "engine/expr/evaluate.hpp"
#include "engine/expr/functions.hpp"

namespace whilst {

namespace scalar {

/// A `T` made from its text, such as a pattern or a time zone. It lasts until the next call. Those
/// that were made lately are remembered, since nearly every row has the same.
template <class T>
const T& prepared(std::string_view text) {
  constexpr std::size_t kMostKept = 256;
  thread_local std::map<std::string, T, std::less<>> kept;
  thread_local const std::pair<const std::string, T>* last = nullptr;
  if (last != nullptr && last->first == text) return last->second;
  last = nullptr;
  auto found = kept.find(text);
  if (found == kept.end()) {
    if (kept.size() == kMostKept) kept.clear();
    found = kept.try_emplace(std::string(text), text).first;
  }
  last = &*found;
  return last->second;
}

template <class T>
struct Parameter {
  static constexpr Type kType = detail::type_of<T>();
  static constexpr FunctionTable::Check kCheck = nullptr;
  static T read(const Column& column, std::size_t row) {
    return detail::get_scalar<T>(column, row, {});
  }
};

template <class T>
struct Parameter<const T&> {
  static constexpr Type kType = Type::string;
  static constexpr FunctionTable::Check kCheck = [](std::string_view text) { prepared<T>(text); };
  static const T& read(const Column& column, std::size_t row) {
    return prepared<T>(column.string(row));
  }
};

template <class Result, class... Args, std::size_t... kAt>
Result call_on(Result (*function)(Args...), [[maybe_unused]] const Column* args,
               [[maybe_unused]] std::size_t row, std::index_sequence<kAt...> /*positions*/) {
  return function(Parameter<Args>::read(args[kAt], row)...);
}

/// Adds the result for one row in which no argument is null.
using Apply = std::function<void(const Column* args, std::size_t row, ColumnBuilder& result)>;

Column apply_to_rows(const Call& call, const Apply& apply);

}  // namespace scalar

inline constexpr bool kCanFail = true;

/// A call of `function` with a kernel that runs `apply` on each row in which no argument is null. A
/// row for which that adds nothing is null.
Expr call_by_row(Function function, std::vector<Expr> args, scalar::Apply apply);

/// Adds an overload that is null wherever an argument is, from plain C++ over one row. A parameter
/// of type `const T&` takes a STRING, from which the `T` is made. To make its row a bad record, a
/// function that `can_fail` throws QueryError.
template <class Result, class... Args>
void add_scalar(FunctionTable& table, std::string name, Result (*function)(Args...),
                bool can_fail = false, Function::Notation notation = Function::Notation::call) {
  const scalar::Apply apply = [function](const Column* args, std::size_t row,
                                         ColumnBuilder& result) {
    detail::add_scalar(scalar::call_on(function, args, row, std::index_sequence_for<Args...>()),
                       result);
  };
  const auto kernel = [apply](Call& call) { return scalar::apply_to_rows(call, apply); };
  table.add({scalar::Parameter<Args>::kType...},
            {std::move(name), notation, detail::type_of<Result>(), kernel, can_fail},
            {scalar::Parameter<Args>::kCheck...});
}

}  // namespace whilst
