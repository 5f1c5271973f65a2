#pragma once

#include <functional>
#include <span>
#include <whilst/extensions.hpp>
#include <whilst/query.hpp>
#include <whilst/user_operators.hpp>

#include "adapters/sql/environment.hpp"
#include "adapters/sql/ordered_strings.hpp"

namespace whilst::sql {

/// Turns syntax into streams and expressions, by calling the same builder that C++ users do.
class Binder {
 public:
  /// With no query it can bind only values.
  Binder(const Script& script, const Extensions& extensions, Query* query = nullptr)
      : script_(script), extensions_(extensions), query_(query) {}

  Relation query(const QuerySyntax& syntax, const Environment& environment);
  /// A query that may have ORDER BY and LIMIT.
  Relation output(const QuerySyntax& syntax, const Environment& environment);
  Value constant(const Expression& syntax, const Environment& environment);
  Expr value(const Expression& syntax, const Environment& environment, const Scope& scope);
  Relation named_stream(const Name& name, const Environment& environment);
  Expr condition(const Expression& syntax, std::string_view clause, const Environment& environment,
                 const Scope& scope);
  /// The views so far, and the parts of each WITH outside a macro.
  const NamedStreams& views() const { return views_; }
  const OrderedStrings& ordered_strings() const { return ordered_strings_; }

 private:
  /// A FROM clause, as far as it has been bound.
  struct From {
    Stream<> stream;
    Layout layout;
  };

  using Predicate = std::function<Expr(const Row& left, const Row& right)>;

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
  Relation united(const QuerySyntax& syntax, const Environment& environment);
  Relation part(const QuerySyntax::Part& syntax, const Environment& environment);
  Relation values(const Values& syntax, const Environment& environment);
  Relation ordered(const QuerySyntax& syntax, const Environment& environment);
  std::optional<std::size_t> limit(const QuerySyntax& syntax, const Environment& environment);

  // bind_select.cpp
  /// `sort_keys` become further columns.
  Relation select(const Select& syntax, const Environment& environment,
                  const Scope* outer = nullptr, std::span<const SortItem> sort_keys = {});
  From filtered_from(const Select& syntax, const Environment& environment, const Scope* outer);
  Row items(const Select& syntax, const Environment& environment, const Scope& scope,
            std::vector<Location>& sources);
  void group_by(const Select& syntax, const Environment& environment, const Scope& scope,
                detail::Selection& selection);
  std::optional<Window> window(const Expression& syntax, const Environment& environment,
                               const Scope& scope);
  Expr sort_key(const Expression& syntax, const Row& items, const Environment& environment,
                const Scope& scope);
  Expr where(const Expression& syntax, const Environment& environment, const Scope& scope);
  Expr is_empty(const QuerySyntax& syntax, const Environment& environment, const Scope& outer);
  Expr is_empty(const Select& syntax, const Environment& environment, const Scope& outer);

  // bind_join.cpp
  From join(const From& left, const Join& syntax, const Environment& environment,
            const Scope* outer);
  From apply(const From& left, const Join& syntax, const Environment& environment,
             const Scope* outer);
  Stream<> until_join(const From& left, const From& right, const Join& syntax,
                      const Environment& environment, const Predicate& predicate);

  // bind_from.cpp
  From from(const Select& syntax, const Environment& environment, const Scope* outer);
  From source(const Source& syntax, const Environment& environment);
  Relation stream(const Expression& syntax, const Environment& environment);
  Relation table_function(const Expression& call, const Environment& environment);
  Relation pairs(const Expression& call, const Environment& environment);

  // bind_macro.cpp
  Relation expand_macro(const Expression& call, const Macro& macro, const Environment& environment);
  std::optional<Expr> call_lambda(const Expression& call, const Environment& environment,
                                  const Scope& scope);

  // bind_user_query.cpp
  Relation user_query(const UserQuery& syntax, const Environment& environment);
  /// For each side, its part of each of the combiner's keys.
  std::vector<std::vector<const Expression*>> combiner_keys(const Expression& on,
                                                            std::span<const From> sides,
                                                            const Environment& environment);
  /// The sides whose columns suffice for the expression.
  std::vector<std::size_t> sides_of(const Expression& syntax, std::span<const From> sides,
                                    const Environment& environment);
  Side side(const From& from, std::vector<const Expression*> key,
            std::vector<const Expression*> order_by, const Environment& environment);

  // bind_value.cpp
  Expr name(const Expression& syntax, const Environment& environment, const Scope& scope);

  // bind_call.cpp
  Expr call(const Expression& syntax, const Environment& environment, const Scope& scope);
  LagOptions lag_clauses(const Expression& over, const Environment& environment,
                         const Scope& scope);
  Expr lag(const Expression& over, const Environment& environment, const Scope& scope);
  /// Those that go by position have no name.
  Row arguments(std::span<const Expression> args, const Environment& environment,
                const Scope& scope);

  const Script& script_;
  const Extensions& extensions_;
  Query* query_;
  std::size_t depth_ = 0;
  std::size_t steps_ = 0;
  std::vector<const CreateMacro*> expanding_;
  NamedStreams views_;
  OrderedStrings ordered_strings_;
};

/// Throws if the query has ORDER BY or LIMIT.
void refuse_order(const QuerySyntax& syntax);
Row nulls_of(const Schema& schema);
bool is_among(std::string_view name, std::span<const std::string> names);

/// Throws if the script has no such type.
const CreateType& find_type(const Script& script, const Name& name);

}  // namespace whilst::sql
