#include "engine/expr/node.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/expr/evaluate.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

Expr make_node(ExprNode node) { return Expr(std::make_shared<const ExprNode>(std::move(node))); }

void check_limits(const ExprNode& node) {
  if (node.depth > kMaxExprDepth) {
    throw QueryError(fmt::format("an expression is nested more than {} deep", kMaxExprDepth));
  }
  if (node.size > kMaxExprSize) {
    throw QueryError(fmt::format("an expression has more than {} parts", kMaxExprSize));
  }
}

Expr fold(const Expr& expr) {
  const Function& function = *expr.node().function;
  if (!function.pure || !function.kernel || !std::ranges::all_of(expr.node().args, is_literal)) {
    return expr;
  }
  Faults faults;
  const Column result = evaluate(expr, {}, 1, faults);
  // The planner copies and prints literals many times over.
  constexpr std::size_t kLongestFolded = std::size_t{1} << 20U;
  return faults.empty() && result.text().size() <= kLongestFolded ? Expr(result.value(0)) : expr;
}

void add_conjuncts(const Expr& predicate, std::vector<Expr>& terms) {
  if (is_call_of(predicate, "AND")) {
    for (const Expr& arg : predicate.node().args) add_conjuncts(arg, terms);
  } else if (!is_true(predicate)) {
    terms.push_back(predicate);
  }
}

}  // namespace

Expr::Expr(Value value) : Expr(make_node({.type = value.type(), .value = std::move(value)})) {}

Type Expr::type() const { return node_->type; }

Expr Expr::infix(std::string_view name, const Expr& a, const Expr& b) { return call(name, {a, b}); }

Expr Expr::operator!() const { return call("NOT", {*this}); }

Expr Expr::operator-() const { return call("-", {*this}); }

const Expr& Row::operator[](std::string_view name) const {
  std::vector<std::string> names;
  for (const Item& item : items_) {
    if (same_name(item.name, name)) return item.value;
    names.push_back(item.name);
  }
  throw QueryError(fmt::format("no column {}{}", quote(name), suggest(name, names, "the row has")));
}

const Expr& Row::at(std::size_t position) const {
  if (position < size()) return items_[position].value;
  throw QueryError(fmt::format("no column at position {}; the row has {}", position,
                               count_of(size(), "column")));
}

Expr column_ref(std::size_t position, Type type, RowId row) {
  return make_node(
      {.kind = ExprNode::Kind::column, .type = type, .row = row, .position = position});
}

Expr make_call(std::shared_ptr<const Function> function, std::vector<Expr> args) {
  ExprNode node{.kind = ExprNode::Kind::call, .type = function->result};
  node.can_fail = function->can_fail;
  for (const Expr& arg : args) {
    node.can_fail |= arg.node().can_fail && !function->catches;
    node.size += arg.node().size;
    node.depth = std::max(node.depth, arg.node().depth + 1);
  }
  check_limits(node);
  node.function = std::move(function);
  node.args = std::move(args);
  return fold(make_node(std::move(node)));
}

Expr make_call(Function function, std::vector<Expr> args) {
  return make_call(std::make_shared<const Function>(std::move(function)), std::move(args));
}

bool is_call_of(const Expr& expr, std::string_view name) {
  return expr.node().function != nullptr && expr.node().function->name == name;
}

bool is_true(const Expr& expr) { return is_literal(expr) && expr.node().value == Value(true); }

bool is_pure(const Expr& expr) {
  return !any_part(expr, [](const Expr& part) {
    return part.node().function != nullptr && !part.node().function->pure;
  });
}

void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor) {
  visitor(expr);
  for (const Expr& arg : expr.node().args) whilst::visit(arg, visitor);
}

void mark_columns(const Expr& expr, std::vector<bool>& used) {
  whilst::visit(expr, [&](const Expr& part) {
    if (is_column(part)) used[part.node().position] = true;
  });
}

bool any_part(const Expr& expr, const std::function<bool(const Expr&)>& test) {
  return test(expr) || std::ranges::any_of(expr.node().args,
                                           [&](const Expr& arg) { return any_part(arg, test); });
}

Expr replace_parts(const Expr& expr,
                   const std::function<std::optional<Expr>(const Expr&)>& replace) {
  if (std::optional<Expr> replacement = replace(expr)) return std::move(*replacement);
  if (expr.node().args.empty()) return expr;
  std::vector<Expr> args;
  args.reserve(expr.node().args.size());
  for (const Expr& arg : expr.node().args) args.push_back(replace_parts(arg, replace));
  return make_call(expr.node().function, std::move(args));
}

Expr replace_columns(const Expr& expr, const std::function<Expr(const ExprNode&)>& replace) {
  return replace_parts(expr, [&](const Expr& part) {
    return is_column(part) ? std::optional(replace(part.node())) : std::nullopt;
  });
}

Expr move_columns(const Expr& expr, std::span<const std::size_t> positions) {
  return replace_columns(expr, [&](const ExprNode& column) {
    return column_ref(positions[column.position], column.type);
  });
}

std::vector<Expr> conjuncts(const Expr& predicate) {
  std::vector<Expr> terms;
  add_conjuncts(predicate, terms);
  return terms;
}

Expr conjunction(std::span<const Expr> terms) {
  if (terms.empty()) return true;
  return terms.size() == 1 ? terms.front() : call("AND", {terms.begin(), terms.end()});
}

}  // namespace whilst
