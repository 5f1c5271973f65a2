#pragma once

#include <span>

#include "adapters/sql/environment.hpp"

namespace whilst::sql {

/// Turns syntax into streams and expressions, by calling the same builder that C++ users do.
class Binder {
 public:
  Relation query(const QuerySyntax& syntax, const Environment& environment);
  Expr value(const Expression& syntax, const Environment& environment, const Scope& scope);

 private:
  /// A FROM clause, as far as it has been bound.
  struct From {
    Stream<> stream;
    Layout layout;
  };

  /// Counts a level of the binder's recursion, and a step of its work. Macros can make either far
  /// greater than the script suggests.
  class Step {
   public:
    Step(Binder& binder, const Location& at);
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step() { --binder_.depth_; }

   private:
    Binder& binder_;
  };

  // bind_query.cpp
  void define_with(const QuerySyntax& syntax, Environment& environment);
  Relation select(const Select& syntax, const Environment& environment);
  From filtered_from(const Select& syntax, const Environment& environment, const Scope* outer);
  Row items(const Select& syntax, const Environment& environment, const Scope& scope,
            std::vector<Location>& sources);
  Expr where(const Expression& syntax, const Environment& environment, const Scope& scope);
  Expr not_exists(const QuerySyntax& syntax, const Environment& environment, const Scope& outer);

  // bind_from.cpp
  From from(const Select& syntax, const Environment& environment, const Scope* outer);
  From source(const Source& syntax, const Environment& environment);
  From join(const From& left, const Join& syntax, const Environment& environment,
            const Scope* outer);
  Relation stream(const Expression& syntax, const Environment& environment);
  Relation named_stream(const Name& name, const Environment& environment);
  Relation expand_macro(const Expression& call, const Environment& environment);

  // bind_value.cpp
  Expr name(const Expression& syntax, const Environment& environment, const Scope& scope);
  Expr call(const Expression& syntax, const Environment& environment, const Scope& scope);

  std::size_t depth_ = 0;
  std::size_t steps_ = 0;
  std::vector<const CreateMacro*> expanding_;
};

Row nulls_of(const Schema& schema);

/// Defines each parameter as its argument of `call`. Throws if their numbers differ.
void pass_arguments(const Expression& call, std::span<const Name> parameters,
                    const Environment& caller, const Scope* scope, Environment& callee);

}  // namespace whilst::sql
