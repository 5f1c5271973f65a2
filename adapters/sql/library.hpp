#pragma once

#include "adapters/sql/environment.hpp"

namespace whilst::sql {

/// The macros of library.sql, which stand outside every script's own names.
/// Its name in messages, which no script's file has.
inline constexpr const char* kLibraryName = "the standard library";

const Environment& standard_library();

}  // namespace whilst::sql
