#pragma once

#include <string_view>

namespace whilst::test {

/// Gives any bytes to the parser that `target` names: sql, csv, json or times. It may refuse them,
/// and throws only if it has found a fault.
void fuzz(std::string_view target, std::string_view bytes);

}  // namespace whilst::test
