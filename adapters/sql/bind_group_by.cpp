#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

using Sets = std::vector<std::vector<std::size_t>>;

constexpr std::size_t kMostSets = 4096;

void check_count(std::size_t sets) {
  if (sets > kMostSets)
    throw QueryError(fmt::format("this makes more than {} grouping sets", kMostSets));
}

/// Each of the first together with each of the second.
Sets product_of(const Sets& first, const Sets& second) {
  check_count(first.size() * second.size());
  Sets all;
  for (const auto& a : first) {
    for (const auto& b : second) std::ranges::copy(b, std::back_inserter(all.emplace_back(a)));
  }
  return all;
}

}  // namespace

void Binder::group_by(const Select& syntax, const Environment& environment, const Scope& scope,
                      detail::Selection& selection) {
  Sets sets = {{}};
  for (const Expression& key : syntax.group_by) {
    if (&key == &syntax.group_by.back()) selection.window = window(key, environment, scope);
    if (selection.window) break;
    sets = key.at.blame(
        [&] { return product_of(sets, key_sets(key, environment, scope, selection)); });
  }
  if (sets.size() > 1) selection.sets = std::move(sets);
  // It then makes one group, though it has no key and perhaps no aggregate.
  if (!syntax.group_by.empty() && !detail::is_aggregation(selection)) selection.having = true;
}

Binder::KeySets Binder::key_sets(const Expression& syntax, const Environment& environment,
                                 const Scope& scope, detail::Selection& selection) {
  const auto calls = [&](std::string_view name) {
    return syntax.kind == Expression::Kind::call && same_name(syntax.names[0].text, name) &&
           extensions_.find<ScalarFunction>(name) == nullptr;
  };
  const bool is_list = calls(kGroupingSets);
  if (!is_list && !calls("ROLLUP") && !calls("CUBE") && syntax.kind != Expression::Kind::row) {
    std::vector<Expr> keys =
        syntax.kind == Expression::Kind::star
            ? detail::unaggregated(selection.items)
            : std::vector{syntax.is_ordinal() ? item_at(syntax, selection.items)
                                              : value(syntax, environment, scope)};
    Sets one(1);
    for (Expr& key : keys) {
      one[0].push_back(selection.keys.size());
      selection.keys.push_back(std::move(key));
    }
    return one;
  }
  Sets all(is_list ? 0 : 1);
  for (const Expression& part : syntax.args) {
    Sets own = key_sets(part, environment, scope, selection);
    if (calls("CUBE")) own.emplace_back();
    if (calls("ROLLUP")) own = product_of({all.back()}, own);
    if (is_list || calls("ROLLUP")) {
      all.insert(all.end(), own.begin(), own.end());
    } else {
      all = product_of(all, own);
    }
  }
  return all;
}

std::optional<Window> Binder::window(const Expression& syntax, const Environment& environment,
                                     const Scope& scope) {
  const Argument* passed =
      syntax.is_plain_name() ? environment.find_argument(syntax.names[0].text) : nullptr;
  const Expression& call = passed == nullptr ? syntax : *passed->expression;
  if (call.kind != Expression::Kind::call ||
      !is_among(call.names[0].text, detail::builtin_names().windows))
    return std::nullopt;
  return Window{
      call.names[0].text,
      arguments(call.args, passed == nullptr ? environment : *passed->environment, scope)};
}

}  // namespace whilst::sql
