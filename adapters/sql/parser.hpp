#pragma once

#include "adapters/sql/tokens.hpp"

// The parts of the grammar that call each other.

namespace whilst::sql {

Expression parse_expression(Tokens& tokens);
/// A call's arguments, after its `(`. They may be lambdas and queries too.
Expression parse_call(Tokens& tokens, const Name& callee);
/// `(query)`
Expression parse_subquery(Tokens& tokens);
Type parse_type(Tokens& tokens);

QueryPtr parse_query(Tokens& tokens);
bool at_query(const Tokens& tokens, std::size_t ahead = 0);

}  // namespace whilst::sql
