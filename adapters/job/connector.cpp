#include "adapters/job/connector.hpp"

#include <poll.h>

namespace whilst {

bool PulledSource::send_more_or_wait(std::chrono::milliseconds longest) {
  const Outcome outcome = send_more();
  if (outcome != Outcome::blocked) return outcome == Outcome::sent;
  pollfd wanted{descriptor(), POLLIN, 0};
  ::poll(&wanted, 1, static_cast<int>(longest.count()));
  return true;
}

}  // namespace whilst
