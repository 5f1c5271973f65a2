#include <fmt/core.h>

#include <algorithm>
#include <whilst/macros.hpp>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

Row side_by_side(const Row& left, const Row& right) {
  Row both = left;
  for (const Row::Item& item : right) both.add(item.name, item.value);
  return both;
}

Expr equal_columns(std::span<const Name> names, const Scope& left, const Scope& right) {
  std::vector<Expr> terms;
  for (const Name& name : names) {
    const Expr of_left = left.column(name);
    terms.push_back(name.at.blame([&] { return of_left == right.column(name); }));
  }
  return conjunction(terms);
}

}  // namespace

Row nulls_of(const Schema& schema) {
  Row nulls;
  for (const Field& field : schema) nulls.add(field.name, Value::null_of(field.type));
  return nulls;
}

Binder::From Binder::from(const Select& syntax, const Environment& environment,
                          const Scope* outer) {
  From result = source(syntax.from, environment);
  for (const Join& next : syntax.joins) {
    result = next.at.blame([&] { return join(result, next, environment, outer); });
  }
  return result;
}

Binder::From Binder::source(const Source& syntax, const Environment& environment) {
  const Relation relation = stream(syntax.stream, environment);
  return {relation.stream, Layout::of(syntax, relation)};
}

Binder::From Binder::join(const From& left, const Join& syntax, const Environment& environment,
                          const Scope* outer) {
  const From right = source(syntax.right, environment);
  Layout layout = left.layout.joined(right.layout, syntax);
  const auto predicate = [&](const Row& l, const Row& r) {
    if (!syntax.on) {
      return equal_columns(syntax.using_columns, Scope(left.layout, l, nullptr),
                           Scope(right.layout, r, nullptr));
    }
    const Row both = side_by_side(l, r);
    const Expr condition = value(*syntax.on, environment, Scope(layout, both, outer));
    return syntax.on->at.blame([&] { return as_condition(condition, "ON"); });
  };

  if (syntax.kind == Join::Kind::inner) {
    return {left.stream.join(right.stream, predicate, side_by_side), layout};
  }
  if (syntax.kind == Join::Kind::left_outer) {
    const auto alone = [&](const Row& l) {
      return side_by_side(l, nulls_of(right.stream.schema()));
    };
    return {left_outer_join(left.stream, right.stream, predicate, alone, side_by_side), layout};
  }
  From result{left.stream.anti_join(right.stream, predicate), left.layout};
  result.layout.tables.push_back(layout.tables.back());
  result.layout.tables.back().anti_joined = true;
  return result;
}

Relation Binder::stream(const Expression& syntax, const Environment& environment) {
  const Step step(*this, syntax.at);
  if (syntax.is_plain_name()) return named_stream(syntax.names[0], environment);
  if (syntax.kind == Expression::Kind::call) return expand_macro(syntax, environment);
  if (syntax.kind == Expression::Kind::subquery) return query(*syntax.query, environment);
  syntax.at.fail(
      "the macro uses this as a stream, so it must be a name, a (query) or a macro call");
}

Relation Binder::named_stream(const Name& name, const Environment& environment) {
  if (const auto* relation = environment.find_as<Relation>(name.text)) return *relation;
  if (const auto* argument = environment.find_as<Argument>(name.text)) {
    if (!argument->relation) {
      // The argument belongs to the caller, which may well be passing this very macro a call of it.
      auto callers = std::exchange(expanding_, {});
      argument->relation = stream(*argument->expression, *argument->environment);
      expanding_ = std::move(callers);
    }
    return *argument->relation;
  }
  if (environment.find(name.text) != nullptr) {
    name.at.fail(fmt::format("{} is a macro; call it, as in {}(…)", quote(name.text), name.text));
  }
  const std::string guess = did_you_mean(name.text, environment.names(false));
  name.at.fail(fmt::format("no input or view {}{}", quote(name.text),
                           guess.empty() ? fmt::format("; bind it with -i {}=FILE, or CREATE INPUT",
                                                       printable(name.text))
                                         : guess));
}

Relation Binder::expand_macro(const Expression& call, const Environment& environment) {
  const Name& name = call.names[0];
  const auto* macro = environment.find_as<Macro>(name.text);
  if (macro == nullptr) {
    name.at.fail(fmt::format("no macro {}{}", quote(name.text),
                             did_you_mean(name.text, environment.names(true))));
  }
  if (std::ranges::count(expanding_, macro->definition) > 0) {
    name.at.fail(quote(name.text) + " calls itself, so its expansion would never end");
  }
  Environment parameters(macro->environment);
  pass_arguments(call, macro->definition->parameters, environment, nullptr, parameters);
  expanding_.push_back(macro->definition);
  try {
    Relation result = query(*macro->definition->body, parameters);
    expanding_.pop_back();
    return result;
  } catch (const LocatedError& error) {
    throw LocatedError(fmt::format("{}\n{}: in this call of {}", error.what(), name.at.position(),
                                   quote(name.text)));
  }
}

}  // namespace whilst::sql
