#pragma once

#include <gmock/gmock.h>

#include <string>
#include <whilst/error.hpp>

namespace whilst::test {

/// Matches a function that throws an `E` whose message holds `part`.
template <class E>
auto throws(const std::string& part) {
  return testing::ThrowsMessage<E>(testing::HasSubstr(part));
}

}  // namespace whilst::test
