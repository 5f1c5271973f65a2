#include "adapters/live/writers_first.hpp"

#include <utility>

namespace whilst::serve {

void WritersFirst::hold_while(std::function<bool()> is_starved) {
  if (!is_holding()) loop_.post([this] { check(); });
  writers_.push_back(std::move(is_starved));
}

void WritersFirst::check() {
  std::erase_if(writers_, [](const auto& is_starved) { return !is_starved(); });
  if (is_holding()) {
    loop_.post([this] { check(); });
    return;
  }
  for (const std::function<void()>& resume : std::exchange(readers_, {})) resume();
}

}  // namespace whilst::serve
