#include "operators/join/anti_join.hpp"

#include "engine/exec/switching.hpp"

namespace whilst {
namespace {

/// The residual as one inequality, if it has nothing else but conditions on one side. A row that
/// fails those has a null for its value.
std::optional<Comparison> as_inequality(const JoinLayout& layout) {
  if (layout.residual.node().can_fail) return std::nullopt;
  const std::size_t left_width = layout.sides[kLeft].stored.size();
  std::array<std::vector<Expr>, 2> conditions;
  std::vector<Expr> between;
  for (const Expr& term : conjuncts(layout.residual)) {
    const Reads reads = sides_read(term, left_width);
    if (reads == Reads::right) {
      conditions[kRight].push_back(on_right_side(term, left_width));
    } else {
      (reads == Reads::both ? between : conditions[kLeft]).push_back(term);
    }
  }
  auto found = between.size() == 1 ? Comparison::of(between[0], left_width) : std::nullopt;
  if (!found || (!found->if_less && !found->if_greater)) return std::nullopt;
  for (const Port side : {kLeft, kRight}) {
    if (conditions[side].empty()) continue;
    found->halves[side] = call("CASE", {conjunction(conditions[side]), found->halves[side]});
  }
  return found;
}

std::unique_ptr<Operator> make_anti_join(JoinLayout layout, const OperatorContext& context) {
  if (is_true(layout.residual)) return make_key_anti_join(std::move(layout), context);
  const std::optional<Comparison> inequality = as_inequality(layout);
  if (!inequality) return make_pair_anti_join(std::move(layout), context);
  return make_switching(
      2, context.batch_size, [=] { return make_pair_anti_join(layout, context); },
      [=] { return make_ordered_anti_join(layout, *inequality, context); });
}

}  // namespace

const JoinKind kAntiJoin{"left anti semi join", JoinKind::Gives::parts_of_left, Order::none, true,
                         make_anti_join};

}  // namespace whilst
