#pragma once

#include <filesystem>
#include <functional>
#include <thread>

namespace whilst::cli {

/// Makes a closed pipe or a file past its size limit an error of `write`, and has the signals that
/// end a program remove its temporary files first.
void handle_signals();

void remove_on_signal(const std::filesystem::path& file);

/// While it lasts, SIGINT or SIGTERM calls `on_signal`, on a thread of its own, and a second one
/// ends the program. If none has come, the destructor calls it.
class StopSignal {
 public:
  explicit StopSignal(std::function<void()> on_signal);
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

 private:
  std::thread thread_;
};

}  // namespace whilst::cli
