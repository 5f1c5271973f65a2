#pragma once

#include "operators/aggregate/accumulator.hpp"

namespace whilst {

/// The same aggregate, to which a row is nothing while its group has one with the same arguments.
std::shared_ptr<const AggregateFunction> distinct_form(
    const std::shared_ptr<const AggregateFunction>& function);

}  // namespace whilst
