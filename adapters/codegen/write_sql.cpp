#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "adapters/codegen/codegen.hpp"
#include "adapters/formats/json/json_path.hpp"
#include "adapters/formats/registry.hpp"
#include "adapters/io/descriptor.hpp"

namespace whilst::codegen {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSqlHeading =
    R"(-- Written by `whilst codegen`. To change it, IMPORT it and then CREATE OR REPLACE.
--
-- Each array of objects has a type, an input that reads it from a sample as a table, and a macro
-- that takes the same rows out of a stream of documents, each with its document's lifetime. The
-- first type is the documents' own, so such a stream is CREATE INPUT name LIKE that type.
)";

/// Every name is quoted, so that none can be a keyword.
std::string in_quotes(std::string_view text, char mark = '"') {
  std::string result(1, mark);
  for (const char c : text) result.append(c == mark ? 2 : 1, c);
  return result + mark;
}

std::string literal(std::string_view text) { return in_quotes(text, '\''); }

std::string path_of(const Route& route) {
  std::string path = "$";
  for (const std::optional<std::string>& key : route) path += key ? path_to_member(*key) : "[*]";
  return path;
}

/// A path that begins with an array must pass over the one that the documents may stand in.
std::string path_literal(const Route& route) {
  return literal(!route.empty() && !route[0] ? "$[*]" + path_of(route).substr(1) : path_of(route));
}

std::string create_type(const Table& table) {
  std::vector<std::string> lines;
  for (const Table::Column& column : table.columns) {
    lines.push_back(fmt::format("{} {}{}", in_quotes(column.name), type_name(column.type),
                                column.is_plain ? "" : " PATH " + path_literal(column.route)));
  }
  return fmt::format("CREATE TYPE IF NOT EXISTS {} (\n  {});\n", in_quotes(table.name),
                     fmt::join(lines, ",\n  "));
}

std::string create_input(const Table& table, const std::string& place) {
  std::string from;
  if (table.sample != kStandardPlace) {
    const fs::path folder = place == kStandardPlace ? fs::path() : fs::path(place).parent_path();
    const bool stays = fs::path(table.sample).is_absolute() || folder.empty();
    from = " FROM " + literal(stays ? table.sample
                                    : fs::proximate(table.sample, fs::absolute(folder)).string());
  }
  return fmt::format(
      "CREATE INPUT IF NOT EXISTS {0} LIKE {0}{1}\n  WITH ({2}{3}shape = 'table');\n",
      in_quotes(table.name), from,
      format_by_extension(table.sample).value_or("").starts_with("json") ? "" : "format = 'json', ",
      table.route.empty() ? "" : "rows = " + path_literal(table.route) + ", ");
}

/// The value at the route, from the innermost element on it, or else from the document `d`.
std::string value_at(std::span<const std::optional<std::string>> route, const Table& documents,
                     bool as_text = false) {
  const std::optional<std::string> each_element;
  const auto arrays = std::ranges::count(route, each_element);
  auto rest = std::ranges::find(route.rbegin(), route.rend(), each_element).base();
  // No column of the documents begins with a $.
  std::string value = in_quotes(fmt::format("${}", arrays));
  if (arrays == 0) {
    const auto column = std::ranges::find(
        documents.columns, Route(rest, rest + (route.empty() ? 0 : 1)), &Table::Column::route);
    value = "d." + in_quotes(column == documents.columns.end() ? "value" : column->name);
    if (!route.empty()) ++rest;
  }
  for (; rest != route.end(); ++rest)
    value += (as_text && rest + 1 == route.end() ? "->>" : "->") + literal(rest->value_or(""));
  return value;
}

std::string select_item(const Table::Column& column, const Table& documents) {
  const bool is_text = column.type == Type::string && column.route.size() > 1;
  std::string value = value_at(column.route, documents, is_text);
  if (!is_text && column.type != Type::json)
    value = fmt::format("CAST({} AS {})", value, type_name(column.type));
  return value + " AS " + in_quotes(column.name);
}

std::string create_macro(const Table& table, const std::string& name, const Table& documents) {
  std::vector<std::string> items;
  for (const Table::Column& column : table.columns) items.push_back(select_item(column, documents));
  std::string from = "documents d";
  for (std::size_t i = 0; i < table.route.size(); ++i) {
    if (table.route[i]) continue;
    from += fmt::format("\n  CROSS APPLY EXPLODE({}) AS {}",
                        value_at(std::span(table.route).first(i), documents),
                        value_at(std::span(table.route).first(i + 1), documents));
  }
  return fmt::format(
      "CREATE MACRO IF NOT EXISTS {}(documents) RETURNS {} AS\n  SELECT\n    {}\n  FROM {};\n",
      in_quotes(name), in_quotes(table.name), fmt::join(items, ",\n    "), from);
}

}  // namespace

std::string write_sql(std::span<const Table> tables, const std::string& place) {
  UniqueNames names;
  for (const Table& table : tables) names.take(table.name);
  std::string script(kSqlHeading);
  for (const Table& table : tables) {
    script += '\n' + create_type(table) + create_input(table, place) +
              create_macro(table, names.take(table.name + "_of"), tables[0]);
  }
  return script;
}

}  // namespace whilst::codegen
