#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/data/batch.hpp"
#include "engine/expr/node.hpp"

namespace whilst {

/// A row on which an expression failed.
struct Fault {
  RowIndex row;
  std::string reason;
};
using Faults = std::vector<Fault>;

/// One byte a row, each 0 or 1.
using Mask = Array<std::uint8_t>;

/// Computes an expression for `size` rows. A row that fails is added to `faults`, perhaps more
/// than once, and its result means nothing. Columns that the expression does not read may be empty.
Column evaluate(const Expr& expr, std::span<const Column> columns, std::size_t size,
                Faults& faults);

/// The rows for which `predicate` is true and does not fail. A row does not fail if one of the
/// predicate's conjuncts rules it out, whatever their order.
Buffer<RowIndex> select_rows(const Expr& predicate, std::span<const Column> columns,
                             std::size_t size, Faults& faults);

/// Sorts `faults` by row, keeping the first of each, and returns `rows` without theirs.
Buffer<RowIndex> without_faults(Rows rows, Faults& faults);

/// What a kernel sees of one call. It asks for each argument, so that AND, OR, CASE and coalesce
/// can say which rows they need: a failure in any other row does not count.
class Call {
 public:
  struct Input {
    std::span<const Column> columns;
    std::size_t size;
    Faults* faults;
  };

  /// An empty `wanted` stands for all rows.
  Call(const ExprNode& node, Input input, Mask wanted)
      : node_(node), input_(input), wanted_(std::move(wanted)) {}

  std::size_t size() const { return input_.size; }
  std::size_t arity() const { return node_.args.size(); }
  const Function& function() const { return *node_.function; }
  bool wants(std::size_t row) const { return wanted_.empty() || wanted_[row] != 0; }

  /// Null unless the argument is a literal.
  const Value* constant(std::size_t index) const {
    return is_literal(node_.args[index]) ? &node_.args[index].node().value : nullptr;
  }
  Column arg(std::size_t index) const;
  /// The values are right at least in the rows for which `needed(row)` holds.
  template <class Needed>
  Column arg(std::size_t index, Needed needed) const {
    if (!node_.args[index].node().can_fail) return arg(index);
    Buffer<std::uint8_t> mask(size());
    for (std::size_t row = 0; row < size(); ++row) mask[row] = wants(row) && needed(row);
    return masked_arg(index, mask.share());
  }

  /// Its failures go to `faults`, and are not the call's.
  Column try_arg(std::size_t index, Faults& faults) const;

  void fail(std::size_t row, std::string reason) const;

 private:
  Column masked_arg(std::size_t index, const Mask& wanted) const;

  const ExprNode& node_;
  Input input_;
  Mask wanted_;
};

/// What `call_opaque` calls. Calls of one such function with equal arguments count as equal.
std::shared_ptr<const Function> opaque_function(std::string name, RowFunction function,
                                                Type result);

/// True where the condition, which must be pure, is true or fails. It does not fail itself.
Expr may_hold(const Expr& condition);
inline constexpr std::string_view kMayHold = "may_hold";

Buffer<RowIndex> true_rows(const Column& booleans);

/// Null where either column is.
Mask either_null(const Column& a, const Column& b);

}  // namespace whilst
