#include "adapters/io/descriptor.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst {

Descriptor::~Descriptor() {
  if (is_open()) ::close(number_);
}

void fail_on_file(std::string_view name, std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  throw RunError(fmt::format("{}: cannot {}: {}", printable(name), action, cause));
}

}  // namespace whilst
