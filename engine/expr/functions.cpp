#include "engine/expr/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "engine/expr/json_values.hpp"
#include "engine/expr/months.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

bool is_word(std::string_view name) {
  return std::isalpha(static_cast<unsigned char>(name[0])) != 0;
}

std::string form_of(std::span<const Type> parameters) {
  std::vector<std::string_view> types;
  for (const Type type : parameters) types.push_back(type_name(type));
  return fmt::format("({})", fmt::join(types, ", "));
}

bool is_string_literal(const Expr& expr) {
  return is_literal(expr) && expr.type() == Type::string && !expr.node().value.is_null();
}

/// How far `value` is from being a `type`, if it converts without a CAST.
std::optional<int> conversion_cost(const Expr& value, Type type) {
  if (value.type() == type || value.type() == Type::null) return 0;
  if (common_type(value.type(), type) == type) return 1;
  // A JSON number may have a fraction, and is seldom meant as seconds.
  if (value.type() == Type::json)
    return 3 + (type == Type::integer ? 2 : 0) + (type == Type::duration ? 3 : 0);
  const bool reads =
      is_string_literal(value) && !parse_value(value.node().value.string(), type).is_null();
  return reads ? std::optional(2) : std::nullopt;
}

std::optional<int> conversion_cost(std::span<const Expr> args, std::span<const Type> parameters) {
  if (args.size() != parameters.size()) return std::nullopt;
  int total = 0;
  for (std::size_t i = 0; i < args.size(); ++i) {
    const std::optional<int> cost = conversion_cost(args[i], parameters[i]);
    if (!cost) return std::nullopt;
    total += *cost;
  }
  return total;
}

[[noreturn]] void refuse_types(std::string_view name, std::span<const Expr> args,
                               std::span<const std::string> forms) {
  std::vector<std::string_view> types;
  for (const Expr& arg : args) types.push_back(type_name(arg.type()));
  if (is_word(name)) {
    throw QueryError(fmt::format("{} takes {}, not ({})", quote(name), fmt::join(forms, " or "),
                                 fmt::join(types, ", ")));
  }
  const bool strings = std::ranges::count(args, Type::string, &Expr::type) == 2;
  throw QueryError(
      fmt::format("{} does not take {}; {}", quote(name), fmt::join(types, " and "),
                  name == "+" && strings ? "`||` joins strings" : "convert with CAST(… AS type)"));
}

}  // namespace

const FunctionTable& FunctionTable::builtin() {
  static const FunctionTable table = [] {
    FunctionTable all;
    add_arithmetic(all);
    add_comparisons(all);
    add_logic(all);
    add_number_functions(all);
    add_pattern_functions(all);
    add_string_functions(all);
    add_time_functions(all);
    add_date_functions(all);
    add_to_char(all);
    add_allen_relations(all);
    add_json_functions(all);
    add_decimal_functions(all);
    return all;
  }();
  return table;
}

void FunctionTable::add(std::vector<Type> parameters, Function function,
                        std::vector<Check> checks) {
  Entry& entry = entries_[lower_case(function.name)];
  entry.overloads.push_back({std::move(parameters),
                             std::make_shared<const Function>(std::move(function)),
                             std::move(checks)});
}

void FunctionTable::add_generic(std::string_view name, std::size_t least_args,
                                std::size_t most_args, Binder binder) {
  entries_[lower_case(name)] = {{}, std::move(binder), least_args, most_args};
}

void FunctionTable::add_decimal_form(std::string_view name, DecimalBinder binder) {
  entries_.at(lower_case(name)).for_decimals = binder;
}

void FunctionTable::add_form(std::string_view name, std::size_t args, Binder binder) {
  Entry& entry = entries_.at(lower_case(name));
  entry.binder = std::move(binder);
  entry.least_args = entry.most_args = args;
}

void FunctionTable::add_alias(std::string_view alias, std::string name) {
  add_generic(alias, 0, kAnyNumber, [name = std::move(name)](std::vector<Expr> args) {
    return whilst::call(name, std::move(args));
  });
}

bool FunctionTable::contains(std::string_view name) const {
  return entries_.contains(lower_case(name));
}

std::vector<std::string> FunctionTable::names() const {
  std::vector<std::string> found;
  for (const auto& [name, entry] : entries_) {
    const bool word = is_word(name) && name.find(' ') == std::string::npos;
    const bool keyword = name == "and" || name == "or" || name == "not" || name == "in" ||
                         name == "case" || name.ends_with("like") || name == "like_escape" ||
                         name == kMonths;
    if (word && !keyword) found.push_back(name);
  }
  return found;
}

Expr FunctionTable::call(std::string_view name, std::vector<Expr> args) const {
  const auto found = entries_.find(lower_case(name));
  if (found == entries_.end()) {
    throw QueryError(fmt::format("no function {}{}", quote(name), did_you_mean(name, names())));
  }
  const Entry& entry = found->second;
  if (const std::optional<Expr> exact = json_arithmetic(name, args)) return *exact;
  if (const std::optional<Expr> moved = month_arithmetic(name, args)) return *moved;
  if (entry.for_decimals != nullptr && std::ranges::any_of(args, is_decimal, &Expr::type)) {
    read_literals_as_decimals(args);
    if (const std::optional<Expr> exact = entry.for_decimals(found->first, args)) return *exact;
  }
  if (!entry.binder || (!entry.overloads.empty() && args.size() != entry.most_args))
    return call_overload(name, entry, std::move(args));
  if (args.size() < entry.least_args || args.size() > entry.most_args) {
    const bool too_few = args.size() < entry.least_args;
    const char* bound = too_few ? "at least " : "at most ";
    throw QueryError(fmt::format(
        "{} takes {}{}, not {}", quote(name), entry.least_args == entry.most_args ? "" : bound,
        count_of(too_few ? entry.least_args : entry.most_args, "argument"), args.size()));
  }
  return entry.binder(std::move(args));
}

Expr FunctionTable::call_overload(std::string_view name, const Entry& entry,
                                  std::vector<Expr> args) {
  const Overload* best = nullptr;
  int least_cost = 0;
  for (const Overload& overload : entry.overloads) {
    const std::optional<int> cost = conversion_cost(args, overload.parameters);
    if (!cost || (best != nullptr && *cost >= least_cost)) continue;
    best = &overload;
    least_cost = *cost;
  }
  if (best == nullptr) {
    std::vector<std::string> forms;
    for (const Overload& overload : entry.overloads) forms.push_back(form_of(overload.parameters));
    refuse_types(name, args, forms);
  }
  for (std::size_t i = 0; i < args.size(); ++i)
    args[i] = (args[i].type() == Type::json ? json_as : cast)(args[i], best->parameters[i]);
  Function function = *best->function;
  for (std::size_t i = 0; i < best->checks.size(); ++i) {
    if (best->checks[i] == nullptr) continue;
    if (is_string_literal(args[i])) best->checks[i](args[i].node().value.string());
    function.can_fail |= !is_literal(args[i]);
  }
  return make_call(std::move(function), std::move(args));
}

Expr call(std::string_view name, std::vector<Expr> args) {
  return FunctionTable::builtin().call(name, std::move(args));
}

std::optional<Type> common_type(Type a, Type b) {
  if (a == b || b == Type::null) return a;
  if (a == Type::null) return b;
  if (std::min(a, b) == Type::timestamp && std::max(a, b) == Type::date) return Type::timestamp;
  const auto numeric = [](Type type) {
    return type == Type::integer || type == Type::real || is_decimal(type);
  };
  if (!numeric(a) || !numeric(b)) return std::nullopt;
  if (a == Type::real || b == Type::real) return Type::real;
  for (Type* type : {&a, &b}) {
    if (*type == Type::integer) *type = kIntegerAsDecimal;
  }
  const int scale = std::max(scale_of(a), scale_of(b));
  const int whole = std::max(precision_of(a) - scale_of(a), precision_of(b) - scale_of(b));
  return decimal_type(std::min(whole + scale, Decimal::kMaxDigits), scale);
}

void read_literals_as_decimals(std::span<Expr> values) {
  if (std::ranges::none_of(values, is_decimal, &Expr::type)) return;
  for (Expr& value : values) {
    const Value& constant = value.node().value;
    if (!is_literal(value) || constant.is_null() ||
        (value.type() != Type::real && value.type() != Type::string))
      continue;
    std::string text =
        value.type() == Type::real ? fmt::to_string(constant.real()) : constant.string();
    if (const std::optional<Decimal> exact = Decimal::parse(text)) value = *exact;
  }
}

Type unify(std::span<Expr> values, std::string_view what) {
  unify_json(values);
  read_literals_as_decimals(values);
  Type type = Type::null;
  for (const Expr& value : values) {
    if (is_string_literal(value)) continue;
    const std::optional<Type> common = common_type(type, value.type());
    if (!common) {
      const bool lacks_unit = std::ranges::count(values, Type::duration, &Expr::type) > 0;
      throw QueryError(fmt::format(
          "{} cannot mix {} and {}; {}", what, type_name(type), type_name(value.type()),
          lacks_unit ? "a duration has a unit, as in 5s" : "convert one with CAST(… AS type)"));
    }
    type = *common;
  }
  if (type == Type::null && std::ranges::any_of(values, is_string_literal)) type = Type::string;
  for (Expr& value : values) {
    if (!conversion_cost(value, type)) {
      throw QueryError(fmt::format("{} needs {} here, and {} is not one", what, type_name(type),
                                   quote(value.node().value.to_sql())));
    }
    value = cast(value, type);
  }
  return type;
}

Expr as_condition(const Expr& value, std::string_view what) {
  if (value.type() == Type::json || common_type(value.type(), Type::boolean))
    return cast(value, Type::boolean);
  throw QueryError(
      fmt::format("{} needs a condition (a BOOL), but this is {}; compare it with "
                  "something",
                  what, type_name(value.type())));
}

}  // namespace whilst
