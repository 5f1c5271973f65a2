#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <whilst/array.hpp>
#include <whilst/expr.hpp>

namespace whilst {

class Call;

/// An operator or a function, for arguments of particular types.
struct Function {
  enum class Notation : std::uint8_t { call, infix, prefix, postfix, cast, in_list, case_when };

  std::string name;
  Notation notation = Notation::call;
  Type result = Type::null;
  /// Empty for a call that only stands in for an operator while a query is being built.
  std::function<Column(Call&)> kernel{};
  /// Whether it can make a row a bad record, or has effects. Such a call is never moved or dropped.
  bool can_fail = false;
  /// Whether its name and its arguments' values say all there is to know of it.
  bool pure = true;
  /// For the function's maker, who must recognize it by name.
  std::shared_ptr<const void> attachment{};
  /// Optional: the rows for which the kernel would give true, found without making that column.
  Buffer<RowIndex> (*select)(Call&) = nullptr;
  /// Whether the failures of its arguments stop with it.
  bool catches = false;
  /// Tells it from others of its name, in any process. It is not shown.
  std::size_t variant = 0;
};

/// Tells apart the rows that nested lambdas see while a query is being built. In a plan node every
/// column has kInputRow, and its position counts through the node's inputs.
using RowId = std::uint64_t;
inline constexpr RowId kInputRow = 0;

struct ExprNode {
  enum class Kind : std::uint8_t { literal, column, call };

  Kind kind = Kind::literal;
  Type type = Type::null;
  Value value{};
  RowId row = kInputRow;
  std::size_t position = 0;
  std::shared_ptr<const Function> function{};
  std::vector<Expr> args{};
  // Of the whole tree.
  bool can_fail = false;
  std::size_t size = 1;
  std::size_t depth = 1;
};

inline constexpr std::size_t kMaxExprDepth = 500;
inline constexpr std::size_t kMaxExprSize = 200'000;

Expr column_ref(std::size_t position, Type type, RowId row = kInputRow);

/// A call whose arguments already have the right types. A pure one of literals becomes a literal,
/// unless it fails. Throws QueryError past the limits above.
Expr make_call(std::shared_ptr<const Function> function, std::vector<Expr> args);
Expr make_call(Function function, std::vector<Expr> args);

inline bool is_literal(const Expr& expr) { return expr.node().kind == ExprNode::Kind::literal; }
inline bool is_column(const Expr& expr) { return expr.node().kind == ExprNode::Kind::column; }
bool is_call_of(const Expr& expr, std::string_view name);
bool is_true(const Expr& expr);
/// Whether every call in it is.
bool is_pure(const Expr& expr);

/// Calls `visitor` on every node, parents first.
void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor);
/// Whether `test` holds of any node.
bool any_part(const Expr& expr, const std::function<bool(const Expr&)>& test);

/// Puts what `replace` returns, which must be of the same type, in the place of each outermost part
/// for which it returns anything.
Expr replace_parts(const Expr& expr,
                   const std::function<std::optional<Expr>(const Expr&)>& replace);

/// Sets `used[position]` for every column that is read.
void mark_columns(const Expr& expr, std::vector<bool>& used);
/// Puts what `replace` returns, which must be of the same type, in the place of each column.
Expr replace_columns(const Expr& expr, const std::function<Expr(const ExprNode&)>& replace);
/// Moves the column at each position `p` to `positions[p]`.
Expr move_columns(const Expr& expr, std::span<const std::size_t> positions);

/// The terms of a chain of ANDs, from left to right, without any that are simply true.
std::vector<Expr> conjuncts(const Expr& predicate);
/// True if there are no terms.
Expr conjunction(std::span<const Expr> terms);

/// The expression as SQL, given the schema that its columns refer to.
std::string to_sql(const Expr& expr, const Schema& schema);
/// Equal for two expressions only if they compute the same.
std::string signature(const Expr& expr);

}  // namespace whilst
