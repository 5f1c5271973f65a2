#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include "adapters/codegen/codegen.hpp"
#include "adapters/formats/wire.hpp"
#include "adapters/io/descriptor.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst::codegen {
namespace {

using Column = Table::Column;

/// The fields of the rows at one depth, and what to call them by where their names clash.
struct Level {
  std::string name;
  std::vector<Column> fields;
};

Route joined(Route route, std::optional<std::string> key) {
  route.push_back(std::move(key));
  return route;
}

/// The wire format keeps names with a $ for itself.
std::string name_for(std::string_view key) {
  std::string name(key.substr(std::min(key.find_first_not_of('$'), key.size())));
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' '; }, '_');
  return name.empty() ? "field" : name;
}

bool holds_rows(const Outline& outline) {
  return outline.elements && (outline.elements->has_objects || holds_rows(*outline.elements));
}

Type type_of(const Outline& outline) {
  if (outline.has_objects || outline.elements) return Type::json;
  return outline.has_scalars ? outline.scalars.type() : Type::string;
}

/// Adds the members, and those of the objects among them, but no array that is a table itself.
void flatten(const Outline& object, const Route& route, const std::string& prefix,
             std::vector<Column>& fields) {
  for (const std::string& key : object.keys) {
    const Outline& member = object.members.at(key);
    const std::string name = prefix + name_for(key);
    if (!member.keys.empty() && !member.has_scalars && !member.elements) {
      flatten(member, joined(route, key), name + '_', fields);
    } else if (!holds_rows(member) || member.has_scalars || member.has_objects) {
      fields.push_back({name, type_of(member), joined(route, key)});
    }
  }
}

/// A name that stands at more than one depth stays the row's own, and the parents' get a prefix.
std::vector<Column> columns_of(std::span<const Level> levels) {
  std::map<std::string, std::set<const Level*>> depths;
  for (const Level& level : levels) {
    for (const Column& field : level.fields) depths[lower_case(field.name)].insert(&level);
  }
  std::vector<Column> columns;
  for (const Level& parent : levels.first(levels.size() - 1)) {
    for (Column field : parent.fields) {
      if (field.type == Type::json) continue;
      if (depths[lower_case(field.name)].size() > 1) field.name = parent.name + '_' + field.name;
      columns.push_back(std::move(field));
    }
  }
  columns.insert(columns.end(), levels.back().fields.begin(), levels.back().fields.end());
  return columns;
}

/// The row's own members have the first choice of names.
void settle_names(Table& table, const Outline& row) {
  if (table.columns.size() + kWireFields.size() >= FieldMap::kMaxFields) {
    throw RunError(
        fmt::format("{}: {} has {} fields, and the limit is {}; if its keys are data, read it as "
                    "JSON and EXPLODE it",
                    printable(table.sample), quote(table.name), table.columns.size(),
                    FieldMap::kMaxFields - kWireFields.size() - 1));
  }
  if (table.columns.empty()) table.columns.push_back({"value", Type::json, table.route});
  std::map<std::string, int> spellings;
  for (const std::string& key : row.keys) ++spellings[lower_case(key)];
  UniqueNames names;
  std::set<const Column*> named;
  for (const bool members : {true, false}) {
    for (Column& column : table.columns) {
      const bool is_member =
          column.route.size() == table.route.size() + 1 &&
          std::ranges::equal(table.route, std::span(column.route).first(table.route.size())) &&
          column.route.back() == column.name;
      if (is_member != members || !named.insert(&column).second) continue;
      // With no path, `value` would also take the elements that are no objects.
      column.is_plain =
          is_member && spellings[lower_case(column.name)] == 1 && !same_name(column.name, "value");
      column.name = names.take(column.name);
    }
  }
}

class TableFinder {
 public:
  std::vector<Table> find(const Outline& documents) {
    Table& top =
        tables_.emplace_back(Table{name_of_sample(documents.sample), documents.sample, {}});
    for (const std::string& key : documents.keys)
      top.columns.push_back({name_for(key), type_of(documents.members.at(key)), {key}});
    settle_names(top, documents);
    flatten(documents, {}, "", levels_.emplace_back(Level{"document", {}}).fields);
    descend(documents, {}, "items");
    name_tables();
    return std::move(tables_);
  }

 private:
  static std::string name_of_sample(const std::string& sample) {
    const std::string file = std::filesystem::path(sample).filename().string();
    return sample.empty() || sample == kStandardPlace || !is_utf8(file)
               ? "documents"
               : name_for(file.substr(0, file.find('.', 1)));
  }

  void descend(const Outline& outline, const Route& route, const std::string& name) {
    for (const std::string& key : outline.keys)
      descend(outline.members.at(key), joined(route, key), name_for(key));
    if (!outline.elements) return;
    const Outline& row = *outline.elements;
    const Route rows = joined(route, std::nullopt);
    flatten(row, rows, "", levels_.emplace_back(Level{name, {}}).fields);
    if (row.has_objects)
      settle_names(tables_.emplace_back(Table{name, row.sample, rows, columns_of(levels_)}), row);
    descend(row, rows, name);
    levels_.pop_back();
  }

  /// Arrays of one name are told apart by the key above them, and the documents yield to any.
  void name_tables() {
    const auto arrays = std::span(tables_).subspan(1);
    std::map<std::string, int> uses;
    for (const Table& table : arrays) ++uses[lower_case(table.name)];
    UniqueNames names;
    for (Table& table : arrays) {
      std::vector<std::string> keys;
      for (const std::optional<std::string>& key : table.route) {
        if (key) keys.push_back(name_for(*key));
      }
      const bool clashes = uses[lower_case(table.name)] > 1 && keys.size() > 1;
      table.name = names.take(clashes ? keys[keys.size() - 2] + '_' + table.name : table.name);
    }
    tables_[0].name = names.take(tables_[0].name +
                                 (uses.contains(lower_case(tables_[0].name)) ? "_documents" : ""));
  }

  std::vector<Table> tables_;
  std::vector<Level> levels_;
};

}  // namespace

std::string UniqueNames::take(const std::string& wanted) {
  const auto [entry, is_new] = last_numbers_.try_emplace(lower_case(wanted), 1);
  if (is_new) return wanted;
  for (;;) {
    std::string name = fmt::format("{}_{}", wanted, ++entry->second);
    if (last_numbers_.try_emplace(lower_case(name), 1).second) return name;
  }
}

std::vector<Table> tables_in(const Outline& documents) {
  if (!documents.has_objects && !holds_rows(documents))
    throw RunError("the samples hold no JSON object, so there is nothing to write");
  std::vector<Table> tables = TableFinder().find(documents);
  if (!documents.has_objects) tables[0].sample = tables[1].sample;
  return tables;
}

}  // namespace whilst::codegen
