#pragma once

#include "engine/plan/plan_node.hpp"

// Rules that give joins keys. Each is a Rule's `apply`.

namespace whilst {

/// (a AND x) OR (a AND y) becomes a AND (x OR y), so that `a` can be a key or a filter.
NodePtr factor_join_condition(const NodePtr& node);

/// Where `c` has a key with `a`, (a CROSS JOIN b) JOIN c becomes (a JOIN c) JOIN b.
NodePtr put_off_cross_product(const NodePtr& node);

/// A filter that can fail, such as `a.id + 1 = b.id`, stays above its join. A copy that lets the
/// failing rows through goes below it, and so into the join.
NodePtr screen_failing_filter(const NodePtr& node);

/// An anti join that has only equalities forms no pairs. So there a condition on the left alone
/// becomes one, between its value and true.
NodePtr key_anti_join_by_left_condition(const NodePtr& node);
/// Makes one operator of `latest` and a join of points with it, as an as-of join has them.
NodePtr join_points_with_latest(const NodePtr& node);

}  // namespace whilst
