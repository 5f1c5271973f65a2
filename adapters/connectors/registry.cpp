#include "adapters/connectors/registry.hpp"

#include "adapters/options/connector_list.hpp"

namespace whilst {

#define WHILST_DECLARE_CONNECTOR(describe, ...) Connector describe();
#define WHILST_DESCRIBE_CONNECTOR(describe, ...) describe(),

WHILST_CONNECTORS(WHILST_DECLARE_CONNECTOR)

std::span<const Connector> library_connectors() {
  static const std::vector<Connector> all = {WHILST_CONNECTORS(WHILST_DESCRIBE_CONNECTOR)};
  return all;
}

}  // namespace whilst
