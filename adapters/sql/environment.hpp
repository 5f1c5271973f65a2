#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "adapters/sql/scope.hpp"

namespace whilst::sql {

class Environment;

struct Macro {
  const CreateMacro* definition;
  const Environment* environment;
};

/// What was passed for a parameter of a macro or a lambda. It is kept as written, and its uses
/// decide whether it is a stream, a value, a row or a lambda.
struct Argument {
  const Expression* expression;
  const Environment* environment;
  /// Where a lambda was called. A macro's argument has none, and reads the columns at each use.
  const Scope* scope = nullptr;
  /// Once it has been used as a stream, so that it is computed once.
  mutable std::optional<Relation> relation{};
};

/// It is bound when it is first used, so a script may replace what an earlier view reads.
struct View {
  const NamedQuery* definition;
  const Environment* environment;
  mutable std::optional<Relation> relation{};
  mutable bool is_being_bound = false;
};

/// A value is a constant, whose name begins with `@`.
using Definition = std::variant<Relation, View, Macro, Argument, Value>;

/// A subquery in an expression, while it is being bound.
struct OpenSubquery {
  /// The columns around it.
  const Scope* outer;
  detail::Subquery builder{};
  /// The joins and SELECTs that read those, and the one that is being bound.
  std::set<const void*> readers{};
  const void* current = nullptr;
};

/// The names of a script, a WITH, or one call of a macro or lambda. Inner names hide outer ones.
class Environment {
 public:
  explicit Environment(const Environment* outer = nullptr)
      : outer_(outer), subquery_(outer != nullptr ? outer->subquery_ : nullptr) {}
  Environment(const Environment* outer, OpenSubquery& subquery)
      : outer_(outer), subquery_(&subquery) {}

  /// The innermost that it is in, or null.
  OpenSubquery* subquery() const { return subquery_; }
  const Scope* outer_scope() const { return subquery_ != nullptr ? subquery_->outer : nullptr; }

  /// Throws if this level already has the name.
  void define(const Name& name, Definition definition);
  const Definition* find(std::string_view name) const;

  template <class T>
  const T* find_as(std::string_view name) const {
    return std::get_if<T>(find(name));
  }

  /// The argument that a parameter stands for, followed through any macros that passed it on.
  const Argument* find_argument(std::string_view name) const;

  /// Those in sight that stand for one of `T`.
  template <class... T>
  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const Environment* level = this; level != nullptr; level = level->outer_) {
      for (const auto& [key, entry] : level->definitions_) {
        if ((std::holds_alternative<T>(entry.second) || ...)) found.push_back(entry.first);
      }
    }
    return found;
  }

 private:
  const Environment* outer_;
  OpenSubquery* subquery_;
  std::map<std::string, std::pair<std::string, Definition>> definitions_;
};

}  // namespace whilst::sql
