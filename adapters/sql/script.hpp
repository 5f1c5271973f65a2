#pragma once

#include <optional>
#include <span>
#include <vector>
#include <whilst/query.hpp>

#include "adapters/options/settings.hpp"
#include "adapters/sql/environment.hpp"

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

/// A value in the place of a DECLARE's. A string is read as the declared type.
struct Override {
  Name name;
  Value value;
};

Environment declared_constants(const Script& script, std::span<const Override> overrides);
std::vector<Declaration> declared_inputs(const Script& script, const Environment& constants);
/// Checks the whole script, and builds its outputs. There is at least one. The inputs are all those
/// of `query`.
std::vector<BoundOutput> bind_outputs(const Script& script, const Environment& constants,
                                      std::span<const BoundInput> inputs, Query& query);

}  // namespace whilst::sql
