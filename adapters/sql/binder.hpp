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
  /// There ORDER BY and LIMIT act on all the results, and the columns get names that differ.
  Relation output(const QuerySyntax& syntax, const Environment& environment);
  Value constant(const Expression& syntax, const Environment& environment);
  /// A whole expression, ready for the builder.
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

  /// Binds until that teaches nothing new, as counted by `learnt`. What came of an earlier try is
  /// void, and so is its error.
  template <class Bind, class Learnt>
  auto settled(const Bind& bind, const Learnt& learnt) {
    for (const auto callers = expanding_;; expanding_ = callers) {
      const auto before = learnt();
      try {
        auto result = bind();
        if (learnt() == before) return result;
      } catch (const QueryError&) {
        if (learnt() == before) throw;
      }
    }
  }

  // bind_query.cpp
  void define_with(const QuerySyntax& syntax, Environment& environment);
  Relation view(const NamedQuery& syntax, const Environment& environment);
  Relation whole_output(const QuerySyntax& syntax, const Environment& environment);
  Relation united(const QuerySyntax& syntax, const Environment& environment);
  Relation part(const QuerySyntax::Part& syntax, const Environment& environment);
  Relation values(const Values& syntax, const Environment& environment);

  // bind_order.cpp
  Relation ordered(const QuerySyntax& syntax, const Environment& environment, bool is_output);
  /// Its keys are further columns. `keys` is set to them.
  Relation with_sort_keys(const QuerySyntax& syntax, const Environment& environment,
                          std::vector<SortItem>& keys);
  /// A LIMIT or an OFFSET, which is null if there is none.
  Expr row_count(const std::optional<Expression>& syntax, std::string_view clause,
                 const Environment& environment);
  Expr sort_key(const Expression& syntax, const Row& items, const Environment& environment,
                const Scope& scope);

  // bind_select.cpp
  /// `sort_keys` become further columns.
  Relation select(const Select& syntax, const Environment& environment,
                  std::span<const SortItem> sort_keys = {});
  Relation select_once(const Select& syntax, const Environment& environment,
                       std::span<const SortItem> sort_keys);
  From filtered_from(const Select& syntax, const Environment& environment);
  /// Notes in `result` where each column comes from.
  Row items(const Select& syntax, const Environment& environment, const Scope& scope,
            Relation& result);
  Row star(const SelectItem& item, const Environment& environment, const Scope& scope);

  // bind_group_by.cpp
  using KeySets = std::vector<std::vector<std::size_t>>;
  void group_by(const Select& syntax, const Environment& environment, const Scope& scope,
                detail::Selection& selection);
  /// Adds its keys to the selection, and returns the sets of them that it stands for.
  KeySets key_sets(const Expression& syntax, const Environment& environment, const Scope& scope,
                   detail::Selection& selection);
  std::optional<Window> window(const Expression& syntax, const Environment& environment,
                               const Scope& scope);

  // bind_subquery.cpp
  /// What `use` makes of the subquery, within an environment that can read `scope`.
  Expr subquery(const Expression& syntax, const Environment& environment, const Scope& scope,
                const std::function<Expr(const Environment& inner)>& use);
  detail::UntypedStream subquery_rows(const QuerySyntax& syntax, const Environment& inner,
                                      std::size_t columns);
  Expr scalar_subquery(const Expression& syntax, const Environment& environment,
                       const Scope& scope);
  Expr exists(const Expression& syntax, const Environment& environment, const Scope& scope);
  /// With `wanted`, whether it is that, which is never null.
  Expr any(const Expression& syntax, const Environment& environment, const Scope& scope,
           std::optional<bool> wanted = {});
  Expr is_empty(const QuerySyntax& syntax, const Environment& environment);
  Expr is_empty(const Select& syntax, const Environment& environment);
  /// An expression that is true just where the condition is `wanted`.
  Expr truth(const Expression& syntax, bool wanted, const Environment& environment,
             const Scope& scope);

  // bind_join.cpp
  /// `where` is that of its SELECT.
  From join(From left, const Join& syntax, const Expression* where, const Environment& environment);
  From join_sides(const From& left, const From& right, const Join& syntax, const Expression* where,
                  const Environment& environment);
  From apply(const From& left, const Join& syntax, const Environment& environment);
  Stream<> until_join(const From& left, const From& right, const Join& syntax,
                      const Environment& environment, const Predicate& predicate);
  Stream<> asof_join(const From& left, const From& right, const Join& syntax,
                     const Environment& environment, const Predicate& predicate);
  /// Those of the condition's terms that are inequalities, and that the scope is enough for.
  std::vector<Expr> inequalities(const Expression* where, const Environment& environment,
                                 const Scope& scope);

  // bind_from.cpp
  From from(const FromSyntax& syntax, const Expression* where, const Environment& environment);
  From source(const Source& syntax, const Environment& environment);
  /// The same with the times that it has been asked for, or the joins that it is.
  From timed_source(const Source& syntax, const Expression* where, const Environment& environment);
  /// A count that grows whenever one of its sources is asked for more.
  std::size_t times_asked(const FromSyntax& syntax);
  Relation stream(const Expression& syntax, const Environment& environment);
  Relation table_function(const Expression& call, const Environment& environment);
  Relation pairs(const Expression& call, const Environment& environment);

  // bind_match.cpp
  Relation matches(const MatchSyntax& syntax, const Environment& environment);
  pattern::Match match_of(const MatchSyntax& syntax, const Environment& environment,
                          const Scope& scope);
  /// With the input's columns that a result shows. Notes where each comes from.
  Row measures(const MatchSyntax& syntax, const Environment& environment, const Scope& scope,
               std::vector<Location>& sources);
  /// Nothing unless the call has a meaning of its own in a pattern.
  std::optional<Expr> match_call(const Expression& call, const Environment& environment,
                                 const Scope& scope);
  Expr navigation(const Expression& call, const Environment& environment, const Scope& scope);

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
  /// A part of an expression.
  Expr term(const Expression& syntax, const Environment& environment, const Scope& scope);
  bool is_row(const Expression& syntax) const;
  /// One for each of a row's values, even if a macro was passed it, or else just the one.
  std::vector<Expr> terms(const Expression& syntax, const Environment& environment,
                          const Scope& scope);
  Expr name(const Expression& syntax, const Environment& environment, const Scope& scope);
  Expr on_rows(const Expression& operation, const Environment& environment, const Scope& scope);

  // bind_over.cpp
  Expr window_function(const Expression& syntax, const Environment& environment,
                       const Scope& scope);
  Over over_clause(const Expression& call, const Environment& environment, const Scope& scope);
  WindowFrame frame(const FrameSyntax& syntax, const Environment& environment);
  std::vector<SortKey> sort_keys(std::span<const SortItem> items, const Environment& environment,
                                 const Scope& scope);

  // bind_call.cpp
  Expr call(const Expression& syntax, const Environment& environment, const Scope& scope);
  /// A scalar function, an operator or an aggregate.
  Expr function(const Expression& syntax, const Environment& environment, const Scope& scope);
  std::vector<Expr> operands(const Expression& call, const Environment& environment,
                             const Scope& scope);
  /// An aggregate with all its clauses but OVER.
  Expr with_clauses(Expr aggregate, const CallClauses& clauses, const Environment& environment,
                    const Scope& scope);
  /// Those that go by position have no name.
  Row arguments(std::span<const Expression> args, const Environment& environment,
                const Scope& scope);

  const Script& script_;
  const Extensions& extensions_;
  Query* query_;
  std::size_t depth_ = 0;
  std::size_t steps_ = 0;
  std::vector<const CreateMacro*> expanding_;
  std::map<const Source*, TimesRead> times_needed_;
  NamedStreams views_;
  OrderedStrings ordered_strings_;
};

/// The selected column that a number in GROUP BY or ORDER BY stands for.
Expr item_at(const Expression& ordinal, const Row& items);
/// A comparison of two values, or of two rows from their first values on.
Expr compare_rows(const std::string& comparison, std::span<const Expr> a, std::span<const Expr> b);
/// Makes a term ready for the builder.
Expr whole(const Expr& value, const Expression& syntax, const Environment& environment);
/// Within a subquery, what it reads of the rows around it must pass through this.
Expr captured(const Expr& value, const Environment& environment);
/// Within a subquery that has a domain: the stream for each of its values, if `reader` reads them
/// or `other` is in the domain already. Values that are bound next belong to `reader`.
Stream<> ready_for(const void* reader, const Stream<>& stream, const Environment& environment,
                   const Stream<>* other = nullptr,
                   const detail::UntypedStream::Unary<std::vector<Expr>>& later = {});
/// Each row of the stream, whose last columns are the keys, for as long as `keeps` holds of its
/// number in their order. The first `partition` keys divide the rows.
Stream<> numbered_by(const Stream<>& stream, std::span<const SortItem> keys, std::size_t partition,
                     const std::function<Expr(const Expr& number)>& keeps, std::size_t width);
std::string column_name(const SelectItem& item);
/// The value of a `within`.
Length as_length(const Value& length, const Location& at);
bool is_among(std::string_view name, std::span<const std::string> names);

/// Throws if the script has no such type.
const CreateType& find_type(const Script& script, const Name& name);

}  // namespace whilst::sql
