#pragma once

#include <exception>
#include <string>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst {

/// Runs user code. Whatever it throws comes out as a `Failure` whose message begins with `who`.
template <class Failure = RunError, class Code>
auto guarded(const std::string& who, Code code) {
  try {
    return code();
  } catch (const std::exception& error) {
    throw Failure(who + ": " + printable(error.what()));
  } catch (...) {
    throw Failure(who + ": it threw something that is not a std::exception");
  }
}

}  // namespace whilst
