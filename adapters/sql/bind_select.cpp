#include <fmt/core.h>

#include <algorithm>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

using Kind = Expression::Kind;

bool is_star(const SelectItem& item) { return item.value.kind == Kind::star; }

/// What `*` passes on besides columns.
void inherit(const Layout& layout, Relation& result) {
  for (const Layout::Table& table : layout.tables) {
    if (table.is_dropped()) continue;
    result.has_any_column |= table.relation.has_any_column;
    std::ranges::copy(table.relation.time_columns, std::back_inserter(result.time_columns));
  }
}

/// Whether it is made of nothing but inputs that have no records, and no times that are known.
bool has_no_records(const Layout& layout, const Stream<>& stream) {
  return stream.time_kind() == TimeKind::any &&
         std::ranges::all_of(layout.tables, [](const Layout::Table& table) {
           return table.relation.has_any_column;
         });
}

/// Gives a mistake the place of its item, HAVING or window.
Stream<> selected(const Stream<>& stream, const Select& syntax,
                  const std::vector<Location>& sources,
                  const std::function<detail::Selection(const Row&)>& selector) {
  try {
    return Stream<>(stream.untyped().select(selector));
  } catch (const detail::SelectionError& error) {
    if (error.item() < sources.size()) sources[error.item()].fail(error.what());
    const std::size_t clause = error.item() - sources.size();
    if (clause == 2) syntax.qualify.value().at.fail(error.what());
    (clause == 0 && syntax.having ? syntax.having->at : syntax.group_by.back().at)
        .fail(error.what());
  }
}

}  // namespace

std::string column_name(const SelectItem& item) {
  if (item.alias) return item.alias->text;
  if (item.value.kind == Kind::name) return item.value.names.back().text;
  if (item.value.is_operation(".")) return item.value.args[1].value.string();
  return std::string(item.value.at.text());
}

Relation Binder::select(const Select& syntax, const Environment& environment,
                        std::span<const SortItem> sort_keys) {
  std::vector<SortItem> keys;
  for (const Expression& key : syntax.distinct_on) keys.push_back({key});
  keys.insert(keys.end(), sort_keys.begin(), sort_keys.end());
  Relation result = settled([&] { return select_once(syntax, environment, keys); },
                            [&] { return syntax.from ? times_asked(*syntax.from) : 0; });
  if (syntax.distinct) result.stream = result.stream.distinct();
  if (syntax.distinct_on.empty()) return result;
  const std::size_t width = result.stream.schema().size();
  const std::size_t shown = width - keys.size();
  const auto is_first = [](const Expr& number) { return number == 1; };
  result.stream =
      numbered_by(result.stream, keys, syntax.distinct_on.size(), is_first, width)
          .select([&](const Row& row) {
            return detail::side_by_side(row.slice(0, shown),
                                        row.slice(width - sort_keys.size(), sort_keys.size()));
          });
  return result;
}

Relation Binder::select_once(const Select& syntax, const Environment& environment,
                             std::span<const SortItem> sort_keys) {
  const From source = filtered_from(syntax, environment);
  Relation result{source.stream};
  std::vector<Location>& sources = result.column_sources;
  result.stream = selected(source.stream, syntax, sources, [&](const Row& row) {
    const Scope columns =
        Scope(source.layout, row, environment.outer_scope()).with_windows(syntax.windows);
    const Row shown = items(syntax, environment, columns, result);
    const Scope scope = columns.with_aliases(shown);
    detail::Selection selection{.items = shown,
                                .observed = [this] { return query_->observed().untyped(); },
                                .is_blank = has_no_records(source.layout, source.stream)};
    group_by(syntax, environment, scope, selection);
    if (syntax.having) selection.having = condition(*syntax.having, "HAVING", environment, scope);
    if (syntax.qualify)
      selection.qualify = condition(*syntax.qualify, "QUALIFY", environment, scope);
    for (const SortItem& key : sort_keys) {
      selection.items.add(std::string(key.value.at.text()),
                          sort_key(key.value, shown, environment, scope));
      sources.push_back(key.value.at);
    }
    return selection;
  });
  if (std::ranges::any_of(syntax.items, is_star)) inherit(source.layout, result);
  return result;
}

Binder::From Binder::filtered_from(const Select& syntax, const Environment& environment) {
  const Expression* where = syntax.where ? &*syntax.where : nullptr;
  From result = syntax.from ? from(*syntax.from, where, environment)
                            : From{whilst::values(Schema(), {Record()}), {}};
  const auto scope_of = [&](const Row& row) {
    return Scope(result.layout, row, environment.outer_scope()).before(syntax.items);
  };
  result.stream = ready_for(&syntax, result.stream, environment, nullptr, [&](const Row& row) {
    return inequalities(where, environment, scope_of(row));
  });
  if (where == nullptr) return result;
  result.stream = where->at.blame([&] {
    return result.stream.where(
        [&](const Row& row) { return condition(*where, "WHERE", environment, scope_of(row)); });
  });
  return result;
}

Row Binder::items(const Select& syntax, const Environment& environment, const Scope& scope,
                  Relation& result) {
  Row row;
  for (const SelectItem& item : syntax.items) {
    if (is_star(item)) {
      for (const Row::Item& column : star(item, environment, scope))
        row.add(column.name, column.value);
    } else {
      ordered_strings_.note_alias(item);
      row.add(column_name(item), value(item.value, environment, scope));
    }
    result.column_sources.resize(row.size(),
                                 item.alias ? item.value.at.to(item.alias->at) : item.value.at);
    result.has_alias.resize(row.size(), item.alias.has_value());
  }
  return row;
}

Row Binder::star(const SelectItem& item, const Environment& environment, const Scope& scope) {
  const Row columns = scope.star(item);
  std::vector<Row::Item> changed(columns.begin(), columns.end());
  const auto named = [&](const Name& name) -> Row::Item& {
    const auto found = std::ranges::find_if(
        columns, [&](const Row::Item& column) { return same_name(column.name, name.text); });
    if (found == columns.end()) name.at.fail(fmt::format("`*` has no column {}", quote(name.text)));
    return changed[static_cast<std::size_t>(found - columns.begin())];
  };
  for (const SelectItem& other : item.replace)
    named(other.alias.value()).value = value(other.value, environment, scope);
  for (const SelectItem& other : item.rename) {
    if (other.value.kind != Kind::name) other.value.at.fail("expected the name of a column");
    named(other.value.names.back()).name = other.alias.value().text;
  }
  Row row;
  for (const auto& [name, column] : changed) row.add(name, captured(column, environment));
  return row;
}

}  // namespace whilst::sql
