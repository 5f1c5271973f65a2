#pragma once

#include <functional>
#include <span>
#include <whilst/runtime.hpp>

#include "adapters/job/connector.hpp"

namespace whilst {

struct FeedOptions {
  RuntimeOptions runtime;
  /// Whether rejects need their original text.
  bool keep_text = false;
  Notify notify;
  /// Called when no input can be read without waiting.
  std::function<void()> before_waiting;
  /// Other threads, which may decode.
  Executor* pool = nullptr;
  /// Called about ten times a second, between pieces of work. It may throw to end the run.
  std::function<void()> on_pause = [] {};
};

/// Runs the plan on an Asio loop until every source has ended. They know their uses.
Stats feed_to_the_end(const Plan& plan, std::span<PulledSource* const> sources,
                      FeedOptions options);

}  // namespace whilst
