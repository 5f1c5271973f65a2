#include "engine/expr/functions.hpp"

#include <fmt/format.h>

#include <whilst/user_code.hpp>

#include "engine/expr/guard.hpp"
#include "operators/builder/aggregation.hpp"
#include "operators/user/packing.hpp"

namespace whilst {

namespace {

/// A DECIMAL argument keeps its own precision and scale.
std::vector<Expr> converted(std::vector<Expr> args, std::string_view name,
                            std::span<const Type> parameters) {
  bool fits = args.size() == parameters.size();
  for (std::size_t i = 0; fits && i < args.size(); ++i) {
    std::array pair{args[i], Expr(Value::null_of(parameters[i]))};
    read_literals_as_decimals(pair);
    const bool is_text = is_literal(pair[0]) && pair[0].type() == Type::string;
    fits =
        is_text || detail::holds(parameters[i],
                                 common_type(pair[0].type(), parameters[i]).value_or(Type::null));
    if (fits)
      args[i] =
          detail::holds(parameters[i], pair[0].type()) ? pair[0] : cast(pair[0], parameters[i]);
  }
  if (fits) return args;
  std::vector<std::string_view> wanted;
  std::vector<std::string_view> given;
  for (const Type type : parameters)
    wanted.push_back(is_decimal(type) ? "DECIMAL" : type_name(type));
  for (const Expr& arg : args) given.push_back(type_name(arg.type()));
  throw QueryError(fmt::format("{} takes ({}), not ({})", quote(name), fmt::join(wanted, ", "),
                               fmt::join(given, ", ")));
}

void add_result(const Value& value, ColumnBuilder& results) {
  const detail::RowShape shape{{{"result", results.type()}}};
  RowWriter checked(shape);
  checked.set(0, value);
  results.add(checked.take()[0]);
}

std::shared_ptr<const Function> function_of_rows(std::string name, Type result,
                                                 std::function<Value(const Record&)> code) {
  const auto apply = [code = std::move(code), who = "function " + quote(name)](
                         std::span<const Column> args, std::size_t row, ColumnBuilder& results) {
    guarded(who, [&] { add_result(code(row_at(args, row)), results); });
  };
  return opaque_function(std::move(name), apply, result);
}

/// The code is given only the rows that are wanted.
Column call_with_columns(const ScalarFunction::OfColumns& code, const Call& call) {
  const Type type = call.function().result;
  const std::string who = "function " + quote(call.function().name);
  const Buffer<RowIndex> rows =
      rows_where(call.size(), [&](RowIndex row) { return call.wants(row); });
  std::vector<Column> args;
  for (std::size_t i = 0; i < call.arity(); ++i) args.push_back(call.arg(i).gather(rows));
  Column results = Column::repeat(Value::null_of(type), call.size());
  if (rows.empty()) return results;
  try {
    const Column given = guarded(who, [&] {
      Column values = code(args, rows.size(), [&](std::size_t row, const std::string& reason) {
        call.fail(rows[row], fmt::format("{}: {}", who, printable(reason)));
      });
      if (values.size() == rows.size() && values.type() == type) return values;
      throw RunError(fmt::format("it gave {} of {}, and should give {} of {}",
                                 count_of(values.size(), "value"), type_name(values.type()),
                                 rows.size(), type_name(type)));
    });
    Buffer<RowIndex> places(call.size(), 0);
    for (RowIndex i = 0; i < rows.size(); ++i) places[rows[i]] = i;
    results = given.gather(places);
  } catch (const RunError& error) {
    for (const RowIndex row : rows) call.fail(row, error.what());
  }
  return results;
}

using MakeState = std::function<std::unique_ptr<detail::AggregateState>()>;

struct UserRule {
  struct Cell {
    /// Null while there are no rows, or while it is to be made anew from `held`.
    std::unique_ptr<detail::AggregateState> state;
    std::int64_t rows = 0;
    PackedRows held;
  };

  void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) const {
    const Record args = row_at(arguments, row);
    if (holds_rows) {
      std::string packed;
      for (const Value& value : args) pack_value(value, packed);
      weight > 0 ? cell.held.add(packed) : cell.held.remove(packed);
    }
    guarded(who, [&] {
      if (cell.rows == 0) cell.state = make();
      cell.rows += weight;
      if (cell.rows == 0 || (weight < 0 && holds_rows)) cell.state.reset();
      if (cell.state) weight > 0 ? cell.state->add(args) : cell.state->remove(args);
    });
  }

  void write(Cell& cell, ColumnBuilder& results) const {
    if (cell.rows == 0) {
      results.add_null();
      return;
    }
    guarded(who, [&] {
      if (!cell.state) add_up_anew(cell);
      add_result(cell.state->result(), results);
    });
  }

  void add_up_anew(Cell& cell) const {
    cell.state = make();
    for (std::string_view packed : cell.held.all()) {
      Record args;
      for (const Type type : types) args.push_back(unpack_value(packed, type));
      cell.state->add(args);
    }
  }

  void save(const Cell& cell, Packer& out) const {
    out(cell.rows, cell.held.all());
    if (holds_rows || cell.rows == 0) return;
    const std::optional<Record> saved = guarded(who, [&] { return cell.state->save(); });
    if (!saved) {
      throw QueryError(who +
                       " cannot be in a checkpoint; give it `whilst::Record save() const` and "
                       "`void restore(const whilst::Record&)`");
    }
    out(*saved);
  }

  void restore(Cell& cell, Unpacker& in) const {
    in(cell.rows);
    cell.held.restore(in);
    if (holds_rows || cell.rows == 0) return;
    guarded(who, [&] {
      cell.state = make();
      cell.state->restore(in.take<Record>());
    });
  }

  static std::size_t bytes(const Cell& cell) { return cell.held.bytes(); }

  std::string who;
  MakeState make;
  std::vector<Type> types;
  bool holds_rows;
};

}  // namespace

ScalarFunction::ScalarFunction(std::shared_ptr<const Function> function,
                               std::vector<Type> parameters)
    : name_(function->name),
      call_([function = std::move(function),
             parameters = std::move(parameters)](std::vector<Expr> args) {
        return make_call(function, converted(std::move(args), function->name, parameters));
      }) {}

ScalarFunction::ScalarFunction(std::string name, std::vector<Type> parameters, Type result,
                               std::function<Value(const Record&)> code)
    : ScalarFunction(function_of_rows(std::move(name), result, std::move(code)),
                     std::move(parameters)) {}

ScalarFunction ScalarFunction::of_columns(std::string name, std::vector<Type> parameters,
                                          Type result, OfColumns code) {
  Function function{.name = std::move(name), .result = result, .can_fail = true, .pure = false};
  function.kernel = [code = std::move(code)](Call& call) { return call_with_columns(code, call); };
  return {std::make_shared<const Function>(std::move(function)), std::move(parameters)};
}

Aggregate::Aggregate(std::string name, std::vector<Type> parameters, Type result, bool removes,
                     MakeState make)
    : name_(std::move(name)) {
  if (parameters.empty())
    throw QueryError(fmt::format("the `add` of aggregate {} must take a value", quote(name_)));
  const auto accumulator = [=, make = std::move(make),
                            who = "aggregate " + quote(name_)](const AccumulatorOptions& options) {
    return std::make_unique<CellAccumulator<UserRule>>(
        UserRule{who, make, options.arguments, options.retracts && !removes}, result);
  };
  auto function = own_aggregate(name_, parameters.size(), result, accumulator);
  call_ = [function = std::move(function),
           parameters = std::move(parameters)](std::vector<Expr> args) {
    return detail::aggregate_call(function,
                                  converted(std::move(args), function->signature.name, parameters));
  };
}

}  // namespace whilst
