#include "engine/expr/months.hpp"

namespace whilst {

std::optional<MonthsAndRest> split_months(const Expr& length) {
  const std::vector<Expr>& args = length.node().args;
  if (length.type() != Type::duration || args.empty()) return std::nullopt;
  if (is_months(length)) return MonthsAndRest{args[0], Duration()};
  const std::string& name = length.node().function->name;
  if (name != "+" && name != "-" && name != "*") return std::nullopt;
  std::vector<Expr> months;
  std::vector<Expr> rests;
  bool has_months = false;
  for (const Expr& arg : args) {
    const std::optional<MonthsAndRest> own = split_months(arg);
    if (!own && arg.type() != (name == "*" ? Type::integer : Type::duration)) return std::nullopt;
    has_months |= own.has_value();
    const Expr otherwise = name == "*" ? arg : Expr(0);
    months.push_back(own ? own->months : otherwise);
    rests.push_back(own ? own->rest : arg);
  }
  return has_months ? std::optional(MonthsAndRest{call(name, months), call(name, rests)})
                    : std::nullopt;
}

std::optional<Expr> month_arithmetic(std::string_view name, const std::vector<Expr>& args) {
  if ((name != "+" && name != "-") || args.size() != 2) return std::nullopt;
  const bool is_reversed = name == "+" && args[0].type() == Type::duration;
  const Expr& time = args[is_reversed ? 1 : 0];
  const auto length =
      time.type() == Type::duration ? std::nullopt : split_months(args[is_reversed ? 0 : 1]);
  if (!length) return std::nullopt;
  const Expr moved = call("add_months", {time, name == "+" ? length->months : -length->months});
  return call(name, {moved, length->rest});
}

}  // namespace whilst
