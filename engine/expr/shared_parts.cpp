#include "engine/expr/shared_parts.hpp"

#include <map>

namespace whilst {
namespace {

/// The signatures of larger ones would take long to make, and their own parts are shared anyway.
constexpr std::size_t kLargestPart = 64;

std::optional<std::string> signature_if_sharable(const Expr& part) {
  const ExprNode& node = part.node();
  if (node.kind != ExprNode::Kind::call || node.can_fail || node.size > kLargestPart ||
      !is_pure(part))
    return std::nullopt;
  return signature(part);
}

}  // namespace

SharedParts::SharedParts(std::vector<Expr> expressions, std::size_t width)
    : expressions_(std::move(expressions)) {
  std::map<std::string, std::size_t> uses;
  const std::function<void(const Expr&)> count = [&](const Expr& part) {
    const std::optional<std::string> name = signature_if_sharable(part);
    if (name && ++uses[*name] > 1) return;
    for (const Expr& arg : part.node().args) count(arg);
  };
  for (const Expr& expression : expressions_) count(expression);

  std::map<std::string, std::size_t> positions;
  const std::function<std::optional<Expr>(const Expr&)> share =
      [&](const Expr& part) -> std::optional<Expr> {
    const std::optional<std::string> name = signature_if_sharable(part);
    if (!name || uses[*name] < 2) return std::nullopt;
    if (!positions.contains(*name)) {
      std::vector<Expr> args;
      for (const Expr& arg : part.node().args) args.push_back(replace_parts(arg, share));
      positions[*name] = width + parts_.size();
      parts_.push_back(make_call(part.node().function, std::move(args)));
    }
    return column_ref(positions[*name], part.type());
  };
  for (Expr& expression : expressions_) expression = replace_parts(expression, share);
}

std::span<const Column> SharedParts::columns(const Batch& given,
                                             std::vector<Column>& storage) const {
  if (parts_.empty()) return given.columns;
  storage = given.columns;
  Faults none;
  for (const Expr& part : parts_) storage.push_back(evaluate(part, storage, given.size(), none));
  return storage;
}

}  // namespace whilst
