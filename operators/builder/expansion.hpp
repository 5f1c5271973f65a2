#pragma once

#include <whilst/untyped_stream.hpp>

#include "operators/basic/expand.hpp"

namespace whilst::detail {

/// The stream's columns, and then those that the expansion adds.
UntypedStream expanded(const UntypedStream& stream,
                       const std::shared_ptr<const Expansion>& expansion,
                       const UntypedStream::Unary<Row>& arguments);

}  // namespace whilst::detail
