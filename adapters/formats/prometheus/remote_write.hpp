#pragma once

#include "adapters/formats/protobuf/translation.hpp"

namespace whilst::prometheus {

/// From a `WriteRequest` of remote write 1.0, unpacked, to lines of text. Throws RunError.
Translation translate_write_request(std::string_view message);

}  // namespace whilst::prometheus
