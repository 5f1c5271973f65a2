#include "adapters/job/connector.hpp"

#include <poll.h>

namespace whilst {

void Source::set_read_columns(const InputUse& use) {
  const std::scoped_lock lock(mutex_);
  read_columns_.emplace();
  for (std::size_t i = 0; i < use.schema.size(); ++i) {
    if (use.reads[i]) read_columns_->insert(use.schema[i].name);
  }
}

std::function<bool(const std::string&)> Source::read_test() const {
  const std::scoped_lock lock(mutex_);
  if (!read_columns_) return nullptr;
  return [this](const std::string& column) {
    const std::scoped_lock held(mutex_);
    return read_columns_->contains(column);
  };
}

bool PulledSource::send_more_or_wait(std::chrono::milliseconds longest) {
  const Outcome outcome = send_more();
  if (outcome != Outcome::blocked) return outcome == Outcome::sent;
  pollfd wanted{descriptor(), POLLIN, 0};
  ::poll(&wanted, 1, static_cast<int>(longest.count()));
  return true;
}

}  // namespace whilst
