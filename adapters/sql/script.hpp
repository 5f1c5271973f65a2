#pragma once

#include <optional>
#include <span>
#include <vector>

#include "adapters/options/settings.hpp"
#include "adapters/sql/scope.hpp"

// A script is compiled in two halves. Between them the caller makes a stream of each input, which
// for a file means looking at its data.

namespace whilst::sql {

/// What a script says of an input or an output, apart from its query.
struct Declaration {
  Name name;
  std::optional<Name> place{};
  Settings settings{};
  /// An input's, if it lists them.
  std::optional<Schema> columns{};
};

struct BoundInput {
  Name name;
  Relation relation;
};

struct BoundOutput {
  Declaration declaration;
  Relation relation;
};

std::vector<Declaration> declared_inputs(const Script& script);

/// Checks the whole script, and builds its outputs. There is at least one.
std::vector<BoundOutput> bind_outputs(const Script& script, std::span<const BoundInput> inputs);

}  // namespace whilst::sql
