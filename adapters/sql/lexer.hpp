#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "adapters/options/location.hpp"

namespace whilst::sql {

struct Token {
  enum class Kind : std::uint8_t {
    word,
    quoted_name,
    constant,
    number,
    duration,
    string,
    symbol,
    end
  };

  Kind kind;
  /// Without quotes or their escapes.
  std::string text;
  Location at;
};

/// The last token is of kind `end`.
std::vector<Token> tokenize(const std::shared_ptr<const SourceText>& source);

}  // namespace whilst::sql
