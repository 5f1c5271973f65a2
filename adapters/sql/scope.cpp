#include "adapters/sql/scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

using Columns = std::vector<Layout::NamedColumn>;

/// The positions that a name can mean. Between columns of one table that differ in letter case
/// alone, as JSON keys may, the exact spelling decides.
std::vector<std::size_t> matches(const Columns& columns, const std::string& name, bool one_table) {
  std::vector<std::size_t> any_case;
  std::vector<std::size_t> exact;
  for (const auto& column : columns) {
    if (same_name(column.name, name)) any_case.push_back(column.position);
    if (column.name == name) exact.push_back(column.position);
  }
  return one_table && exact.size() == 1 ? exact : any_case;
}

std::vector<std::string> tables_with(const Layout& layout, const std::string& name) {
  std::vector<std::string> qualified;
  for (const Layout::Table& table : layout.tables) {
    if (table.is_dropped() || matches(table.columns, name, false).empty()) continue;
    qualified.push_back(table.alias.empty() ? name : table.alias + '.' + name);
  }
  return qualified;
}

[[noreturn]] void fail_repeated(const Name& name) {
  name.at.fail(fmt::format("there are several columns {}; give them different names with AS",
                           quote(name.text)));
}

[[noreturn]] void fail_dropped(const Name& name, const Layout::Table& table) {
  name.at.fail(fmt::format(
      "{} gives only the left side's columns, so those of {} are gone; {} would keep them",
      table.dropped_by, quote(table.alias),
      table.dropped_by == "CLIP JOIN" ? "an UNTIL JOIN" : "a LEFT JOIN"));
}

bool became_lifetime(const Layout::Table& table, std::string_view name) {
  if (table.relation.stream.time_kind() == TimeKind::timeless) return false;
  return same_name(name, "start") || same_name(name, "end") ||
         std::ranges::any_of(table.relation.time_columns,
                             [&](const std::string& column) { return same_name(column, name); });
}

bool lists(const std::vector<Name>& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const Name& n) { return same_name(n.text, name); });
}

}  // namespace

Layout Layout::of(std::string alias, Relation relation, std::span<const Name> column_names) {
  const Schema schema = relation.stream.schema();
  if (column_names.size() > schema.size()) {
    column_names[schema.size()].at.fail(
        fmt::format("too many names: the stream has {}", count_of(schema.size(), "column")));
  }
  Table table{std::move(alias), std::move(relation)};
  for (std::size_t i = 0; i < schema.size(); ++i) {
    table.columns.push_back(
        {i < column_names.size() ? column_names[i].text : schema[i].name, i,
         schema[i].name != kFileColumn || !table.relation.column_sources.empty()});
  }
  return {{table}, table.columns, schema.size()};
}

Layout Layout::joined(const Layout& right, const Join& join) const {
  Table added = right.tables[0];
  for (const Table& table : tables) {
    if (added.alias.empty() || !same_name(table.alias, added.alias)) continue;
    (join.right.alias ? join.right.alias->at : join.right.stream.at)
        .fail(
            fmt::format("{0} stands twice in FROM; give each an alias, as in `{1} t1 JOIN {1} t2`",
                        quote(added.alias), printable(added.alias)));
  }
  for (NamedColumn& column : added.columns) {
    column.position += width;
    column.in_star &= join.kind != Join::Kind::until;
  }

  Layout both{tables, {}, width + right.width};
  both.tables.push_back(added);
  for (const Name& shared : join.using_columns) {
    if (join.keeps_right()) {
      both.visible.push_back({shared.text, both.width++});
      continue;
    }
    std::ranges::copy_if(visible, std::back_inserter(both.visible),
                         [&](const NamedColumn& c) { return same_name(c.name, shared.text); });
  }
  for (const Columns* side : {&visible, &std::as_const(added).columns}) {
    std::ranges::copy_if(*side, std::back_inserter(both.visible),
                         [&](const NamedColumn& c) { return !lists(join.using_columns, c.name); });
  }
  return both;
}

TimeKind Layout::time_kind() const {
  TimeKind kind = TimeKind::timeless;
  for (const Table& table : tables) kind = std::max(kind, table.relation.stream.time_kind());
  return kind;
}

Expr Scope::column(const Name& name) const {
  bool has_any_column = false;
  for (const Scope* scope = this; scope != nullptr && scope->layout_ != nullptr;
       scope = scope->outer_) {
    const std::vector<std::string> owners = tables_with(*scope->layout_, name.text);
    const auto found = matches(scope->layout_->visible, name.text, owners.size() == 1);
    if (found.size() == 1) return scope->row_->at(found[0]);
    if (found.size() > 1 && owners.size() == 1) fail_repeated(name);
    if (found.size() > 1) {
      name.at.fail(
          fmt::format("{} is ambiguous; write {}", quote(name.text), quote_list(owners, "or")));
    }
    for (const Layout::Table& table : scope->layout_->tables) {
      has_any_column |= table.relation.has_any_column && !table.is_dropped();
    }
  }
  for (const Row::Item& item : aliases_ == nullptr ? Row() : *aliases_) {
    if (same_name(item.name, name.text)) return item.value;
  }
  if (has_any_column) return null;
  for (const SelectItem& item : later_items_) {
    if (!item.alias || !same_name(item.alias->text, name.text)) continue;
    name.at.fail(
        fmt::format("{} is selected after WHERE has run; test it in a query around this one, or "
                    "with HAVING if it is an aggregate",
                    quote(name.text)));
  }
  fail_unknown(name, nullptr);
}

Expr Scope::column(const Name& qualifier, const Name& name) const {
  const Scope* owner = nullptr;
  const Layout::Table& source = table(qualifier, owner);
  const std::vector<std::size_t> found = matches(source.columns, name.text, true);
  if (found.size() == 1) return owner->row_->at(found[0]);
  if (found.size() > 1) fail_repeated(name);
  if (source.relation.has_any_column) return null;
  owner->fail_unknown(name, &source);
}

Row Scope::star(const Expression& star) const {
  if (layout_->tables.empty()) star.at.fail("`*` needs a FROM");
  const Scope* owner = this;
  const Columns& columns =
      star.names.empty() ? layout_->visible : table(star.names[0], owner).columns;
  Row row;
  for (const auto& column : columns) {
    if (column.in_star || (!star.names.empty() && column.name != kFileColumn))
      row.add(column.name, owner->row_->at(column.position));
  }
  return row;
}

Row Scope::all_columns() const {
  Row row;
  for (const auto& column : layout_->visible) row.add(column.name, row_->at(column.position));
  return row;
}

bool Scope::has_table(std::string_view alias) const {
  if (layout_ == nullptr) return false;
  return std::ranges::any_of(
             layout_->tables,
             [&](const Layout::Table& table) { return same_name(table.alias, alias); }) ||
         (outer_ != nullptr && outer_->has_table(alias));
}

bool Scope::has_json_column(const Name& name) const {
  if (layout_ == nullptr) return false;
  const std::vector<std::size_t> found = matches(layout_->visible, name.text, false);
  if (found.empty()) return outer_ != nullptr && outer_->has_json_column(name);
  return row_->at(found[0]).type() == Type::json || row_->at(found[0]).type() == Type::null;
}

bool Scope::is_time_column(std::string_view name) const {
  return layout_ != nullptr && matches(layout_->visible, std::string(name), false).empty() &&
         std::ranges::any_of(layout_->tables, [&](const Layout::Table& table) {
           return became_lifetime(table, name);
         });
}

const Layout::Table& Scope::table(const Name& qualifier, const Scope*& owner) const {
  std::vector<std::string> aliases;
  for (owner = this; owner != nullptr && owner->layout_ != nullptr; owner = owner->outer_) {
    for (const Layout::Table& table : owner->layout_->tables) {
      if (!table.alias.empty()) aliases.push_back(table.alias);
      if (!same_name(table.alias, qualifier.text)) continue;
      if (table.is_dropped()) fail_dropped(qualifier, table);
      return table;
    }
  }
  qualifier.at.fail(fmt::format("nothing here is called {}{}", quote(qualifier.text),
                                suggest(qualifier.text, aliases, "FROM has")));
}

void Scope::fail_unknown(const Name& name, const Layout::Table* only) const {
  if (layout_ == nullptr || layout_->tables.empty())
    name.at.fail(fmt::format("nothing here is called {}", quote(name.text)));
  std::vector<std::string> candidates;
  std::vector<std::string> aliases;
  for (const Layout::Table& table : layout_->tables) {
    if (only != nullptr && &table != only) continue;
    if (table.is_dropped()) {
      if (!matches(table.columns, name.text, false).empty()) fail_dropped(name, table);
      continue;
    }
    if (became_lifetime(table, name.text)) {
      name.at.fail(
          fmt::format("{} became the event's lifetime, and is not a column; read the lifetime with "
                      "start_time(), end_time() or duration()",
                      quote(name.text)));
    }
    if (!table.alias.empty()) aliases.push_back(table.alias);
    for (const auto& column : table.columns) candidates.push_back(column.name);
  }
  const bool in_double_quotes = name.at.text().starts_with('"') && only == nullptr;
  name.at.fail(fmt::format("no column {}{}{}{}{}", quote(name.text), aliases.empty() ? "" : " in ",
                           quote_list(aliases, "or"), suggest(name.text, candidates, "there is"),
                           in_double_quotes ? " (a string takes 'single quotes')" : ""));
}

}  // namespace whilst::sql
