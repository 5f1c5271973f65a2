#include "operators/join/comparison.hpp"

namespace whilst {

bool is_comparison(const Expr& term) {
  constexpr std::array kNames = {"=", "<>", "<", "<=", ">", ">="};
  return std::ranges::any_of(kNames, [&](const char* name) { return is_call_of(term, name); });
}

std::optional<Comparison> Comparison::of(const Expr& term, std::size_t left_width) {
  if (!is_comparison(term)) return std::nullopt;
  const std::vector<Expr>& args = term.node().args;
  const bool is_turned = sides_read(args[0], left_width) == Reads::right;
  const Expr& left = args[is_turned ? 1 : 0];
  const Expr& right = args[is_turned ? 0 : 1];
  if (sides_read(left, left_width) != Reads::left ||
      sides_read(right, left_width) != Reads::right || left.type() == Type::json)
    return std::nullopt;
  const auto has = [&](char sign) {
    return term.node().function->name.find(sign) != std::string::npos;
  };
  return Comparison{{left, on_right_side(right, left_width)},
                    has(is_turned ? '>' : '<'),
                    has('='),
                    has(is_turned ? '<' : '>')};
}

Column evaluate_from(const Expr& half, const KeyedRows& side, RowIndex first, Faults& faults) {
  const std::size_t count = side.size() - first;
  if (count == 0) return {};
  std::vector<Column> columns = side.rows().columns().share();
  for (Column& column : columns) column = column.slice(first, count);
  return evaluate(half, columns, count, faults);
}

}  // namespace whilst
