#include "tools/python/core/core.hpp"

namespace whilst::python {
namespace {

/// A Python object, and who is told of its exceptions.
struct Callee {
  Shared code;
  Shared on_error;

  /// Runs `action` on the code, with the GIL.
  template <class Action>
  auto operator()(Action action) const {
    const nb::gil_scoped_acquire gil;
    try {
      return action(*code);
    } catch (const nb::python_error& error) {
      throw RunError(nb::cast<std::string>((*on_error)(error.value())));
    }
  }
};

void add_function(Script& script, const std::string& name, const std::vector<TypeCode>& takes,
                  TypeCode returns, nb::object code, nb::object on_error) {
  const Callee callee{shared(std::move(code)), shared(std::move(on_error))};
  const auto call = [callee](std::span<const Column> args, std::size_t rows,
                             const ScalarFunction::Fail& fail) {
    Schema schema;
    for (const Column& arg : args) schema.push_back({std::to_string(schema.size()), arg.type()});
    const DataFrame given = frame_of(schema, args, rows);
    using Returned = std::pair<DataFrame, std::vector<std::pair<std::size_t, std::string>>>;
    const auto [frame, failures] =
        callee([&](const nb::object& own) { return nb::cast<Returned>(own(given)); });
    for (const auto& [row, reason] : failures) fail(row, reason);
    ColumnBuilder results(frame.schema().at(0).type);
    for (std::size_t batch = 0; batch < frame.batches(); ++batch)
      results.append(frame.columns(batch)[0]);
    return results.share();
  };
  std::vector<Type> parameters;
  for (const TypeCode type : takes) parameters.push_back(Type{type});
  script.bindings.extensions.add(ScalarFunction::of_columns(name, parameters, Type{returns}, call));
}

/// Asks Python for the code of one operator.
Callee made_for(const Callee& maker, const Setup& setup) {
  return maker([&](const nb::object& make) {
    nb::list arguments;
    for (const Value& value : setup.arguments)
      arguments.append(nb::make_tuple(static_cast<TypeCode>(value.type()), to_raw(value)));
    std::vector<Columns> inputs;
    for (const Schema& input : setup.inputs) inputs.push_back(columns_of(input));
    Callee made{shared(make(arguments, inputs, columns_of(setup.output))), maker.on_error};
    if (!nb::cast<bool>(made.code->attr("has_state"))) return made;
    setup.keep_state(
        {[made] {
           return made([](const nb::object& own) {
             return Record{nb::cast<std::string>(own.attr("save")())};
           });
         },
         [made](const Record& saved) {
           made([&](const nb::object& own) { own.attr("restore")(saved.at(0).string()); });
         }});
    return made;
  });
}

/// Sets the columns of each row that the code gives, and then calls `emit`.
void call_operator(const Callee& callee, std::span<const RowGroup> sides, RowWriter& result,
                   const std::function<void()>& emit) {
  callee([&](const nb::object& own) {
    nb::list given;
    for (const RowGroup side : sides) {
      nb::list rows;
      for (const RowView& row : side) {
        nb::list values;
        for (std::size_t i = 0; i < row.schema().size(); ++i) values.append(to_raw(row.value(i)));
        rows.append(values);
      }
      given.append(rows);
    }
    for (const nb::handle row : own(given)) {
      for (std::size_t i = 0; i < result.schema().size(); ++i) {
        if (!row[i].is_none()) result.set(i, from_raw(row[i], result.schema()[i].type));
      }
      emit();
    }
  });
}

void add_operator(Script& script, const std::string& name, const std::string& kind, nb::object make,
                  nb::object on_error) {
  const Callee maker{shared(std::move(make)), shared(std::move(on_error))};
  Extensions& extensions = script.bindings.extensions;
  if (kind == "processor") {
    extensions.add(Processor(name, [maker](const Setup& setup) {
      return [callee = made_for(maker, setup)](const RowView& row, RowWriter& result) {
        bool has_row = false;
        call_operator(callee, std::array{RowGroup(&row, 1)}, result, [&] { has_row = true; });
        return has_row;
      };
    }));
  } else if (kind == "reducer") {
    extensions.add(Reducer(name, [maker](const Setup& setup) {
      return [callee = made_for(maker, setup)](RowGroup rows, RowEmitter& results) {
        call_operator(callee, {&rows, 1}, results, [&] { results.emit(); });
      };
    }));
  } else {
    const std::map<std::string, CombinerMode> modes = {{"full", CombinerMode::full},
                                                       {"left", CombinerMode::left},
                                                       {"right", CombinerMode::right},
                                                       {"inner", CombinerMode::inner}};
    extensions.add(Combiner(name, modes.at(kind), [maker](const Setup& setup) {
      return
          [callee = made_for(maker, setup)](std::span<const RowGroup> sides, RowEmitter& results) {
            call_operator(callee, sides, results, [&] { results.emit(); });
          };
    }));
  }
}

}  // namespace

void add_user_code(nb::class_<Script>& script) {
  script.def("add_function", add_function).def("add_operator", add_operator);
}

}  // namespace whilst::python
