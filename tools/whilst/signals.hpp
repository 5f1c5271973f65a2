#pragma once

#include <filesystem>
#include <functional>
#include <thread>

namespace whilst::cli {

/// Makes a closed pipe or a file past its size limit an error of `write`, and has the signals that
/// end a program remove its temporary files first.
void handle_signals();

void remove_on_signal(const std::filesystem::path& file);

/// While it lasts, a thread of its own calls `reopen` at each SIGHUP, and `stop` at SIGINT or
/// SIGTERM, a second of which ends the program. If none has come, the destructor calls `stop`.
class ServerSignals {
 public:
  ServerSignals(std::function<void()> stop, std::function<void()> reopen);
  ServerSignals(const ServerSignals&) = delete;
  ServerSignals& operator=(const ServerSignals&) = delete;
  ~ServerSignals();

 private:
  std::thread thread_;
};

}  // namespace whilst::cli
