#pragma once

#include <map>
#include <whilst/runtime.hpp>

#include "adapters/live/access.hpp"
#include "adapters/live/buffer_budget.hpp"
#include "adapters/live/crowd.hpp"
#include "adapters/live/decoders.hpp"
#include "adapters/live/log.hpp"
#include "adapters/live/writers_first.hpp"
#include "engine/threads/executor.hpp"

namespace whilst::serve {

class Listeners;

/// What the parts of a server share. Unless a part says otherwise, it belongs to the thread of
/// `network`, and the query runs on another.
struct Context {
  Executor& network;
  /// For work that may wait for files.
  Executor& disk;
  const Clock& clock;
  Log& log;
  Listeners& listeners;
  const Access& access;
  std::size_t most_connections;
  WritersFirst& writers_first;
  Decoders& decoders;
  BufferBudget& buffers;
  Crowd& crowd;
  bool has_http;
  bool has_state;
  bool is_recording;
  /// Whether rejects need their original text, beyond showing it in /status.
  bool keeps_text;
  /// When the server, or the endpoints that are being started, began.
  Time began;

  // These five are for the query's thread.
  /// Sends on the results that the sinks have collected.
  std::function<void()> flush_outputs;
  /// Posts the task to `network`, once all that the query has taken in is on disk.
  std::function<void(std::function<void()>)> after_kept;
  /// The same for a task that lets results of that output out. It also waits until a reload that
  /// has changed the output is on disk.
  std::function<void(const std::string& output, std::function<void()>)> after_results_kept;
  /// For Checkpointed::see_note.
  std::function<void(const std::string& owner, std::string_view note)> log_note;
  /// The same, but it follows in the log the entry that the query is working on. So a recovery that
  /// finds it has found the causes of all results so far.
  std::function<void(const std::string& owner, std::string_view note)> log_results;
  /// For any thread: stops the server with that error.
  std::function<void(std::exception_ptr)> fail;

  /// Set before any thread starts.
  Runtime* runtime = nullptr;
};

/// Text that several connections may be sending.
using Chunk = std::shared_ptr<const std::string>;

inline Chunk make_chunk(std::string text) {
  return std::make_shared<const std::string>(std::move(text));
}

}  // namespace whilst::serve
