#pragma once

#include <map>
#include <string>
#include <string_view>
#include <whilst/query.hpp>

namespace whilst {

/// Compiles a script whose inputs list their columns and name no files. The host feeds them through
/// producers, and subscribes to the outputs. A mistake throws QueryError, with `name`, the line and
/// the column, and the line with a caret. `constants` replace the values of its DECLAREs.
Query compile(std::string_view script, std::string_view name = "script",
              const std::map<std::string, Value>& constants = {});

}  // namespace whilst
