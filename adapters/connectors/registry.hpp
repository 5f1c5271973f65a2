#pragma once

#include "adapters/job/connector.hpp"

namespace whilst {

/// Those that every job may use.
std::span<const Connector> library_connectors();

}  // namespace whilst
