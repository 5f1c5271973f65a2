#pragma once

#include "engine/exec/stepped_operator.hpp"
#include "operators/join/comparison.hpp"

namespace whilst {

/// For a predicate of equalities alone. A right event then covers all the left events of its key at
/// once, so no pairs are formed, and the work follows the output however hot a key is.
std::unique_ptr<Operator> make_key_anti_join(JoinLayout layout, const OperatorContext& context);

/// For equalities and one inequality that cannot fail, which stands for the residual. It forms no
/// pairs either, but is slower than forming them where keys have few live events.
std::unique_ptr<SteppedOperator> make_ordered_anti_join(JoinLayout layout, Comparison comparison,
                                                        const OperatorContext& context);

/// For any predicate. It follows the cover of each left event, pair by pair.
std::unique_ptr<SteppedOperator> make_pair_anti_join(JoinLayout layout,
                                                     const OperatorContext& context);

/// The same, and the inner join as well, on these branches of its output. The layout's outputs are
/// those of the pairs.
inline constexpr std::size_t kPairs = 0;
inline constexpr std::size_t kGaps = 1;
std::unique_ptr<Operator> make_inner_and_anti_join(JoinLayout layout,
                                                   std::vector<std::size_t> gap_outputs,
                                                   const OperatorContext& context);

}  // namespace whilst
