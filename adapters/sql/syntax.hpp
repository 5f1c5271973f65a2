#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>
#include <whilst/types.hpp>

#include "adapters/options/location.hpp"

// A script as it was written, before any name is looked up.

namespace whilst::sql {

struct Name {
  std::string text;
  Location at;
};

struct QuerySyntax;
using QueryPtr = std::shared_ptr<const QuerySyntax>;

/// A value, or anything else that can be passed to a macro.
struct Expression {
  enum class Kind : std::uint8_t {
    literal,    ///< `value`
    name,       ///< `names`: one, or a qualifier and one
    star,       ///< `names`: none, or a qualifier
    operation,  ///< `names[0]` is a built-in operator, applied to `args`
    call,       ///< `names[0](args)`: a function, a lambda or a macro
    cast,       ///< `args[0]` to `type`
    try_cast,
    exists,    ///< `query`
    subquery,  ///< `query`
    lambda,    ///< `names` are the parameters, and `args[0]` is the body
  };

  Kind kind;
  Location at;
  std::vector<Name> names{};
  std::vector<Expression> args{};
  Value value{};
  Type type = Type::null;
  QueryPtr query{};
  std::size_t depth = 1;

  bool is_plain_name() const { return kind == Kind::name && names.size() == 1; }
  bool is_operation(std::string_view name) const {
    return kind == Kind::operation && names[0].text == name;
  }
};

struct Source {
  /// A name, a macro call or a subquery.
  Expression stream;
  std::optional<Name> alias{};
  std::vector<Name> column_names{};
};

struct Join {
  enum class Kind : std::uint8_t { inner, left_outer, anti };

  Kind kind;
  Location at;
  Source right;
  /// A cross join has neither.
  std::optional<Expression> on{};
  std::vector<Name> using_columns{};
};

struct SelectItem {
  Expression value;
  std::optional<Name> alias;
};

struct Select {
  std::vector<SelectItem> items;
  Source from;
  std::vector<Join> joins{};
  std::optional<Expression> where{};
};

/// A view, or one part of a WITH.
struct NamedQuery {
  Name name;
  QueryPtr query;
};

struct QuerySyntax {
  struct Part {
    Location at;
    /// One or the other.
    std::shared_ptr<const Select> select;
    QueryPtr in_parentheses;
  };

  std::vector<NamedQuery> with;
  /// Joined by UNION ALL.
  std::vector<Part> parts;
};

struct Option {
  Name name;
  Expression value;
};

struct CreateInput {
  struct ColumnDefinition {
    Name name;
    Type type;
  };

  Name name;
  std::optional<std::vector<ColumnDefinition>> columns{};
  std::optional<Expression> place{};
  std::vector<Option> options{};
};

struct CreateOutput {
  Name name;
  std::optional<Expression> place{};
  std::vector<Option> options{};
  QueryPtr query{};
};

struct CreateMacro {
  Name name;
  std::vector<Name> parameters;
  QueryPtr body;
};

using Statement = std::variant<CreateInput, NamedQuery, CreateOutput, CreateMacro>;

struct Script {
  std::vector<Statement> statements;
  Location end;
};

/// Throws LocatedError.
Script parse(SourceText source);

}  // namespace whilst::sql
