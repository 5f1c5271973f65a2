#include <fmt/format.h>

#include "engine/expr/node.hpp"

namespace whilst {
namespace {

using Notation = Function::Notation;

bool needs_parentheses(const Expr& operand) {
  if (operand.node().kind != ExprNode::Kind::call) return false;
  const Notation notation = operand.node().function->notation;
  return notation != Notation::call && notation != Notation::cast &&
         notation != Notation::case_when;
}

std::string case_sql(std::span<const std::string> args) {
  std::string text = "CASE";
  for (; args.size() > 1; args = args.subspan(2)) {
    text += fmt::format(" WHEN {} THEN {}", args[0], args[1]);
  }
  return fmt::format("{} ELSE {} END", text, args[0]);
}

std::string call_sql(const Function& function, std::span<const std::string> args) {
  const std::string& name = function.name;
  switch (function.notation) {
    case Notation::call: break;
    case Notation::infix: return fmt::to_string(fmt::join(args, fmt::format(" {} ", name)));
    case Notation::prefix: return fmt::format("{}{}{}", name, name.size() > 1 ? " " : "", args[0]);
    case Notation::postfix: return fmt::format("{} {}", args[0], name);
    case Notation::cast:
      return fmt::format("{}({} AS {})", name, args[0], type_name(function.result));
    case Notation::in_list:
      return fmt::format("{} IN ({})", args[0], fmt::join(args.subspan(1), ", "));
    case Notation::case_when: return case_sql(args);
  }
  return fmt::format("{}({})", name, fmt::join(args, ", "));
}

}  // namespace

std::string to_sql(const Expr& expr, const Schema& schema) {
  const ExprNode& node = expr.node();
  if (is_literal(expr)) return node.value.to_sql();
  if (is_column(expr)) return schema[node.position].name;
  std::vector<std::string> args;
  for (const Expr& arg : node.args) {
    const bool wrap = needs_parentheses(expr) && needs_parentheses(arg);
    args.push_back(wrap ? fmt::format("({})", to_sql(arg, schema)) : to_sql(arg, schema));
  }
  return call_sql(*node.function, args);
}

std::string signature(const Expr& expr) {
  const ExprNode& node = expr.node();
  if (is_literal(expr)) return fmt::format("{} {}", type_name(node.type), node.value.to_sql());
  if (is_column(expr)) return fmt::format("#{}.{}", node.row, node.position);
  std::string text = fmt::format("{} {}", type_name(node.type), node.function->name);
  if (!node.function->pure) text += fmt::format("@{}", fmt::ptr(node.function.get()));
  text += '(';
  for (const Expr& arg : node.args) text += signature(arg) + ',';
  return text + ')';
}

}  // namespace whilst
