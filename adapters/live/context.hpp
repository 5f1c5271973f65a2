#pragma once

#include <map>
#include <whilst/runtime.hpp>

#include "adapters/live/access.hpp"
#include "adapters/live/buffer_budget.hpp"
#include "adapters/live/crowd.hpp"
#include "adapters/live/log.hpp"
#include "adapters/live/writers_first.hpp"
#include "adapters/net/event_loop.hpp"

namespace whilst::serve {

class CheckpointCoordinator;

/// What the parts of a server share. Unless a part says otherwise, it belongs to the thread of
/// `network`, and the query runs on another.
struct Context {
  net::EventLoop& network;
  WritersFirst& writers_first;
  const Clock& clock;
  Log& log;
  CheckpointCoordinator& coordinator;
  BufferBudget& buffers;
  Crowd& crowd;
  /// For each input, how many bytes its senders have sent that were not UTF-8.
  std::map<std::string, std::uint64_t>& replaced_bytes;
  const Access& access;
  std::size_t most_connections;
  /// Whether rejects need their original text.
  bool keeps_text;
  /// Whether /status would show it, if they have it.
  bool shows_rejects;
  /// For the query's thread: sends on the results that the outputs have collected.
  std::function<void()> flush_outputs;
  /// Set before any thread starts.
  Runtime* runtime = nullptr;
};

/// Text that several connections may be sending.
using Chunk = std::shared_ptr<const std::string>;

inline Chunk make_chunk(std::string text) {
  return std::make_shared<const std::string>(std::move(text));
}

}  // namespace whilst::serve
