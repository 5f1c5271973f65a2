#pragma once

#include "adapters/sql/tokens.hpp"

// What other dialects of SQL have and Whilst lacks. SQL takes almost any word for an alias, so a
// query that uses such syntax could otherwise run as a different one.

namespace whilst::sql {

enum class After : std::uint8_t { source, value, anything };

/// Throws, naming the syntax, if the next tokens begin any that may stand in that place.
void refuse_foreign_syntax(const Tokens& tokens, After place);

}  // namespace whilst::sql
