#pragma once

#include "adapters/sql/environment.hpp"

namespace whilst::sql {

/// The macros of library.sql, which stand outside every script's own names.
const Environment& standard_library();

}  // namespace whilst::sql
