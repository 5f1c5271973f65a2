#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

/// A part with no records, and so with no known columns, adds nothing to a union.
bool is_blank(const Relation& part) { return part.has_any_column && part.stream.schema().empty(); }

Stream<> combined(const Stream<>& first, const QuerySyntax::Part& syntax, const Stream<>& second) {
  switch (syntax.joined_by) {
    case QuerySyntax::Operator::except:
      return syntax.distinct ? first.except(second) : first.except_all(second);
    case QuerySyntax::Operator::intersect:
      return syntax.distinct ? first.intersect(second) : first.intersect_all(second);
    default: return first.union_all(second);
  }
}

Stream<> with_names(const Stream<>& stream, std::span<const std::string> names) {
  return stream.select([&](const Row& row) {
    Row renamed;
    for (const std::string& name : names) renamed.add(name, row.at(renamed.size()));
    return renamed;
  });
}

/// A second `a` becomes `a_1`.
Stream<> with_distinct_names(const Stream<>& stream) {
  std::set<std::string> taken;
  for (const Field& field : stream.schema()) taken.insert(field.name);
  if (taken.size() == stream.schema().size()) return stream;
  std::map<std::string, std::size_t> repeats;
  std::vector<std::string> names;
  for (const Field& field : stream.schema()) {
    std::string& name = names.emplace_back(field.name);
    const auto [count, is_first] = repeats.try_emplace(field.name, 0);
    while (!is_first && !taken.insert(name).second)
      name = fmt::format("{}_{}", field.name, ++count->second);
  }
  return with_names(stream, names);
}

/// A row for each time column, and then for each column.
Relation described(const Relation& relation, const Location& at) {
  constexpr std::array kRoles = {"start", "end", "duration"};
  const bool is_ticks = relation.stream.time_kind() == TimeKind::ticks;
  const Schema& columns = relation.stream.schema();
  std::vector<Record> rows;
  std::map<std::string, Value> roles;
  for (const TimeColumn& time : relation.time_columns) {
    const char* role = kRoles.at(static_cast<std::size_t>(time.role()));
    const auto is_it = [&](const Field& field) { return same_name(field.name, time.name()); };
    const bool is_new = roles.emplace(lower_case(time.name()), role).second;
    if (!is_new || std::ranges::any_of(columns, is_it)) continue;
    const Type type = time.role() == TimeColumn::Role::length ? Type::duration : Type::timestamp;
    rows.push_back({time.name(), type_name(is_ticks ? Type::integer : type), role});
  }
  for (const Field& field : columns)
    rows.push_back({field.name, type_name(field.type), roles[lower_case(field.name)]});
  const Schema schema = {
      {"column_name", Type::string}, {"column_type", Type::string}, {"lifetime", Type::string}};
  return {.stream = whilst::values(schema, rows), .column_sources = std::vector(schema.size(), at)};
}

}  // namespace

void Binder::define_with(const QuerySyntax& syntax, Environment& environment) {
  for (const NamedQuery& named : syntax.with) {
    const Relation relation = view(named, environment);
    environment.define(named.name, relation);
    if (expanding_.empty() && environment.subquery() == nullptr)
      views_.emplace_back(named.name.text, relation.stream);
  }
}

Relation Binder::view(const NamedQuery& syntax, const Environment& environment) {
  Relation result = query(*syntax.query, environment);
  if (syntax.column_names.empty()) return result;
  std::vector<std::string> names;
  for (const Layout::NamedColumn& column : Layout::of("", result, syntax.column_names).visible)
    names.push_back(column.name);
  result.stream = with_names(result.stream, names);
  return result;
}

Relation Binder::query(const QuerySyntax& syntax, const Environment& environment) {
  Environment inner(&environment);
  define_with(syntax, inner);
  if (!syntax.ordered_at) return united(syntax, inner);
  return syntax.ordered_at->blame([&] { return ordered(syntax, inner, false); });
}

Relation Binder::output(const QuerySyntax& syntax, const Environment& environment) {
  Relation result = whole_output(syntax, environment);
  result.stream = with_distinct_names(result.stream);
  return result;
}

Relation Binder::whole_output(const QuerySyntax& syntax, const Environment& environment) {
  Environment inner(&environment);
  define_with(syntax, inner);
  if (syntax.ordered_at)
    return syntax.ordered_at->blame([&] { return ordered(syntax, inner, true); });
  const auto* only =
      syntax.parts.size() == 1 ? std::get_if<QueryPtr>(&syntax.parts[0].body) : nullptr;
  return only == nullptr ? united(syntax, inner) : whole_output(**only, inner);
}

Relation Binder::united(const QuerySyntax& syntax, const Environment& environment) {
  Relation result = part(syntax.parts[0], environment);
  for (const QuerySyntax::Part& each : std::span(syntax.parts).subspan(1)) {
    const Relation next = part(each, environment);
    const bool unites = each.joined_by == QuerySyntax::Operator::unite;
    if (is_blank(result) || is_blank(next)) {
      const bool gives_next =
          is_blank(result) ? unites : each.joined_by == QuerySyntax::Operator::intersect;
      if (gives_next) result = next;
    } else {
      result.stream = each.at.blame([&] {
        return combined(ready_for(nullptr, result.stream, environment, &next.stream), each,
                        ready_for(nullptr, next.stream, environment, &result.stream));
      });
    }
    if (each.distinct && (unites || is_blank(next))) result.stream = result.stream.distinct();
  }
  return result;
}

Relation Binder::part(const QuerySyntax::Part& syntax, const Environment& environment) {
  const Step step(*this, syntax.at);
  return syntax.at.blame([&] {
    if (const auto* body = std::get_if<Select>(&syntax.body)) return select(*body, environment);
    if (const auto* body = std::get_if<Values>(&syntax.body)) return values(*body, environment);
    if (const auto* body = std::get_if<UserQuery>(&syntax.body))
      return user_query(*body, environment);
    if (const auto* body = std::get_if<Describe>(&syntax.body))
      return described(stream(body->stream, environment), syntax.at);
    return query(*std::get<QueryPtr>(syntax.body), environment);
  });
}

Relation Binder::values(const Values& syntax, const Environment& environment) {
  const std::vector<Expression>& first = syntax.rows[0];
  for (const std::vector<Expression>& row : syntax.rows) {
    if (row.size() == first.size()) continue;
    row[0]
        .at.to(row.back().at)
        .fail(fmt::format("this row has {}, but the first has {}", count_of(row.size(), "value"),
                          first.size()));
  }
  Schema schema;
  std::vector<Record> records(syntax.rows.size());
  std::vector<Location> sources;
  for (std::size_t i = 0; i < first.size(); ++i) {
    std::vector<Expr> column;
    for (const auto& row : syntax.rows) column.emplace_back(constant(row[i], environment));
    const Type type = first[i].at.blame([&] { return unify(column, "a column of VALUES"); });
    for (std::size_t row = 0; row < records.size(); ++row)
      records[row].push_back(column[row].node().value);
    schema.push_back({fmt::format("column{}", i + 1), type});
    sources.push_back(first[i].at);
  }
  return {.stream = whilst::values(std::move(schema), records),
          .column_sources = std::move(sources)};
}

}  // namespace whilst::sql
