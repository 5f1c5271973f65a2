#pragma once

#include <cstddef>
#include <unordered_set>

namespace whilst::serve {

class Connection;

/// The open connections at all of a server's addresses. Each takes one of the process's file
/// descriptors, and some of those are kept back, so that no client can make a checkpoint fail.
struct Crowd {
  /// `places` is how many inputs and outputs there are.
  explicit Crowd(std::size_t places);

  std::size_t limit;
  std::unordered_set<Connection*> open;
};

}  // namespace whilst::serve
