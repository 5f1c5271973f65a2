#pragma once

#include "operators/join/join_node.hpp"

namespace whilst {

/// For a predicate of equalities alone. A right event then covers all the left events of its key at
/// once, so no pairs are formed, and the work follows the output however hot a key is.
std::unique_ptr<Operator> make_key_anti_join(JoinLayout layout, const OperatorContext& context);

/// For any predicate. It follows the cover of each left event, pair by pair.
std::unique_ptr<Operator> make_pair_anti_join(JoinLayout layout, const OperatorContext& context);

}  // namespace whilst
