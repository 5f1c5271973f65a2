#include <fmt/format.h>
#include <re2/re2.h>

#include <cctype>

#include "adapters/codegen/codegen.hpp"

namespace whilst::codegen {
namespace {

constexpr std::string_view kHeading = R"(// Written by `whilst codegen`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <whilst/whilst.hpp>

namespace generated {
)";

/// Keywords, the macros of the standard headers that a field is likely to be called, and the names
/// that a row's own code uses.
bool is_taken(const std::string& name) {
  static const RE2 taken(
      "align(as|of)|and(_eq)?|asm|auto|bit(and|or)|bool|break|case|catch|char(8_t|16_t|32_t)?|"
      "class|"
      "co_(await|return|yield)|compl|concept|const(eval|expr|init|_cast)?|continue|decltype|"
      "default|"
      "delete|do|double|(dynamic|reinterpret|static)_cast|else|enum|explicit|export|extern|false|"
      "float|"
      "for|friend|goto|if|inline|int|long|mutable|namespace|new|noexcept|not(_eq)?|nullptr|"
      "operator|"
      "x?or(_eq)?|private|protected|public|register|requires|return|short|(un)?signed|sizeof|"
      "static(_assert)?|struct|switch|template|this|thread_local|throw|true|try|type(def|id|name|"
      "of)|"
      "union|using|virtual|void|volatile|wchar_t|while|"
      "errno|linux|unix|std(in|out|err)?|NULL|EOF|NAN|INFINITY|TRUE|FALSE|DEBUG|BUFSIZ|"
      "[A-Z0-9_]+_(MIN|MAX)|whilst.*|WHILST.*|Concrete|Symbolic|Visit|.*Row");
  return RE2::FullMatch(name, taken);
}

/// Its ASCII letters and digits, with one underscore for each run of anything else.
std::string identifier(std::string name) {
  static const RE2 other("[^A-Za-z0-9]+");
  static const RE2 outer("^_|_$");
  RE2::GlobalReplace(&name, other, "_");
  RE2::GlobalReplace(&name, outer, "");
  if (name.empty()) return "field";
  return std::isdigit(name[0]) != 0 ? "field_" + name : name;
}

std::string struct_name(const std::string& table) {
  std::string name;
  bool begins_word = true;
  for (const char c : identifier(table)) {
    if (c != '_') name += begins_word ? static_cast<char>(std::toupper(c)) : c;
    begins_word = c == '_';
  }
  return name;
}

std::string_view cpp_type(Type type) {
  switch (type) {
    case Type::boolean: return "bool";
    case Type::integer: return "std::int64_t";
    case Type::real: return "double";
    case Type::timestamp: return "whilst::Timestamp";
    case Type::json: return "whilst::Json";
    default: return "std::string";
  }
}

std::string write_struct(const Table& table, const std::string& name) {
  constexpr std::size_t kMostInRowMacro = 64;
  UniqueNames names;
  std::vector<std::string> fields;
  std::string text = fmt::format("\nstruct {} {{\n", name);
  for (const Table::Column& column : table.columns) {
    const std::string field = identifier(column.name);
    fields.push_back(names.take(is_taken(field) ? field + "_field" : field));
    text += fmt::format("  std::optional<{}> {};\n", cpp_type(column.type), fields.back());
  }
  if (fields.size() <= kMostInRowMacro)
    return text + fmt::format("}};\nWHILST_ROW({}, {});\n", name, fmt::join(fields, ", "));
  return text + fmt::format(
                    "}};\n#define FIELDS_OF_{0}(F, S) \\\n  F(S, {1})\nWHILST_WIDE_ROW({0}, "
                    "FIELDS_OF_{0});\n",
                    name, fmt::join(fields, ") \\\n  F(S, "));
}

}  // namespace

std::string write_cpp(std::span<const Table> tables) {
  UniqueNames names;
  std::string header(kHeading);
  for (const Table& table : tables)
    header += write_struct(table, names.take(struct_name(table.name)) + "Row");
  return header + "\n}  // namespace generated\n";
}

}  // namespace whilst::codegen
