#include "engine/expr/json_values.hpp"
#include "engine/expr/scalar.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

namespace {

/// An argument that says which item is wanted. Nearly every row has the same.
class Key {
 public:
  void turn_to(const Column& keys, std::size_t row) {
    if (keys.integer(row) == word_ && !quoted_.empty()) return;
    word_ = keys.integer(row);
    if (keys.type() == Type::string) quoted_ = json_string(keys.string(row));
  }
  std::int64_t index() const { return word_; }
  const std::string& quoted() const { return quoted_; }

 private:
  std::int64_t word_ = 0;
  std::string quoted_;
};

using Find = std::string_view (*)(std::string_view json, const Key& key);

std::string_view by_key(std::string_view json, const Key& key) {
  return json_member(json, key.quoted());
}

std::string_view by_index(std::string_view json, const Key& key) {
  return json_element(json, key.index());
}

/// As with any name, letter case matters only between two that differ in nothing else.
std::string_view by_name(std::string_view json, const Key& key) {
  std::string_view found;
  for (JsonItems items(json); items.next();) {
    if (items.key() == key.quoted()) return items.value();
    if (same_name(items.key(), key.quoted())) found = items.value();
  }
  return found;
}

void add(FunctionTable& table, std::vector<Type> parameters, Function function,
         const scalar::Apply& apply) {
  function.kernel = [=](Call& call) { return scalar::apply_to_rows(call, apply); };
  table.add(std::move(parameters), std::move(function));
}

/// JSON's null is SQL's.
void add_access(FunctionTable& table, const char* name, Type key_type, Type result, Find find) {
  const auto kernel = [=](Call& call) {
    Key key;
    return scalar::apply_to_rows(
        call, [&](const Column* args, std::size_t row, ColumnBuilder& out) {
          key.turn_to(args[1], row);
          const std::string_view item = find(args[0].string(row), key);
          if (item.empty() || item == "null") return;
          result == Type::json ? out.add_string(item) : add_unquoted(item, out);
        });
  };
  table.add({Type::json, key_type}, {name, Function::Notation::infix, result, kernel});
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

/// An object's arguments are names and values in turn. SQL's null is JSON's.
Column build_json(Call& call, bool is_object) {
  std::vector<Column> args;
  while (args.size() < call.arity()) args.push_back(call.arg(args.size()));
  ColumnBuilder results(Type::json);
  std::string canonical;
  for (std::size_t row = 0; row < call.size(); ++row) {
    std::string text(1, is_object ? '{' : '[');
    for (std::size_t i = 0; i < args.size() && call.wants(row); ++i) {
      if (i > 0) text += is_object && i % 2 == 1 ? ':' : ',';
      text += args[i].is_null(row) ? "null" : to_json(args[i].value(row));
    }
    const bool is_valid = canonicalize_json(text += is_object ? '}' : ']', canonical).empty();
    if (!is_valid) call.fail(row, "a name in the JSON is null, or it is nested too deeply");
    results.add_string(is_valid ? canonical : "{}");
  }
  return results.share();
}

Expr bind_json_builder(bool is_object, std::vector<Expr> args) {
  if (is_object && args.size() % 2 == 1)
    throw QueryError("json_object takes names and values in turn, as in json_object('host', host)");
  for (std::size_t i = 0; is_object && i < args.size(); i += 2)
    args[i] = cast(args[i], Type::string);
  return make_call({.name = is_object ? "json_object" : "json_array",
                    .result = Type::json,
                    .kernel = [is_object](Call& call) { return build_json(call, is_object); },
                    .can_fail = true},
                   std::move(args));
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
  table.add_generic("json_object", 0, kAnyNumber, std::bind_front(bind_json_builder, true));
  table.add_generic("json_array", 0, kAnyNumber, std::bind_front(bind_json_builder, false));
  table.add_generic("to_json", 1, 1, bind_to_json);
  table.add_generic("uuid", 0, 0, bind_uuid);
}

}  // namespace whilst
