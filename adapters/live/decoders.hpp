#pragma once

#include <vector>

#include "engine/threads/executor.hpp"

namespace whilst::serve {

/// Decodes the text of several busy senders at once. The network's thread takes part, and does
/// nothing else meanwhile, so a connection needs no lock.
class Decoders {
 public:
  /// `helpers` is the number of threads beside the loop's. They start when first needed.
  Decoders(Executor& loop, std::size_t helpers) : loop_(loop), helpers_(helpers, 1) {}

  bool has_helpers() const { return helpers_.threads() > 0; }
  /// Once the other connections that are ready have had their turn, it calls `decode` on any
  /// thread, and after that `then` on the loop's.
  void add(Executor::Task decode, Executor::Task then);

 private:
  struct Job {
    Executor::Task decode;
    Executor::Task then;
  };

  void run_all();

  Executor& loop_;
  Executor helpers_;
  std::vector<Job> jobs_;
};

}  // namespace whilst::serve
