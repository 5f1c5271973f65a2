#include <algorithm>

#include "engine/data/branchless.hpp"
#include "engine/data/order.hpp"
#include "engine/expr/evaluate.hpp"
#include "engine/expr/scalar.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Notation = Function::Notation;

/// AND, whose deciding value is false, or OR, whose deciding value is true. Once a row is decided,
/// later terms cannot fail it.
template <std::int64_t deciding>
Column connective(Call& call) {
  const std::size_t size = call.size();
  Buffer<std::int64_t> result(size, 1 - deciding);
  Buffer<std::uint8_t> unknown;
  std::int64_t* out = result.data();
  for (std::size_t i = 0; i < call.arity(); ++i) {
    const Column term = call.arg(i, [&](std::size_t row) { return out[row] != deciding; });
    const std::int64_t* words = term.words().data();
    if (term.nulls().empty()) {
      for (std::size_t row = 0; row < size; ++row) {
        out[row] = deciding != 0 ? out[row] | words[row] : out[row] & words[row];
      }
      continue;
    }
    unknown.pad(size, 0);
    for (std::size_t row = 0; row < size; ++row) {
      unknown[row] |= term.nulls()[row];
      if (term.nulls()[row] == 0 && words[row] == deciding) out[row] = deciding;
    }
  }
  for (std::size_t row = 0; row < unknown.size(); ++row) {
    if (out[row] == deciding) unknown[row] = 0;
  }
  return {Type::boolean, result.share(), unknown.share()};
}

Column negation(Call& call) {
  const Column value = call.arg(0);
  Buffer<std::int64_t> result(call.size());
  std::ranges::transform(value.words(), result.data(), [](std::int64_t word) { return word ^ 1; });
  return {Type::boolean, result.share(), value.nulls()};
}

/// Builds a column in which each row comes from one of several others.
class Chooser {
 public:
  explicit Chooser(const Call& call)
      : type_(call.function().result), choices_(call.size(), kUndecided) {}

  bool undecided(std::size_t row) const { return choices_[row] == kUndecided; }

  /// Takes from `source` each undecided row for which `test` holds.
  template <class Test>
  void offer(const Column& source, Test test) {
    const auto number = static_cast<std::uint32_t>(sources_.size());
    for (std::size_t row = 0; row < choices_.size(); ++row)
      choices_[row] = choose(all_hold(undecided(row), test(row)), number, choices_[row]);
    sources_.push_back(source);
  }

  /// Rows that are still undecided come from `fallback`.
  Column finish(const Column& fallback) {
    offer(fallback, [](std::size_t /*row*/) { return true; });
    return holds_text(type_) ? chosen_texts() : chosen_words();
  }

 private:
  static constexpr std::uint32_t kUndecided = UINT32_MAX;

  Column chosen_texts() const {
    ColumnBuilder result(type_);
    result.reserve(choices_.size());
    for (std::size_t row = 0; row < choices_.size(); ++row) {
      const Column& source = sources_[choices_[row]];
      source.is_null(row) ? result.add_null() : result.add_string(source.string(row));
    }
    return result.share();
  }

  Column chosen_words() const {
    const std::size_t size = choices_.size();
    const Buffer<std::uint8_t> none(size, 0);
    std::vector<std::pair<const std::int64_t*, const std::uint8_t*>> parts;
    for (const Column& source : sources_)
      parts.emplace_back(source.words().data(),
                         source.nulls().empty() ? none.data() : source.nulls().data());
    Buffer<std::int64_t> words(size);
    Buffer<std::uint8_t> nulls(size);
    for (std::size_t row = 0; row < size; ++row) {
      const auto [own_words, own_nulls] = parts[choices_[row]];
      nulls[row] = own_nulls[row];
      words[row] = choose<std::int64_t>(own_nulls[row] != 0, 0, own_words[row]);
    }
    if (std::ranges::find(nulls, 1) == nulls.end()) return {type_, words.share()};
    return {type_, words.share(), nulls.share()};
  }

  Type type_;
  Buffer<std::uint32_t> choices_;
  std::vector<Column> sources_;
};

Column case_when(Call& call) {
  Chooser chooser(call);
  const auto undecided = [&](std::size_t row) { return chooser.undecided(row); };
  for (std::size_t i = 0; i + 1 < call.arity(); i += 2) {
    const Column condition = call.arg(i, undecided);
    const auto chosen = [&](std::size_t row) {
      return all_hold(undecided(row), !condition.is_null(row), condition.boolean(row));
    };
    chooser.offer(call.arg(i + 1, chosen), chosen);
  }
  return chooser.finish(call.arg(call.arity() - 1, undecided));
}

Column coalesce(Call& call) {
  Chooser chooser(call);
  const auto undecided = [&](std::size_t row) { return chooser.undecided(row); };
  for (std::size_t i = 0; i + 1 < call.arity(); ++i) {
    const Column value = call.arg(i, undecided);
    chooser.offer(value, [&](std::size_t row) { return !value.is_null(row); });
  }
  return chooser.finish(call.arg(call.arity() - 1, undecided));
}

/// The greatest of the arguments that are not null, or the least.
template <bool kGreatest>
Column extreme(Call& call) {
  std::vector<Column> args;
  for (std::size_t i = 0; i < call.arity(); ++i) args.push_back(call.arg(i));
  Chooser chooser(call);
  for (const Column& candidate : args) {
    chooser.offer(candidate, [&](std::size_t row) {
      return !candidate.is_null(row) && std::ranges::none_of(args, [&](const Column& other) {
        const auto order = compare_values(other, row, candidate, row);
        return !other.is_null(row) && (kGreatest ? order > 0 : order < 0);
      });
    });
  }
  return chooser.finish(args[0]);
}

Expr bind_case(std::vector<Expr> args) {
  if (args.size() % 2 == 0) args.emplace_back(null);
  const auto is_result = [&](std::size_t i) { return i % 2 == 1 || i + 1 == args.size(); };
  std::vector<Expr> results;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (is_result(i)) results.push_back(args[i]);
  }
  const Type type = unify(results, "CASE");
  for (std::size_t i = 0; i < args.size(); ++i) {
    args[i] = is_result(i) ? results[i / 2] : as_condition(args[i], "WHEN");
  }
  return make_call(Function{"CASE", Notation::case_when, type, case_when}, std::move(args));
}

/// For a function that gives one of its arguments.
FunctionTable::Binder choice_binder(const char* name, Column (*kernel)(Call&)) {
  return [=](std::vector<Expr> args) {
    const Type type = unify(args, name);
    return make_call(Function{name, Notation::call, type, kernel}, std::move(args));
  };
}

Expr bind_nullif(const std::vector<Expr>& args) {
  return bind_case({args[0] == args[1], null, args[0]});
}

/// A chain that grows on the left stays one call, so that a long one is not a deep one.
FunctionTable::Binder connective_binder(const char* name, Column (*kernel)(Call&)) {
  return [=](const std::vector<Expr>& args) {
    std::vector<Expr> terms;
    for (const Expr& arg : args) {
      if (terms.empty() && is_call_of(arg, name)) {
        terms = arg.node().args;
      } else {
        terms.push_back(as_condition(arg, name));
      }
    }
    return make_call(Function{name, Notation::infix, Type::boolean, kernel}, std::move(terms));
  };
}

Expr bind_not(const std::vector<Expr>& args) {
  if (is_call_of(args[0], "NOT")) return args[0].node().args[0];
  return make_call(Function{"NOT", Notation::prefix, Type::boolean, negation},
                   {as_condition(args[0], "NOT")});
}

Expr bind_assertion(std::vector<Expr> args) {
  args = {as_condition(args[0], "`assert_true`"), cast(args[1], Type::string)};
  if (is_true(!args[0]) && is_literal(args[1])) throw QueryError(args[1].node().value.string());
  if (is_true(args[0])) return true;
  return call_by_row({.name = "assert_true", .result = Type::boolean, .can_fail = true},
                     std::move(args),
                     [](const Column* given, std::size_t row, ColumnBuilder& result) {
                       if (!given[0].boolean(row))
                         throw QueryError(printable(given[1].string(row)));
                       result.add_integer(1);
                     });
}

}  // namespace

void add_logic(FunctionTable& table) {
  table.add_generic("AND", 2, kAnyNumber, connective_binder("AND", connective<0>));
  table.add_generic("OR", 2, kAnyNumber, connective_binder("OR", connective<1>));
  table.add_generic("NOT", 1, 1, bind_not);
  table.add_generic("CASE", 2, kAnyNumber, bind_case);
  table.add_generic("coalesce", 1, kAnyNumber, choice_binder("coalesce", coalesce));
  table.add_generic("greatest", 1, kAnyNumber, choice_binder("greatest", extreme<true>));
  table.add_generic("least", 1, kAnyNumber, choice_binder("least", extreme<false>));
  table.add_generic("ifnull", 2, 2, choice_binder("coalesce", coalesce));
  table.add_generic("if", 3, 3, bind_case);
  table.add_generic("nullif", 2, 2, bind_nullif);
  table.add_generic("assert_true", 2, 2, bind_assertion);
}

}  // namespace whilst
