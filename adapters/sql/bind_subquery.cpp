#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

Expr any_null_among(std::span<const Expr> values) {
  Expr found = call("IS NULL", {values[0]});
  for (const Expr& value : values.subspan(1)) found = found || call("IS NULL", {value});
  return found;
}

std::vector<Expr> values_in(const Row& row, std::size_t count) {
  std::vector<Expr> values;
  while (values.size() < count) values.push_back(row.size() == 0 ? Expr() : row.at(values.size()));
  return values;
}

/// That the comparison is null for no row. It is asked in two halves, each of which pairs only the
/// rows of one side that have a null.
Expr is_never_unknown(const detail::UntypedStream& rows, const std::string& comparison,
                      std::span<const Expr> own) {
  const auto where_null = [&](bool is_theirs) {
    return rows.has_none([&](const Row& row) {
      const std::vector<Expr> theirs = values_in(row, own.size());
      Expr has_null = any_null_among(is_theirs ? theirs : own);
      if (own.size() == 1) return has_null;
      // As an equality between the sides, it is a key.
      const Expr always = call("IS NULL", {theirs[0]}) || true;
      return (is_theirs ? has_null : has_null == always) &&
             call("IS NULL", {compare_rows(comparison, own, theirs)});
    });
  };
  const Expr has_null = any_null_among(own);
  return is_true(!has_null) ? where_null(true) : where_null(true) && where_null(false);
}

bool is_connective(const Expression& syntax) {
  return syntax.is_operation("AND") || syntax.is_operation("OR") || syntax.is_operation("NOT");
}

bool connects_any(const Expression& syntax) {
  return syntax.kind == Expression::Kind::any ||
         (is_connective(syntax) && std::ranges::any_of(syntax.args, connects_any));
}

/// Whether it is empty just while all its parts are.
bool is_plain_union(const QuerySyntax& syntax) {
  return !syntax.ordered_at && std::ranges::all_of(syntax.parts, [](const QuerySyntax::Part& part) {
    return part.joined_by == QuerySyntax::Operator::unite;
  });
}

}  // namespace

Expr captured(const Expr& value, const Environment& environment) {
  OpenSubquery* subquery = environment.subquery();
  if (subquery == nullptr) return value;
  bool reads_outside = false;
  Expr result = subquery->builder.capture(value, reads_outside);
  if (reads_outside) subquery->readers.insert(subquery->current);
  return result;
}

Stream<> ready_for(const void* reader, const Stream<>& stream, const Environment& environment,
                   const Stream<>* other,
                   const detail::UntypedStream::Unary<std::vector<Expr>>& later) {
  OpenSubquery* subquery = environment.subquery();
  if (subquery == nullptr) return stream;
  if (reader != nullptr) subquery->current = reader;
  const bool needs_domain = subquery->readers.contains(reader) ||
                            (other != nullptr && subquery->builder.is_in_domain(other->untyped()));
  return needs_domain ? Stream<>(subquery->builder.in_domain(stream.untyped(), later)) : stream;
}

Expr Binder::subquery(const Expression& syntax, const Environment& environment, const Scope& scope,
                      const std::function<Expr(const Environment& inner)>& use) {
  if (query_ == nullptr) syntax.at.fail("a subquery can stand only within a query");
  OpenSubquery open{&scope};
  const Environment inner(&environment, open);
  const auto callers = expanding_;
  try {
    return syntax.at.blame([&] { return use(inner); });
  } catch (const QueryError&) {
    if (open.builder.captured() == 0) throw;
  }
  expanding_ = callers;
  return settled(
      [&] {
        open.builder.use_domain();
        return syntax.at.blame([&] { return use(inner); });
      },
      [&] { return open.builder.captured() + open.readers.size(); });
}

/// With `columns` 0, it may have any number.
detail::UntypedStream Binder::subquery_rows(const QuerySyntax& syntax, const Environment& inner,
                                            std::size_t columns) {
  const Relation rows = query(syntax, inner);
  const std::size_t width = rows.stream.schema().size();
  if (columns != 0 && width != columns && (width > 0 || !rows.has_any_column)) {
    throw QueryError(fmt::format("this subquery must give {}, and gives {}",
                                 count_of(columns, "column"), width));
  }
  return inner.subquery()->builder.finish(rows.stream.untyped());
}

Expr Binder::scalar_subquery(const Expression& syntax, const Environment& environment,
                             const Scope& scope) {
  return subquery(syntax, environment, scope, [&](const Environment& inner) {
    const detail::UntypedStream rows = subquery_rows(*syntax.query, inner, 1);
    return rows.schema().empty() ? Expr() : rows.only_value();
  });
}

Expr Binder::exists(const Expression& syntax, const Environment& environment, const Scope& scope) {
  return !subquery(syntax, environment, scope,
                   [&](const Environment& inner) { return is_empty(*syntax.query, inner); });
}

Expr Binder::any(const Expression& syntax, const Environment& environment, const Scope& scope,
                 std::optional<bool> wanted) {
  const std::vector<Expr> own = terms(syntax.args[0], environment, scope);
  const std::string& comparison = syntax.names[0].text;
  return subquery(syntax, environment, scope, [&](const Environment& inner) {
    const detail::UntypedStream rows = subquery_rows(*syntax.query, inner, own.size());
    const Expr none = rows.has_none(
        [&](const Row& row) { return compare_rows(comparison, own, values_in(row, own.size())); });
    if (wanted == true) return !none;
    const Expr is_known = is_never_unknown(rows, comparison, own);
    return wanted ? none && is_known : whilst::call("CASE", {!none, true, is_known, false});
  });
}

Expr Binder::is_empty(const QuerySyntax& syntax, const Environment& environment) {
  if (!is_plain_union(syntax) || environment.subquery()->builder.has_domain())
    return subquery_rows(syntax, environment, 0).is_empty();
  Environment inner(&environment);
  define_with(syntax, inner);
  std::vector<Expr> terms;
  for (const QuerySyntax::Part& each : syntax.parts) {
    if (const auto* body = std::get_if<Select>(&each.body)) {
      terms.push_back(each.at.blame([&] { return is_empty(*body, inner); }));
    } else if (const auto* nested = std::get_if<QueryPtr>(&each.body)) {
      terms.push_back(is_empty(**nested, inner));
    } else {
      terms.push_back(part(each, inner).stream.is_empty());
    }
  }
  return conjunction(terms);
}

Expr Binder::is_empty(const Select& syntax, const Environment& environment) {
  if (!syntax.group_by.empty() || syntax.having || syntax.qualify)
    return select(syntax, environment).stream.is_empty();
  const auto bind = [&]() -> Expr {
    const From source = filtered_from(syntax, environment);
    // The items are checked, and not computed. An aggregate of events is live just while they are,
    // and one of a table always.
    bool aggregates = false;
    source.stream.untyped().has_none([&](const Row& row) {
      Relation unused{source.stream};
      const Scope scope =
          Scope(source.layout, row, environment.outer_scope()).with_windows(syntax.windows);
      aggregates = detail::is_aggregation({items(syntax, environment, scope, unused)});
      return Expr(true);
    });
    if (aggregates && source.stream.time_kind() == TimeKind::timeless) return false;
    return source.stream.is_empty();
  };
  return settled(bind, [&] { return syntax.from ? times_asked(*syntax.from) : 0; });
}

Expr Binder::truth(const Expression& syntax, bool wanted, const Environment& environment,
                   const Scope& scope) {
  const Step step(*this, syntax.at);
  if (syntax.kind == Expression::Kind::any) return any(syntax, environment, scope, wanted);
  if (!connects_any(syntax)) {
    const Expr test = term(syntax, environment, scope);
    return wanted ? test : syntax.at.blame([&] { return !test; });
  }
  if (syntax.is_operation("NOT")) return truth(syntax.args[0], !wanted, environment, scope);
  std::vector<Expr> parts;
  for (const Expression& part : syntax.args)
    parts.push_back(truth(part, wanted, environment, scope));
  return syntax.at.blame(
      [&] { return whilst::call(syntax.is_operation("AND") == wanted ? "AND" : "OR", parts); });
}

}  // namespace whilst::sql
