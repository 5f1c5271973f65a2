#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>
#include <whilst/pattern.hpp>

#include "adapters/options/location.hpp"

// A script as it was written, before any name is looked up.

namespace whilst::sql {

struct Name {
  std::string text;
  Location at;
};

struct CallClauses;
struct QuerySyntax;
using QueryPtr = std::shared_ptr<const QuerySyntax>;

/// A value, or anything else that can be passed to a macro.
struct Expression {
  enum class Kind : std::uint8_t {
    literal,    ///< `value`
    name,       ///< `names`: one, or a qualifier and one
    constant,   ///< `names[0]`, with its `@`
    star,       ///< `names`: none, or a qualifier
    operation,  ///< `names[0]` is a built-in operator, applied to `args`
    call,       ///< `names[0](args)`: a function, a lambda or a macro; and any `clauses`
    option,     ///< `names[0] => args[0]`
    row,        ///< `(args)`, of none or several
    cast,       ///< `args[0]` to `type`
    try_cast,
    exists,    ///< `query`
    subquery,  ///< `query`
    any,       ///< `args[0]`, the comparison `names[0]`, and `ANY (query)`
    lambda,    ///< `names` are the parameters, and `args[0]` is the body
  };

  Kind kind;
  Location at;
  std::vector<Name> names{};
  std::vector<Expression> args{};
  Value value{};
  Type type = Type::null;
  QueryPtr query{};
  std::shared_ptr<const CallClauses> clauses{};
  std::size_t depth = 1;

  bool is_plain_name() const { return kind == Kind::name && names.size() == 1; }
  /// Whether it is written as a whole number, which in GROUP BY and ORDER BY stands for a column.
  bool is_ordinal() const { return kind == Kind::literal && value.type() == Type::integer; }
  bool is_operation(std::string_view name) const {
    return kind == Kind::operation && names[0].text == name;
  }
};

struct SortItem {
  Expression value;
  bool descending = false;
  std::optional<bool> nulls_first{};
};

struct FrameSyntax {
  struct Bound {
    /// Nothing for UNBOUNDED.
    std::optional<Expression> distance;
    bool is_preceding;
  };

  WindowFrame::Unit unit;
  Bound from;
  Bound to;
  WindowFrame::Exclusion exclusion = WindowFrame::Exclusion::no_others;
};

/// What follows OVER.
struct WindowSyntax {
  /// One of the WINDOW clause, which it adds to.
  std::optional<Name> base{};
  std::vector<Expression> partition_by{};
  std::vector<SortItem> order_by{};
  std::optional<FrameSyntax> frame{};
};

struct NamedWindow {
  Name name;
  WindowSyntax window;
};

/// What an aggregate or a window function may have besides its arguments.
struct CallClauses {
  bool distinct = false;
  std::vector<SortItem> order_by{};
  bool ignores_nulls = false;
  std::optional<Expression> filter{};
  std::optional<WindowSyntax> over{};
};

struct FromSyntax;
struct MatchSyntax;

struct Source {
  /// A name, a call or a subquery.
  Expression stream;
  std::optional<Name> alias{};
  std::vector<Name> column_names{};
  /// Joins in parentheses, in the place of the stream.
  std::shared_ptr<const FromSyntax> joined{};
  /// MATCH_RECOGNIZE, in the place of the stream.
  std::shared_ptr<const MatchSyntax> match{};
};

struct Join {
  enum class Kind : std::uint8_t {
    inner,
    left_outer,
    right_outer,
    full_outer,
    anti,
    semi,
    clip,
    until,
    apply,
    outer_apply
  };

  Kind kind;
  Location at;
  /// Of an APPLY: the JSON, and the one or two names that follow AS.
  Source right;
  /// A cross join has neither.
  std::optional<Expression> on{};
  std::vector<Name> using_columns{};
  bool is_natural = false;
  bool is_asof = false;
  /// For an until or an as-of join.
  std::optional<Expression> within{};
  std::vector<Expression> order_by{};

  /// Whether a left row may be missing, so that a column of USING is not simply the left's.
  bool keeps_right() const { return kind == Kind::right_outer || kind == Kind::full_outer; }
};

struct FromSyntax {
  Source first;
  std::vector<Join> joins{};
};

struct SelectItem {
  Expression value;
  std::optional<Name> alias;
  /// What follows a `*`. An item of RENAME has a column and its new name.
  std::vector<Expression> exclude{};
  std::vector<SelectItem> replace{};
  std::vector<SelectItem> rename{};
};

struct MatchSyntax {
  Location at;
  Source input;
  std::vector<Expression> partition_by{};
  std::vector<SortItem> order_by{};
  std::vector<SelectItem> measures{};
  /// The parts that hold no expression.
  pattern::Match plain{};
  std::optional<Expression> within{};
  /// Each has an alias, which is its variable.
  std::vector<SelectItem> define{};
  /// Those of the pattern and the subsets.
  std::vector<std::string> variables{};
};

struct Select {
  bool distinct = false;
  std::vector<Expression> distinct_on{};
  std::vector<SelectItem> items{};
  std::optional<FromSyntax> from{};
  std::optional<Expression> where{};
  /// The last may be a window. ALL is a `*`, and ROLLUP, CUBE and kGroupingSets are calls.
  std::vector<Expression> group_by{};
  std::optional<Expression> having{};
  std::vector<NamedWindow> windows{};
  std::optional<Expression> qualify{};
};

inline constexpr std::string_view kGroupingSets = "GROUPING SETS";

struct Describe {
  Expression stream;
};

struct Values {
  std::vector<std::vector<Expression>> rows;
};

struct ColumnDefinition {
  Name name;
  /// Type::null where it is left out, as it may be in PRODUCE.
  Type type;
  std::optional<Name> path{};
};

/// PROCESS, COMBINE or REDUCE.
struct UserQuery {
  enum class Kind : std::uint8_t { process, combine, reduce };

  Kind kind;
  std::vector<Source> sources{};
  /// A combiner's equalities, or a reducer's keys and window.
  std::vector<Expression> on{};
  std::vector<ColumnDefinition> produce{};
  std::vector<Expression> read_only{};
  std::optional<std::vector<Expression>> required{};
  std::optional<Expression> call{};
};

/// A view, or one part of a WITH.
struct NamedQuery {
  Name name;
  QueryPtr query;
  std::vector<Name> column_names{};
};

struct QuerySyntax {
  enum class Operator : std::uint8_t { unite, except, intersect };
  struct Part {
    Location at;
    /// A query is one in parentheses.
    std::variant<Select, Values, UserQuery, Describe, QueryPtr> body;
    /// How it is joined to the parts before it, and whether that is without ALL.
    Operator joined_by = Operator::unite;
    bool distinct = false;
  };

  std::vector<NamedQuery> with;
  std::vector<Part> parts;
  /// Of the first of the next three, if there is any.
  std::optional<Location> ordered_at;
  /// ALL is a `*`.
  std::vector<SortItem> order_by;
  std::optional<Expression> limit;
  std::optional<Expression> offset;
};

struct Option {
  Name name;
  Expression value;
};

struct CreateInput {
  Name name;
  std::optional<std::vector<ColumnDefinition>> columns{};
  std::optional<Name> like{};
  std::optional<Expression> place{};
  std::vector<Option> options{};
  /// Whether FROM named its file, which is then its name too.
  bool is_implied = false;
};

struct CreateOutput {
  Name name;
  std::optional<Expression> place{};
  std::vector<Option> options{};
  QueryPtr query{};
};

struct CreateMacro {
  Name name;
  std::vector<Name> parameters{};
  /// For each parameter, the type that its stream must have.
  std::vector<std::optional<Name>> types{};
  std::optional<Name> returns{};
  QueryPtr body{};
};

struct CreateType {
  Name name;
  std::vector<ColumnDefinition> columns;
};

struct Import {
  /// The keyword.
  Name name;
  Expression place;
};

struct Declare {
  /// Without an `@`.
  Name name;
  Expression value;
};

struct Statement {
  /// What happens if the name has been defined already.
  enum class Conflict : std::uint8_t { fail, replace, skip };

  std::variant<Declare, Import, CreateType, CreateInput, NamedQuery, CreateOutput, CreateMacro>
      body;
  Conflict conflict = Conflict::fail;
  bool is_imported = false;

  const Name& name() const {
    return std::visit([](const auto& each) -> const Name& { return each.name; }, body);
  }
};

struct Script {
  std::vector<Statement> statements;
  Location end;
  /// Each word, name and string in it, in lower case.
  std::set<std::string> names;
  /// Whether the name "$file" stands anywhere in it.
  bool reads_file_names = false;
  /// Whether it has a DESCRIBE, which asks for types that no output reads.
  bool describes = false;
};

inline constexpr std::string_view kFileColumn = "$file";

inline constexpr std::string_view kTimestampColumn = "$timestamp";
/// What a topic's messages have beside their records. An input gets those that the script names.
inline constexpr std::array<std::pair<std::string_view, Type>, 5> kMessageColumns = {
    {{"$key", Type::string},
     {"$headers", Type::json},
     {"$partition", Type::integer},
     {"$offset", Type::integer},
     {kTimestampColumn, Type::timestamp}}};

inline bool is_message_column(const Field& column) {
  return std::ranges::any_of(kMessageColumns,
                             [&](const auto& own) { return own.first == column.name; });
}

/// These throw LocatedError.
Script parse(SourceText source);
Expression parse_lone_expression(SourceText source);

}  // namespace whilst::sql
