#include "engine/expr/json_values.hpp"
#include "engine/expr/scalar.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

namespace {

using Find = std::string_view (*)(std::string_view json, const Column& key, std::size_t row);

std::string_view by_key(std::string_view json, const Column& key, std::size_t row) {
  return json_member(json, json_string(key.string(row)));
}

std::string_view by_index(std::string_view json, const Column& key, std::size_t row) {
  return json_element(json, key.integer(row));
}

/// As with any name, letter case matters only between two that differ in nothing else.
std::string_view by_name(std::string_view json, const Column& key, std::size_t row) {
  const std::string name = json_string(key.string(row));
  std::string_view found;
  for (JsonItems items(json); items.next();) {
    if (items.key() == name) return items.value();
    if (same_name(items.key(), name)) found = items.value();
  }
  return found;
}

void add(FunctionTable& table, std::vector<Type> parameters, Function function,
         const scalar::Apply& apply) {
  function.kernel = [=](Call& call) { return scalar::apply_to_rows(call, apply); };
  table.add(std::move(parameters), std::move(function));
}

/// JSON's null is SQL's.
void add_access(FunctionTable& table, const char* name, Type key, Type result, Find find) {
  add(table, {Type::json, key}, {name, Function::Notation::infix, result},
      [=](const Column* args, std::size_t row, ColumnBuilder& out) {
        const std::string_view item = find(args[0].string(row), args[1], row);
        if (item.empty() || item == "null") return;
        result == Type::json ? out.add_string(item) : add_unquoted(item, out);
      });
}

std::string_view sort_of(std::string_view json) {
  switch (json.empty() ? 'n' : json[0]) {
    case '{': return "object";
    case '[': return "array";
    case '"': return "string";
    case 'n': return "null";
    case 't':
    case 'f': return "boolean";
    default: return "number";
  }
}

Expr bind_to_json(std::vector<Expr> args) {
  return call_by_row({.name = "to_json", .result = Type::json}, std::move(args),
                     [](const Column* values, std::size_t row, ColumnBuilder& out) {
                       out.add_string(to_json(values[0].value(row)));
                     });
}

/// It counts as able to fail, so that the optimizer neither repeats nor moves it.
Expr bind_uuid(const std::vector<Expr>& /*args*/) {
  return call_by_row({.name = "uuid", .result = Type::uuid, .can_fail = true, .pure = false}, {},
                     [](const Column* /*args*/, std::size_t /*row*/, ColumnBuilder& out) {
                       out.add(Uuid::random());
                     });
}

}  // namespace

void add_json_functions(FunctionTable& table) {
  for (const auto& [name, result] : {std::pair("->", Type::json), std::pair("->>", Type::string)}) {
    add_access(table, name, Type::string, result, by_key);
    add_access(table, name, Type::integer, result, by_index);
  }
  add_access(table, ".", Type::string, Type::json, by_name);
  add(table, {Type::json}, {.name = "json_typeof", .result = Type::string},
      [](const Column* args, std::size_t row, ColumnBuilder& out) {
        out.add_string(sort_of(args[0].string(row)));
      });
  add(table, {Type::json}, {.name = "json_array_length", .result = Type::integer},
      [](const Column* args, std::size_t row, ColumnBuilder& out) {
        if (args[0].string(row).starts_with('[')) out.add_integer(json_size(args[0].string(row)));
      });
  table.add_generic("to_json", 1, 1, bind_to_json);
  table.add_generic("uuid", 0, 0, bind_uuid);
}

}  // namespace whilst
