#pragma once

#include <functional>
#include <vector>

#include "engine/threads/executor.hpp"

namespace whilst::serve {

/// Holds reading back while a client is behind although its socket has room. It is then the server
/// that is slow, and many busy senders would get a quick subscriber cut off. A client whose socket
/// is full holds nothing back.
class WritersFirst {
 public:
  explicit WritersFirst(Executor& loop) : loop_(loop) {}

  /// `is_starved` is asked once in each turn of the loop, until it says no.
  void hold_while(std::function<bool()> is_starved);
  bool is_holding() const { return !writers_.empty(); }
  /// For when it is holding.
  void afterwards(std::function<void()> resume) { readers_.push_back(std::move(resume)); }

 private:
  void check();

  Executor& loop_;
  std::vector<std::function<bool()>> writers_;
  std::vector<std::function<void()>> readers_;
};

}  // namespace whilst::serve
