#include <algorithm>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"

namespace whilst::sql {
namespace {

using Kind = Expression::Kind;

std::string column_name(const SelectItem& item) {
  if (item.alias) return item.alias->text;
  if (item.value.kind == Kind::name) return item.value.names.back().text;
  return std::string(item.value.at.text());
}

bool is_star(const SelectItem& item) { return item.value.kind == Kind::star; }

}  // namespace

void Binder::define_with(const QuerySyntax& syntax, Environment& environment) {
  for (const NamedQuery& part : syntax.with) {
    environment.define(part.name, query(*part.query, environment));
  }
}

Relation Binder::query(const QuerySyntax& syntax, const Environment& environment) {
  Environment inner(&environment);
  define_with(syntax, inner);
  const auto bind_part = [&](const QuerySyntax::Part& part) {
    const Step step(*this, part.at);
    return part.at.blame([&] {
      return part.select ? select(*part.select, inner) : query(*part.in_parentheses, inner);
    });
  };
  Relation result = bind_part(syntax.parts[0]);
  for (const QuerySyntax::Part& part : std::span(syntax.parts).subspan(1)) {
    const Relation next = bind_part(part);
    // A part with no records, and so with no known columns, adds nothing.
    if (next.has_any_column && next.stream.schema().empty()) continue;
    if (result.has_any_column && result.stream.schema().empty()) {
      result = next;
    } else {
      result.stream = part.at.blame([&] { return result.stream.union_all(next.stream); });
    }
  }
  return result;
}

Relation Binder::select(const Select& syntax, const Environment& environment) {
  const From source = filtered_from(syntax, environment, nullptr);
  std::vector<Location> sources;
  Relation result{source.stream.select([&](const Row& row) {
    return items(syntax, environment, Scope(source.layout, row, nullptr), sources);
  })};
  result.column_sources = std::move(sources);
  if (std::ranges::none_of(syntax.items, is_star)) return result;
  for (const Layout::Table& table : source.layout.tables) {
    if (table.anti_joined) continue;
    result.has_any_column |= table.relation.has_any_column;
    std::ranges::copy(table.relation.time_columns, std::back_inserter(result.time_columns));
  }
  return result;
}

Binder::From Binder::filtered_from(const Select& syntax, const Environment& environment,
                                   const Scope* outer) {
  From result = from(syntax, environment, outer);
  if (!syntax.where) return result;
  result.stream = syntax.where->at.blame([&] {
    return result.stream.where([&](const Row& row) {
      return where(*syntax.where, environment, Scope(result.layout, row, outer));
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
      row.add(column_name(item), value(item.value, environment, scope));
    }
    sources.resize(row.size(), item.alias ? item.alias->at : item.value.at);
  }
  return row;
}

Expr Binder::where(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Step step(*this, syntax.at);
  if (syntax.is_operation("AND")) {
    std::vector<Expr> terms;
    for (const Expression& term : syntax.args) terms.push_back(where(term, environment, scope));
    return conjunction(terms);
  }
  if (syntax.is_operation("NOT") && syntax.args[0].kind == Kind::exists) {
    return not_exists(*syntax.args[0].query, environment, scope);
  }
  if (syntax.kind == Kind::exists) syntax.at.fail("EXISTS is supported only as NOT EXISTS");
  const Expr condition = value(syntax, environment, scope);
  return syntax.at.blame([&] { return as_condition(condition, "WHERE"); });
}

/// A union is empty while each of its parts is.
Expr Binder::not_exists(const QuerySyntax& syntax, const Environment& environment,
                        const Scope& outer) {
  Environment inner(&environment);
  define_with(syntax, inner);
  std::vector<Expr> terms;
  for (const QuerySyntax::Part& part : syntax.parts) {
    if (part.in_parentheses) {
      terms.push_back(not_exists(*part.in_parentheses, inner, outer));
      continue;
    }
    const Select& body = *part.select;
    const From source = filtered_from(body, inner, &outer);
    // The items are checked, and not computed.
    const Row nulls = nulls_of(source.stream.schema());
    std::vector<Location> unused;
    items(body, inner, Scope(source.layout, nulls, &outer), unused);
    terms.push_back(source.stream.is_empty());
  }
  return conjunction(terms);
}

}  // namespace whilst::sql
