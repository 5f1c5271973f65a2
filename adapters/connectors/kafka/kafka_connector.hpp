#pragma once

#include "adapters/job/connector.hpp"

namespace whilst {

/// For places that begin with kafka://, in a server or a run.
Connector kafka_connector();

}  // namespace whilst
