#pragma once

#include <functional>
#include <span>
#include <whilst/runtime.hpp>

#include "adapters/connectors/file/file_source.hpp"

namespace whilst {

/// Surveys all the sources, side by side, since one program may be writing several of the pipes. A
/// pipe's survey is cut short once it has been waited on for a second.
void survey_all(std::span<FileSource* const> sources, std::size_t threads = 1);

struct FeedOptions {
  RuntimeOptions runtime;
  /// Whether rejects need their original text.
  bool keep_text = false;
  Notify notify;
  /// Called when no input can be read without waiting.
  std::function<void()> before_waiting;
  /// Whether other threads decode the regular files.
  bool decodes_ahead = false;
};

/// Runs the plan on an Asio loop until every source has ended. The sources are the plan's inputs,
/// in its order.
Stats feed_to_the_end(const Plan& plan, std::span<FileSource* const> sources, FeedOptions options);

}  // namespace whilst
