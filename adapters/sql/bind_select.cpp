#include <fmt/core.h>

#include <algorithm>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

using Kind = Expression::Kind;

std::string column_name(const SelectItem& item) {
  if (item.alias) return item.alias->text;
  if (item.value.kind == Kind::name) return item.value.names.back().text;
  if (item.value.is_operation(".")) return item.value.args[1].value.string();
  return std::string(item.value.at.text());
}

bool is_star(const SelectItem& item) { return item.value.kind == Kind::star; }

Expr item_at(const Expression& ordinal, const Row& items) {
  const std::int64_t number = ordinal.value.integer();
  if (number < 1 || std::cmp_greater(number, items.size())) {
    ordinal.at.fail(fmt::format("a number here stands for a column, and the query has {}",
                                count_of(items.size(), "column")));
  }
  return items.at(static_cast<std::size_t>(number - 1));
}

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
    const bool in_having = error.item() == sources.size() && syntax.having;
    (in_having ? syntax.having->at : syntax.group_by.back().at).fail(error.what());
  }
}

}  // namespace

Relation Binder::select(const Select& syntax, const Environment& environment, const Scope* outer,
                        std::span<const SortItem> sort_keys) {
  const From source = filtered_from(syntax, environment, outer);
  std::vector<Location> sources;
  Relation result{selected(source.stream, syntax, sources, [&](const Row& row) {
    const Scope columns(source.layout, row, outer);
    const Row shown = items(syntax, environment, columns, sources);
    const Scope scope = columns.with_aliases(shown);
    detail::Selection selection{.items = shown,
                                .observed = [this] { return query_->observed().untyped(); },
                                .is_blank = has_no_records(source.layout, source.stream)};
    group_by(syntax, environment, scope, selection);
    if (syntax.having) selection.having = condition(*syntax.having, "HAVING", environment, scope);
    for (const SortItem& key : sort_keys) {
      selection.items.add(std::string(key.value.at.text()),
                          sort_key(key.value, shown, environment, scope));
      sources.push_back(key.value.at);
    }
    return selection;
  })};
  if (syntax.distinct) result.stream = result.stream.distinct();
  result.column_sources = std::move(sources);
  if (std::ranges::any_of(syntax.items, is_star)) inherit(source.layout, result);
  return result;
}

Binder::From Binder::filtered_from(const Select& syntax, const Environment& environment,
                                   const Scope* outer) {
  From result = from(syntax, environment, outer);
  if (!syntax.where) return result;
  result.stream = syntax.where->at.blame([&] {
    return result.stream.where([&](const Row& row) {
      return where(*syntax.where, environment,
                   Scope(result.layout, row, outer).before(syntax.items));
    });
  });
  return result;
}

Row Binder::items(const Select& syntax, const Environment& environment, const Scope& scope,
                  std::vector<Location>& sources) {
  Row row;
  for (const SelectItem& item : syntax.items) {
    if (is_star(item)) {
      for (const Row::Item& column : scope.star(item.value)) row.add(column.name, column.value);
    } else {
      ordered_strings_.note_alias(item);
      row.add(column_name(item), value(item.value, environment, scope));
    }
    sources.resize(row.size(), item.alias ? item.value.at.to(item.alias->at) : item.value.at);
  }
  return row;
}

void Binder::group_by(const Select& syntax, const Environment& environment, const Scope& scope,
                      detail::Selection& selection) {
  for (const Expression& key : syntax.group_by) {
    if (&key == &syntax.group_by.back()) selection.window = window(key, environment, scope);
    if (selection.window) return;
    selection.keys.push_back(key.is_ordinal() ? item_at(key, selection.items)
                                              : value(key, environment, scope));
  }
}

std::optional<Window> Binder::window(const Expression& syntax, const Environment& environment,
                                     const Scope& scope) {
  const Argument* passed =
      syntax.is_plain_name() ? environment.find_argument(syntax.names[0].text) : nullptr;
  const Expression& call = passed == nullptr ? syntax : *passed->expression;
  if (call.kind != Kind::call || !is_among(call.names[0].text, detail::builtin_names().windows))
    return std::nullopt;
  return Window{
      call.names[0].text,
      arguments(call.args, passed == nullptr ? environment : *passed->environment, scope)};
}

/// Here, unlike anywhere else, a selected name hides a column.
Expr Binder::sort_key(const Expression& syntax, const Row& items, const Environment& environment,
                      const Scope& scope) {
  if (syntax.is_ordinal()) {
    const Expr item = item_at(syntax, items);
    ordered_strings_.note_order(items.begin()[syntax.value.integer() - 1].name, item.type());
    return item;
  }
  for (const Row::Item& item : items) {
    if (!syntax.is_plain_name() || !same_name(item.name, syntax.names[0].text)) continue;
    ordered_strings_.note_order(syntax, item.value.type());
    return item.value;
  }
  // An output shows these two as columns.
  for (const char* endpoint : {"start", "end"}) {
    if (!syntax.is_plain_name() || !same_name(syntax.names[0].text, endpoint) ||
        !scope.is_time_column(endpoint))
      continue;
    return value({Kind::call, syntax.at, {{std::string(endpoint) + "_time", syntax.at}}},
                 environment, scope);
  }
  const Expr key = value(syntax, environment, scope);
  ordered_strings_.note_order(syntax, key.type());
  return key;
}

Expr Binder::where(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Step step(*this, syntax.at);
  if (syntax.is_operation("AND")) {
    std::vector<Expr> terms;
    for (const Expression& term : syntax.args) terms.push_back(where(term, environment, scope));
    return conjunction(terms);
  }
  if (syntax.is_operation("NOT") && syntax.args[0].kind == Kind::exists) {
    return is_empty(*syntax.args[0].query, environment, scope);
  }
  if (syntax.kind == Kind::exists) return !is_empty(*syntax.query, environment, scope);
  return condition(syntax, "WHERE", environment, scope);
}

/// A union is empty while each of its parts is.
Expr Binder::is_empty(const QuerySyntax& syntax, const Environment& environment,
                      const Scope& outer) {
  refuse_order(syntax);
  Environment inner(&environment);
  define_with(syntax, inner);
  std::vector<Expr> terms;
  for (const QuerySyntax::Part& each : syntax.parts) {
    if (const auto* body = std::get_if<Select>(&each.body)) {
      terms.push_back(each.at.blame([&] { return is_empty(*body, inner, outer); }));
    } else if (const auto* nested = std::get_if<QueryPtr>(&each.body)) {
      terms.push_back(is_empty(**nested, inner, outer));
    } else {
      terms.push_back(part(each, inner).stream.is_empty());
    }
  }
  return conjunction(terms);
}

Expr Binder::is_empty(const Select& syntax, const Environment& environment, const Scope& outer) {
  if (!syntax.group_by.empty() || syntax.having)
    return select(syntax, environment, &outer).stream.is_empty();
  const From source = filtered_from(syntax, environment, &outer);
  // The items are checked, and not computed. An aggregate of events is live just while they are,
  // and one of a table always.
  const Row nulls = nulls_of(source.stream.schema());
  std::vector<Location> unused;
  const Row shown = items(syntax, environment, Scope(source.layout, nulls, &outer), unused);
  if (source.stream.time_kind() == TimeKind::timeless && detail::is_aggregation({shown}))
    return false;
  return source.stream.is_empty();
}

}  // namespace whilst::sql
