#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "adapters/sql/binder.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

/// A script's macro hides a built-in of the same name.
bool calls_stream_function(const Expression& syntax, const Environment& environment) {
  return syntax.kind == Expression::Kind::call &&
         environment.find_as<Macro>(syntax.names[0].text) == nullptr &&
         is_among(syntax.names[0].text, detail::builtin_names().stream_functions);
}

/// `lasting(beats, 30s)` is still known as `beats`.
std::string default_alias(const Expression& stream, const Environment& environment) {
  if (calls_stream_function(stream, environment)) return default_alias(stream.args[0], environment);
  return stream.names.empty() ? "" : stream.names[0].text;
}

std::string name_pattern(const Expression& option, const Value& pattern) {
  const Name& name = option.names[0];
  const std::vector<std::string> known = {"left_names", "right_names", "order_by"};
  if (!is_among(name.text, known))
    name.at.fail("`pairs` has no option " + quote(name.text) + suggest(name.text, known, "it has"));
  if (pattern.type() != Type::string || pattern.string().find("{}") == std::string::npos) {
    option.at.fail("a pattern has {} where the column's name goes, as in 'old_{}'");
  }
  return pattern.string();
}

std::string renamed(std::string pattern, const std::string& name) {
  return pattern.replace(pattern.find("{}"), 2, name);
}

[[noreturn]] void fail_unknown_source(const Name& name, const Environment& environment) {
  if (is_among(name.text, detail::builtin_names().windows)) {
    name.at.fail(quote(name.text) + " is a window, which stands last in GROUP BY");
  }
  if (lower_case(name.text).starts_with("read_"))
    name.at.fail(fmt::format("there is no {}; name the file itself, as in FROM 'events.csv'",
                             quote(name.text)));
  std::vector<std::string> known = environment.names<Macro>();
  std::ranges::copy(detail::builtin_names().stream_functions, std::back_inserter(known));
  known.insert(known.end(), {"observed", "pairs"});
  name.at.fail(fmt::format("no macro or table function {}{}", quote(name.text),
                           did_you_mean(name.text, known)));
}

}  // namespace

bool is_among(std::string_view name, std::span<const std::string> names) {
  return std::ranges::any_of(names, [&](const std::string& each) { return same_name(each, name); });
}

Binder::From Binder::from(const FromSyntax& syntax, const Expression* where,
                          const Environment& environment) {
  From result = timed_source(syntax.first, where, environment);
  for (const Join& next : syntax.joins)
    result = next.at.blame([&] { return join(std::move(result), next, where, environment); });
  return result;
}

std::size_t Binder::times_asked(const FromSyntax& syntax) {
  const auto of_source = [&](const Source& each) {
    return static_cast<std::size_t>(times_needed_[&each]) +
           (each.joined ? times_asked(*each.joined) : 0);
  };
  std::size_t count = of_source(syntax.first);
  for (const Join& join : syntax.joins) count += of_source(join.right);
  return count;
}

Binder::From Binder::timed_source(const Source& syntax, const Expression* where,
                                  const Environment& environment) {
  if (syntax.joined && !syntax.alias) return from(*syntax.joined, where, environment);
  From result = source(syntax, environment);
  Layout::Table& table = result.layout.tables[0];
  table.times_needed = &times_needed_[&syntax];
  if (*table.times_needed == TimesRead::none || result.stream.time_kind() == TimeKind::timeless)
    return result;
  result.stream =
      Stream<>(result.stream.untyped().with_times(*table.times_needed == TimesRead::both));
  while (result.layout.width < result.stream.schema().size())
    table.times.push_back(result.layout.width++);
  return result;
}

Binder::From Binder::source(const Source& syntax, const Environment& environment) {
  const auto of_joins = [&] {
    const From joined = from(*syntax.joined, nullptr, environment);
    return Relation{joined.stream.select(
        [&](const Row& row) { return Scope(joined.layout, row, nullptr).all_columns(); })};
  };
  const auto of_source = [&] {
    if (syntax.match) return matches(*syntax.match, environment);
    return syntax.joined ? settled(of_joins, [&] { return times_asked(*syntax.joined); })
                         : stream(syntax.stream, environment);
  };
  const Relation relation = of_source();
  std::string alias = syntax.alias ? syntax.alias->text : default_alias(syntax.stream, environment);
  return {relation.stream, Layout::of(std::move(alias), relation, syntax.column_names)};
}

Relation Binder::stream(const Expression& syntax, const Environment& environment) {
  const Step step(*this, syntax.at);
  if (syntax.is_plain_name()) return named_stream(syntax.names[0], environment);
  if (syntax.kind == Expression::Kind::subquery) return query(*syntax.query, environment);
  if (syntax.kind != Expression::Kind::call) {
    syntax.at.fail("this is used as a stream, so it must be a name, a (query) or a call");
  }
  const auto* macro = environment.find_as<Macro>(syntax.names[0].text);
  if (macro != nullptr) return expand_macro(syntax, *macro, environment);
  return syntax.at.blame([&] { return table_function(syntax, environment); });
}

Relation Binder::named_stream(const Name& name, const Environment& environment) {
  if (const auto* relation = environment.find_as<Relation>(name.text)) return *relation;
  if (const auto* view = environment.find_as<View>(name.text)) {
    if (!view->relation) {
      if (std::exchange(view->is_being_bound, true))
        name.at.fail("view " + quote(name.text) + " is made from itself");
      auto callers = std::exchange(expanding_, {});
      try {
        view->relation = this->view(*view->definition, *view->environment);
      } catch (const QueryError&) {
        // The caller may try again.
        view->is_being_bound = false;
        throw;
      }
      views_.emplace_back(view->definition->name.text, view->relation->stream);
      expanding_ = std::move(callers);
    }
    return *view->relation;
  }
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
  const std::string guess = did_you_mean(name.text, environment.names<Relation, View, Argument>());
  name.at.fail(fmt::format("no input or view {}{}", quote(name.text),
                           guess.empty() ? fmt::format("; bind it with -i {}=FILE, or CREATE INPUT",
                                                       printable(name.text))
                                         : guess));
}

Relation Binder::table_function(const Expression& call, const Environment& environment) {
  const Name& name = call.names[0];
  if (same_name(name.text, "observed")) {
    if (!call.args.empty()) call.at.fail("`observed` takes no arguments");
    return {query_->observed()};
  }
  const bool is_pairs = same_name(name.text, "pairs");
  if (!is_pairs && !calls_stream_function(call, environment))
    fail_unknown_source(name, environment);
  if (call.args.empty()) call.at.fail(quote(name.text) + " takes a stream as its first argument");
  if (is_pairs) return pairs(call, environment);
  Relation result = stream(call.args[0], environment);
  const Layout layout = Layout::of(default_alias(call, environment), result);
  result.stream = Stream<>(result.stream.untyped().apply(name.text, [&](const Row& row) {
    return arguments(std::span(call.args).subspan(1), environment, Scope(layout, row, nullptr));
  }));
  return result;
}

Relation Binder::pairs(const Expression& call, const Environment& environment) {
  const Relation source = stream(call.args[0], environment);
  const Layout layout = Layout::of(default_alias(call.args[0], environment), source);
  std::array<std::string, 2> patterns{"left_{}", "right_{}"};
  std::vector<Expression> key;
  std::vector<Expression> order_by;
  for (const Expression& arg : std::span(call.args).subspan(1)) {
    const std::string option =
        arg.kind == Expression::Kind::option ? lower_case(arg.names[0].text) : "";
    if (option.empty() || option == "order_by") {
      (option.empty() ? key : order_by).push_back(arg);
    } else {
      patterns.at(option == "left_names" ? 0 : 1) =
          name_pattern(arg, constant(arg.args[0], environment));
    }
  }
  if (patterns[0] == patterns[1]) call.at.fail("the two sides of `pairs` need different names");
  const auto of_row = [&](const std::vector<Expression>& args) {
    return
        [&](const Row& row) { return arguments(args, environment, Scope(layout, row, nullptr)); };
  };
  const auto selector = [&](const Row& later, const Row& earlier) {
    Row both;
    for (const auto& [name, value] : later) both.add(renamed(patterns[0], name), value);
    for (const auto& [name, value] : earlier) both.add(renamed(patterns[1], name), value);
    return both;
  };
  return {
      .stream = Stream<>(source.stream.untyped().pairs(of_row(key), of_row(order_by), selector)),
      .has_any_column = source.has_any_column};
}

}  // namespace whilst::sql
