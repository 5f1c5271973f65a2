// ORDER BY, LIMIT and OFFSET.

#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

/// They are the row's last columns.
std::vector<SortKey> keys_in(const Row& row, std::span<const SortItem> keys) {
  std::vector<SortKey> all;
  for (const SortItem& key : keys)
    all.push_back({row.at(row.size() - keys.size() + all.size()), key.descending, key.nulls_first});
  return all;
}

Expression ordinal(std::size_t position, const Location& at) {
  return {.kind = Expression::Kind::literal, .at = at, .value = position + 1};
}

/// After DISTINCT the keys see only the result, but may still be written as its items are.
Expression as_selected(const Expression& key, const Select& select) {
  for (std::size_t i = 0; i < select.items.size(); ++i) {
    const Expression& item = select.items[i].value;
    if (item.kind == Expression::Kind::star) break;
    if (key.kind > Expression::Kind::name && same_name(key.at.text(), item.at.text()))
      return ordinal(i, key.at);
    if (key.kind != Expression::Kind::name || item.kind != key.kind ||
        !same_name(key.names.back().text, item.names.back().text))
      continue;
    const auto is_alias = [&](const SelectItem& other) {
      return other.alias && same_name(other.alias->text, key.names[0].text);
    };
    const bool is_same = key.is_plain_name() ? std::ranges::none_of(select.items, is_alias)
                                             : item.is_plain_name() ||
                                                   same_name(key.names[0].text, item.names[0].text);
    if (is_same) return ordinal(i, key.at);
  }
  return key;
}

std::optional<std::size_t> constant_count(const Expr& count) {
  const Value& value = count.node().value;
  return value.is_null() ? std::nullopt : std::optional(static_cast<std::size_t>(value.integer()));
}

/// That a row's number is among those that LIMIT and OFFSET leave.
Expr is_within(const Expr& number, const Expr& limit, const Expr& offset) {
  const Expr skipped = call("coalesce", {offset, 0});
  return number > skipped && number <= skipped + call("least", {limit, Expr(INT64_MAX) - skipped});
}

}  // namespace

Expr item_at(const Expression& ordinal, const Row& items) {
  const std::int64_t number = ordinal.value.integer();
  if (number < 1 || std::cmp_greater(number, items.size())) {
    ordinal.at.fail(fmt::format("a number here stands for a column, and the query has {}",
                                count_of(items.size(), "column")));
  }
  return items.at(static_cast<std::size_t>(number - 1));
}

Stream<> numbered_by(const Stream<>& stream, std::span<const SortItem> keys, std::size_t partition,
                     const std::function<Expr(const Expr& number)>& keeps, std::size_t width) {
  return Stream<>(stream.untyped().select([&](const Row& row) {
    const Over window{row.slice(row.size() - keys.size(), partition),
                      keys_in(row, keys.subspan(partition))};
    const Expr number = window_call("row_number", {}, window);
    detail::Selection selection{row.slice(0, width)};
    if (keeps) selection.qualify = keeps(number);
    if (partition == 0 && stream.time_kind() == TimeKind::timeless) selection.number = number;
    return selection;
  }));
}

Relation Binder::ordered(const QuerySyntax& syntax, const Environment& environment,
                         bool is_output) {
  std::vector<SortItem> keys;
  Relation result = with_sort_keys(syntax, environment, keys);
  Stream<>& stream = result.stream;
  const std::size_t width = stream.schema().size() - keys.size();
  const auto without_keys = [&](const Row& row) { return row.slice(0, width); };
  Expr limit = row_count(syntax.limit, "LIMIT", environment);
  Expr offset = row_count(syntax.offset, "OFFSET", environment);
  const auto keeps = [&](const Expr& number) { return is_within(number, limit, offset); };
  if (is_output) {
    if (!is_literal(limit) || !is_literal(offset)) {
      stream = numbered_by(stream, keys, 0, keeps, stream.schema().size());
      limit = offset = Expr();
    }
    stream = Stream<>(stream.untyped().order_by([&](const Row& row) { return keys_in(row, keys); },
                                                constant_count(limit),
                                                constant_count(offset).value_or(0)))
                 .select(without_keys);
  } else if (syntax.limit || syntax.offset) {
    stream = numbered_by(stream, keys, 0, keeps, width);
  } else {
    // Events have no order but that of their times.
    stream = stream.time_kind() == TimeKind::timeless ? numbered_by(stream, keys, 0, {}, width)
                                                      : stream.select(without_keys);
  }
  return result;
}

Relation Binder::with_sort_keys(const QuerySyntax& syntax, const Environment& environment,
                                std::vector<SortItem>& keys) {
  // The keys of a plain SELECT may read what it does not give. Any others see only the result.
  const auto* only =
      syntax.parts.size() == 1 ? std::get_if<Select>(&syntax.parts[0].body) : nullptr;
  keys = syntax.order_by;
  const bool is_by_all = keys.size() == 1 && keys[0].value.kind == Expression::Kind::star;
  if (only != nullptr && !only->distinct && (!is_by_all || !only->distinct_on.empty()))
    return select(*only, environment, keys);

  Relation result = united(syntax, environment);
  if (is_by_all) keys.resize(result.stream.schema().size(), syntax.order_by[0]);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    Expression& key = keys[i].value;
    if (is_by_all) key = ordinal(i, key.at);
    if (only != nullptr) key = as_selected(key, *only);
  }
  const Layout layout = Layout::of("", result);
  result.stream = result.stream.select([&](const Row& row) {
    Row all = row;
    for (const SortItem& key : keys) {
      all.add(std::string(key.value.at.text()),
              sort_key(key.value, row, environment, Scope(layout, row, nullptr)));
    }
    return all;
  });
  return result;
}

Expr Binder::row_count(const std::optional<Expression>& syntax, std::string_view clause,
                       const Environment& environment) {
  const Expr count = syntax ? value(*syntax, environment, Scope()) : Expr();
  const bool is_negative = is_literal(count) && count.node().value.integer() < 0;
  if (syntax && ((count.type() != Type::integer && count.type() != Type::null) || is_negative))
    syntax->at.fail(fmt::format("{} takes a whole number from 0 up", clause));
  return cast(count, Type::integer);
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
  // An output shows its own lifetime as columns.
  if (const auto role =
          syntax.is_plain_name() ? scope.time_role(syntax.names[0].text) : std::nullopt)
    return scope.lifetime(*role);
  const Expr key = value(syntax, environment, scope);
  ordered_strings_.note_order(syntax, key.type());
  return key;
}

}  // namespace whilst::sql
