#include "adapters/sql/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/expr/node.hpp"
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

void refuse_later_item(const Name& name, std::span<const SelectItem> items) {
  for (const SelectItem& item : items) {
    if (!item.alias || !same_name(item.alias->text, name.text)) continue;
    name.at.fail(
        fmt::format("{} is selected after WHERE has run; test it in a query around this one, or "
                    "with HAVING if it is an aggregate",
                    quote(name.text)));
  }
}

using Role = TimeColumn::Role;

/// Any stream of events has those that an output writes, unless they must be its input's `own`.
std::optional<Role> role_in(const Layout::Table& table, std::string_view name, bool own = false) {
  if (table.relation.stream.time_kind() == TimeKind::timeless) return std::nullopt;
  for (const TimeColumn& column : table.relation.time_columns) {
    if (same_name(column.name(), name)) return column.role();
  }
  if (own) return std::nullopt;
  if (same_name(name, "end")) return Role::end;
  return same_name(name, "start") || same_name(name, "time") ? std::optional(Role::start)
                                                             : std::nullopt;
}

Expr time_of(Role role, const Expr& start, const Expr& end) {
  if (role == Role::length) return end - start;
  return role == Role::start ? start : end;
}

/// A time column is suggested only where it is misspelt, since `*` does not show it.
void add_time_like(const std::string& name, const Layout::Table& table,
                   std::vector<std::string>& names) {
  for (const TimeColumn& column : table.relation.time_columns) {
    const std::array own{std::string(column.name())};
    if (std::ranges::count(names, own[0]) == 0 && !did_you_mean(name, own).empty())
      names.push_back(own[0]);
  }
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
    const bool is_unlisted = table.relation.column_sources.empty() &&
                             (schema[i].name == kFileColumn ||
                              std::ranges::count(table.relation.unlisted, schema[i]) > 0);
    table.columns.push_back({i < column_names.size() ? column_names[i].text : schema[i].name, i,
                             !is_unlisted, is_unlisted});
  }
  return {{table}, table.columns, schema.size()};
}

Layout Layout::joined(const Layout& right, const Join& join) const {
  Layout both{tables, {}, width + right.width};
  const auto moved = [&](Columns columns) {
    for (NamedColumn& column : columns) {
      column.position += width;
      column.in_star &= join.kind != Join::Kind::until;
    }
    return columns;
  };
  for (Table added : right.tables) {
    for (const Table& table : tables) {
      if (added.alias.empty() || !same_name(table.alias, added.alias)) continue;
      (join.right.alias ? join.right.alias->at : join.right.stream.at)
          .fail(fmt::format(
              "{0} stands twice in FROM; give each an alias, as in `{1} t1 JOIN {1} t2`",
              quote(added.alias), printable(added.alias)));
    }
    added.columns = moved(added.columns);
    for (std::size_t& position : added.times) position += width;
    added.hides_times |=
        join.is_asof || std::ranges::any_of(join.using_columns, [&](const Name& name) {
          return role_in(added, name.text).has_value();
        });
    both.tables.push_back(std::move(added));
  }

  for (const Name& shared : join.using_columns) {
    if (join.keeps_right()) {
      both.visible.push_back({shared.text, both.width++});
      continue;
    }
    std::ranges::copy_if(visible, std::back_inserter(both.visible),
                         [&](const NamedColumn& c) { return same_name(c.name, shared.text); });
  }
  for (const Columns& side : {visible, moved(right.visible)}) {
    std::ranges::copy_if(side, std::back_inserter(both.visible),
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
  for (const Scope* scope = this; scope != nullptr && scope->layout_ != nullptr;
       scope = scope->outer_) {
    if (std::optional<Expr> time = scope->time_column(name, nullptr)) return *time;
  }
  if (has_any_column) return null;
  refuse_later_item(name, later_items_);
  fail_unknown(name, nullptr);
}

bool Scope::has_variable(std::string_view name) const {
  return variables_ && std::ranges::any_of(*variables_, [&](const std::string& each) {
           return same_name(each, name);
         });
}

bool Scope::is_start(const Expr& value) const {
  if (signature(value) == signature(lifetime(Role::start))) return true;
  return is_column(value) && value.node().row == row_->at(0).node().row &&
         layout_->tables[0].relation.stream.untyped().endpoint_in(value.node().position) ==
             detail::Endpoint::start;
}

Expr Scope::column(const Name& qualifier, const Name& name) const {
  if (has_variable(qualifier.text)) return pattern::of(qualifier.text, column(name));
  const Scope* owner = nullptr;
  const Layout::Table& source = table(qualifier, owner);
  const std::vector<std::size_t> found = matches(source.columns, name.text, true);
  if (found.size() == 1) return owner->row_->at(found[0]);
  if (found.size() > 1) fail_repeated(name);
  if (std::optional<Expr> time = owner->time_column(name, &source)) return *time;
  if (source.relation.has_any_column) return null;
  owner->fail_unknown(name, &source);
}

std::optional<Expr> Scope::time_column(const Name& name, const Layout::Table* only) const {
  std::vector<const Layout::Table*> owners;
  std::vector<std::string> qualified;
  for (const bool own : {true, false}) {
    for (const Layout::Table& table : layout_->tables) {
      const bool is_meant =
          only != nullptr ? &table == only : !table.is_dropped() && !table.hides_times;
      if (!is_meant || !role_in(table, name.text, own)) continue;
      owners.push_back(&table);
      qualified.push_back(table.alias + '.' + name.text);
    }
    if (!owners.empty()) break;
  }
  if (owners.empty()) return std::nullopt;
  if (owners.size() > 1) {
    name.at.fail(
        fmt::format("{} is ambiguous; write {}, or start_time() for that of the joined row",
                    quote(name.text), quote_list(qualified, "or")));
  }
  const Layout::Table& table = *owners[0];
  const Role role = role_in(table, name.text).value();
  if (table.times_needed == nullptr) return lifetime(role);
  *table.times_needed =
      std::max(*table.times_needed, role == Role::start ? TimesRead::start : TimesRead::both);
  const auto read = [&](std::size_t which) {
    return which < table.times.size() ? row_->at(table.times[which])
                                      : Value::null_of(lifetime(Role::start).type());
  };
  return time_of(role, read(0), read(1));
}

Expr Scope::lifetime(Role role) const {
  const Type type = time_kind_ == TimeKind::ticks ? Type::integer : Type::timestamp;
  return time_of(role, detail::endpoint(detail::Endpoint::start, type),
                 detail::endpoint(detail::Endpoint::end, type));
}

Row Scope::star(const SelectItem& star) const {
  const std::vector<Name>& qualifier = star.value.names;
  if (layout_->tables.empty() && qualifier.empty()) star.value.at.fail("`*` needs a FROM");
  const Scope* owner = this;
  const Columns& columns =
      qualifier.empty() ? layout_->visible : table(qualifier[0], owner).columns;
  std::set<std::size_t> excluded;
  for (const Expression& name : star.exclude) {
    if (name.kind != Expression::Kind::name) name.at.fail("expected the name of a column");
    const Scope* same = this;
    const std::vector<std::size_t> found =
        matches(name.is_plain_name() ? columns : table(name.names[0], same).columns,
                name.names.back().text, true);
    if (found.empty() && !time_role(name.names.back().text))
      fail_unknown(name.names.back(), nullptr);
    excluded.insert(found.begin(), found.end());
  }
  Row row;
  for (const auto& column : columns) {
    const bool is_shown = column.in_star || (!qualifier.empty() && !column.is_unlisted);
    if (is_shown && !excluded.contains(column.position))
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

bool Scope::has_column(const std::string& name) const {
  return layout_ != nullptr && (!matches(layout_->visible, name, false).empty() ||
                                (outer_ != nullptr && outer_->has_column(name)));
}

bool Scope::has_json_column(const Name& name) const {
  if (layout_ == nullptr) return false;
  const std::vector<std::size_t> found = matches(layout_->visible, name.text, false);
  if (found.empty()) return outer_ != nullptr && outer_->has_json_column(name);
  return row_->at(found[0]).type() == Type::json || row_->at(found[0]).type() == Type::null;
}

std::optional<Role> Scope::time_role(std::string_view name) const {
  if (layout_ == nullptr || !matches(layout_->visible, std::string(name), false).empty())
    return std::nullopt;
  for (const Layout::Table& table : layout_->tables) {
    if (const std::optional<Role> role = role_in(table, name)) return role;
  }
  return std::nullopt;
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
  if (variables_) aliases.assign(variables_->begin(), variables_->end());
  qualifier.at.fail(
      fmt::format("nothing here is called {}{}", quote(qualifier.text),
                  suggest(qualifier.text, aliases, variables_ ? "the pattern has" : "FROM has")));
}

void Scope::fail_unknown(const Name& name, const Layout::Table* only) const {
  if (same_name(name.text, "current_date") || same_name(name.text, "current_timestamp"))
    name.at.fail("an answer never depends on the clock; start_time() is when the event began");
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
    if (!table.alias.empty()) aliases.push_back(table.alias);
    for (const auto& column : table.columns) candidates.push_back(column.name);
    add_time_like(name.text, table, candidates);
  }
  const bool in_double_quotes = name.at.text().starts_with('"') && only == nullptr;
  name.at.fail(fmt::format("no column {}{}{}{}{}", quote(name.text), aliases.empty() ? "" : " in ",
                           quote_list(aliases, "or"), suggest(name.text, candidates, "there is"),
                           in_double_quotes ? " (a string takes 'single quotes')" : ""));
}

}  // namespace whilst::sql
