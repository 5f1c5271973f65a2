#include "adapters/sql/library.hpp"

namespace whilst::sql {
namespace {

constexpr const char* kLibraryText =
#include "library.sql.inc"
    ;

struct Library {
  Library() {
    for (const Statement& statement : script.statements)
      macros.define(statement.name(), Macro{&std::get<CreateMacro>(statement.body), &macros});
  }

  Script script = parse({kLibraryName, kLibraryText});
  Environment macros;
};

}  // namespace

const Environment& standard_library() {
  static const Library library;
  return library.macros;
}

}  // namespace whilst::sql
