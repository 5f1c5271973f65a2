#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

template <class Code>
const Code& find_code(const Extensions& extensions, const Name& name, std::string_view noun) {
  if (const Code* code = extensions.find<Code>(name.text)) return *code;
  const std::string others = suggest(name.text, extensions.names<Code>(), "there is");
  name.at.fail(fmt::format(
      "no {} {}{}", noun, quote(name.text),
      others.empty() ? "; it is C++, which --plugin or the host program adds" : others));
}

std::vector<ClauseColumn> clause_columns(std::span<const Expression> names,
                                         std::span<const std::string> aliases) {
  std::vector<ClauseColumn> columns;
  for (const Expression& name : names) {
    ClauseColumn& column = columns.emplace_back(name.names.back().text);
    if (name.is_plain_name()) continue;
    const Name& qualifier = name.names[0];
    const auto side = std::ranges::find_if(
        aliases, [&](const std::string& alias) { return same_name(alias, qualifier.text); });
    if (side == aliases.end())
      qualifier.at.fail("nothing here is called " + quote(qualifier.text) +
                        suggest(qualifier.text, aliases, "there is"));
    column.side = static_cast<std::size_t>(side - aliases.begin());
  }
  return columns;
}

Clauses clauses_of(const UserQuery& syntax, std::span<const std::string> aliases) {
  Clauses clauses{{}, clause_columns(syntax.read_only, aliases)};
  if (syntax.required) clauses.required = clause_columns(*syntax.required, aliases);
  std::vector<std::string> names;
  for (const ColumnDefinition& column : syntax.produce) {
    if (is_among(column.name.text, names))
      column.name.at.fail(quote(column.name.text) + " is listed twice");
    names.push_back(column.name.text);
    clauses.produce.push_back({column.name.text, column.type});
  }
  return clauses;
}

/// One part of a combiner's key: its expression on each side, as far as the equalities have said.
using KeyPart = std::vector<const Expression*>;

/// Adds `part`, together with any that has the same expression on some side.
void add_part(KeyPart part, std::vector<KeyPart>& parts, const Location& at) {
  const auto same = [](const Expression* a, const Expression* b) {
    return a != nullptr && b != nullptr && same_name(a->at.text(), b->at.text());
  };
  std::erase_if(parts, [&](const KeyPart& other) {
    if (std::ranges::mismatch(part, other, std::not_fn(same)).in1 == part.end()) return false;
    for (std::size_t side = 0; side < part.size(); ++side) {
      if (part[side] == nullptr) part[side] = other[side];
      if (other[side] != nullptr && !same(part[side], other[side]))
        at.fail("this makes two values of one side equal; filter that side first");
    }
    return true;
  });
  parts.push_back(std::move(part));
}

}  // namespace

std::vector<std::size_t> Binder::sides_of(const Expression& syntax, std::span<const From> sides,
                                          const Environment& environment) {
  std::vector<std::size_t> found;
  std::optional<LocatedError> mistake;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    try {
      const Row nulls = detail::nulls_of(sides[i].stream.schema());
      value(syntax, environment, Scope(sides[i].layout, nulls, nullptr));
      found.push_back(i);
    } catch (const LocatedError& error) {
      // The side that it names has the most to say.
      if (!mistake || (!syntax.names.empty() &&
                       same_name(syntax.names[0].text, sides[i].layout.tables[0].alias)))
        mistake = error;
    }
  }
  if (found.empty()) throw LocatedError(*mistake);
  return found;
}

std::vector<std::vector<const Expression*>> Binder::combiner_keys(const Expression& on,
                                                                  std::span<const From> sides,
                                                                  const Environment& environment) {
  std::vector<KeyPart> parts;
  for (const Expression& term : on.is_operation("AND") ? std::span(on.args) : std::span(&on, 1)) {
    KeyPart part(sides.size());
    for (const Expression& operand :
         term.is_operation("=") ? std::span(term.args) : std::span<const Expression>()) {
      const std::vector<std::size_t> found = sides_of(operand, sides, environment);
      if (found.size() == 1) part[found[0]] = &operand;
    }
    if (std::ssize(part) - std::ranges::count(part, nullptr) != 2)
      term.at.fail("COMBINE takes only equalities between two of its sides, as in l.k = r.k");
    add_part(std::move(part), parts, term.at);
  }
  std::vector<std::vector<const Expression*>> keys(sides.size());
  for (const KeyPart& part : parts) {
    for (std::size_t i = 0; i < sides.size(); ++i) {
      if (part[i] == nullptr)
        on.at.fail("every side needs each part of the key, and " +
                   quote(sides[i].layout.tables[0].alias) + " lacks one");
      keys[i].push_back(part[i]);
    }
  }
  return keys;
}

Side Binder::side(const From& from, std::vector<const Expression*> key,
                  std::vector<const Expression*> order_by, const Environment& environment) {
  const auto selector = [&](std::vector<const Expression*> parts) {
    return [this, &from, &environment, parts = std::move(parts)](const Row& row) {
      Row values;
      for (const Expression* each : parts)
        values.add(std::string(each->at.text()),
                   value(*each, environment, Scope(from.layout, row, nullptr)));
      return values;
    };
  };
  return {from.stream, selector(std::move(key)), selector(std::move(order_by))};
}

Relation Binder::user_query(const UserQuery& syntax, const Environment& environment) {
  std::vector<From> froms;
  std::vector<std::string> aliases;
  for (const Source& each : syntax.sources) {
    From& from = froms.emplace_back(source(each, environment));
    aliases.push_back(from.layout.tables[0].alias);
    from.stream = from.stream.select(
        [&](const Row& row) { return Scope(from.layout, row, nullptr).all_columns(); });
  }
  Clauses clauses = clauses_of(syntax, aliases);
  std::vector<std::vector<const Expression*>> orders(froms.size());
  for (const Expression& arg : syntax.call->args) {
    if (arg.kind == Expression::Kind::option && same_name(arg.names[0].text, "order_by")) {
      for (const std::size_t i : sides_of(arg.args[0], froms, environment))
        orders[i].push_back(arg.args.data());
    } else {
      clauses.arguments.push_back(constant(arg, environment));
    }
  }
  const Name& name = syntax.call->names[0];
  std::vector<Location> sources;
  for (const ColumnDefinition& column : syntax.produce) sources.push_back(column.name.at);
  const auto result = [&](const auto& build) {
    return Relation{.stream = name.at.blame(build), .column_sources = sources};
  };

  if (syntax.kind == UserQuery::Kind::process) {
    return result([&] {
      return process(Side(froms[0].stream), find_code<Processor>(extensions_, name, "processor"),
                     clauses);
    });
  }
  if (syntax.kind == UserQuery::Kind::reduce) {
    const std::optional<Window> given =
        syntax.on.empty() ? std::nullopt : window(syntax.on.back(), environment, Scope());
    std::vector<const Expression*> key;
    for (const Expression& each : std::span(syntax.on).first(syntax.on.size() - (given ? 1 : 0)))
      key.push_back(&each);
    const Side input = side(froms[0], key, orders[0], environment);
    return result([&] {
      return reduce(input, given.value_or(snapshot()),
                    find_code<Reducer>(extensions_, name, "reducer"), clauses);
    });
  }
  const auto keys = combiner_keys(syntax.on[0], froms, environment);
  std::vector<Side> sides;
  for (std::size_t i = 0; i < froms.size(); ++i)
    sides.push_back(side(froms[i], keys[i], orders[i], environment));
  return result(
      [&] { return combine(sides, find_code<Combiner>(extensions_, name, "combiner"), clauses); });
}

}  // namespace whilst::sql
