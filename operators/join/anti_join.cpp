#include "operators/join/anti_join.hpp"

namespace whilst {
namespace {

std::unique_ptr<Operator> make_anti_join(JoinLayout layout, const OperatorContext& context) {
  const auto make = is_true(layout.residual) ? make_key_anti_join : make_pair_anti_join;
  return make(std::move(layout), context);
}

}  // namespace

const JoinKind kAntiJoin{"left anti semi join", JoinKind::Gives::parts_of_left, Order::none, true,
                         make_anti_join};

}  // namespace whilst
