#include <fmt/core.h>

#include "adapters/io/input_file.hpp"
#include "adapters/sql/binder.hpp"
#include "adapters/sql/library.hpp"
#include "adapters/sql/script.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxImportDepth = 100;
constexpr char kStreamKind = 's';

Value converted(const Override& given, Type type) {
  const Value& value = given.value;
  if (is_decimal(type) && value.type() == Type::string) {
    if (const std::optional<Decimal> number = Decimal::parse(value.string())) return *number;
  }
  if (type == Type::null || value.type() == type) return value;
  // A threshold that was declared as 90 may well be set to 92.5.
  for (const Type each : {type, type == Type::integer ? Type::real : type}) {
    if (value.type() == Type::string) {
      if (Value read = parse_value(value.string(), each); !read.is_null()) return read;
    } else if (common_type(value.type(), each) == each) {
      return cast(value, each).node().value;
    }
  }
  given.name.at.fail(fmt::format(
      "{} is declared as {}, and {} is not one", quote(given.name.text), type_name(type),
      quote(value.type() == Type::string ? value.string() : value.to_sql())));
}

/// Inputs, views and macros share their names. Each other kind of statement has its own.
std::string key_of(const Statement& statement) {
  char kind = kStreamKind;
  if (std::holds_alternative<Declare>(statement.body)) kind = '@';
  if (std::holds_alternative<CreateType>(statement.body)) kind = 't';
  if (std::holds_alternative<CreateOutput>(statement.body)) kind = 'o';
  return kind + lower_case(statement.name().text);
}

fs::path identity(const fs::path& file) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(file, ignored), ignored);
}

bool is_other_file(const Statement& a, const Statement& b) {
  const auto is_file = [](const Statement& statement) {
    const auto* input = std::get_if<CreateInput>(&statement.body);
    return input != nullptr && input->is_implied;
  };
  const auto file_of = [](const Name& name) { return identity(name.at.folder() / name.text); };
  return is_file(a) && is_file(b) && file_of(a.name()) != file_of(b.name());
}

}  // namespace

Program::Program(SourceText source, std::vector<Override> overrides, const Extensions& extensions)
    : source_(source),
      has_stored_imports_(source.imports),
      overrides_(std::move(overrides)),
      extensions_(extensions) {
  if (!has_stored_imports_) source_.imports.emplace();
  std::vector importers{identity(source.name)};
  if (source.is_file) files_.insert(importers[0]);
  load(std::move(source), importers);
  constants_ = constants_so_far();
  std::vector<std::string> names = constants_.names<Value>();
  for (std::string& name : names) name.erase(0, 1);
  for (const auto& [name, value, declares] : overrides_) {
    if (is_among(name.text, names)) continue;
    name.at.fail(fmt::format("the script has no DECLARE of {}{}", quote(name.text),
                             suggest(name.text, names, "it declares")));
  }
}

void Program::load(SourceText source, std::vector<fs::path>& importers) {
  Script part = parse(std::move(source));
  for (Statement& statement : part.statements) {
    statement.is_imported = importers.size() > 1;
    if (const auto* file = std::get_if<Import>(&statement.body)) {
      import(*file, importers);
    } else {
      add(std::move(statement));
    }
  }
  script_.end = part.end;
  script_.names.merge(part.names);
  script_.describes |= part.describes;
  script_.reads_file_names |= part.reads_file_names;
}

void Program::import(const Import& statement, std::vector<fs::path>& importers) {
  const Location& at = statement.place.at;
  const Value name = Binder(script_, extensions_).constant(statement.place, constants_so_far());
  if (name.type() != Type::string || name.is_null())
    at.fail("a place is a string in 'single quotes'");
  const fs::path file = at.folder() / name.string();
  if (std::ranges::count(importers, identity(file)) > 0)
    at.fail(quote(name.string()) + " is importing this script, so the imports go round in a cycle");
  if (importers.size() > kMaxImportDepth)
    at.fail(fmt::format("imports are nested more than {} deep", kMaxImportDepth));
  if (!files_.insert(identity(file)).second) return;
  importers.push_back(identity(file));
  load({file.string(), text_of_import(file, at), file.parent_path()}, importers);
  importers.pop_back();
}

std::string Program::text_of_import(const fs::path& file, const Location& at) {
  const std::string key = file.lexically_normal().lexically_proximate(source_.folder);
  if (has_stored_imports_ && source_.imports->contains(key)) return source_.imports->at(key);
  if (std::error_code ignored; !fs::is_regular_file(file, ignored))
    at.fail("there is no file " + printable(file.string()));
  try {
    return (*source_.imports)[key] = read_whole_file(fs::absolute(file).string());
  } catch (const RunError& error) {
    at.fail(error.what());
  }
}

void Program::add(Statement statement) {
  const auto [known, is_new] = positions_.try_emplace(key_of(statement), script_.statements.size());
  if (is_new) {
    script_.statements.push_back(std::move(statement));
  } else if (is_other_file(statement, script_.statements[known->second])) {
    statement.name().at.fail(
        "a script in another folder reads a file of the same name; give one a name with CREATE "
        "INPUT");
  } else if (statement.conflict == Statement::Conflict::replace) {
    script_.statements[known->second] = std::move(statement);
  } else if (statement.conflict == Statement::Conflict::fail) {
    const Name& name = statement.name();
    name.at.fail(
        std::holds_alternative<CreateOutput>(statement.body)
            ? fmt::format("there is already an output {}; give each its own name with CREATE "
                          "OUTPUT name AS …",
                          quote(name.text))
            : fmt::format("{} is already defined, at {}; choose another name, or add OR REPLACE",
                          quote(name.text),
                          script_.statements[known->second].name().at.position()));
  }
}

bool Program::defines(const std::string& name) const {
  return positions_.contains(kStreamKind + lower_case(name));
}

Environment Program::constants_so_far() const {
  Environment constants(&standard_library());
  for (const Override& given : overrides_) {
    if (given.declares && !declares(given.name.text))
      constants.define({'@' + given.name.text, given.name.at}, given.value);
  }
  for (const Statement& statement : script_.statements) {
    const auto* declare = std::get_if<Declare>(&statement.body);
    if (declare == nullptr) continue;
    const Value declared = Binder(script_, extensions_).constant(declare->value, constants);
    Value value = declared;
    for (const Override& given : overrides_) {
      if (same_name(given.name.text, declare->name.text)) value = converted(given, declared.type());
    }
    constants.define({'@' + declare->name.text, declare->name.at}, value);
  }
  return constants;
}

}  // namespace whilst::sql
