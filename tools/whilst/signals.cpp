#include "tools/whilst/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>
#include <tuple>

namespace whilst::cli {
namespace {

struct Temporary {
  std::string path;
  const Temporary* earlier;
};

// Entries are never changed or freed, so the handler may walk them at any moment.
std::atomic<const Temporary*> latest_temporary{nullptr};

void remove_and_end(int signal) {
  for (const Temporary* file = latest_temporary; file != nullptr; file = file->earlier) {
    ::unlink(file->path.c_str());
  }
  std::ignore = std::signal(signal, SIG_DFL);
  std::ignore = std::raise(signal);
}

sem_t stop_asked;

void ask_to_stop(int /*signal*/) {
  for (const int signal : {SIGINT, SIGTERM}) std::ignore = std::signal(signal, SIG_DFL);
  ::sem_post(&stop_asked);
}

}  // namespace

void handle_signals() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // One that was ignored, as under nohup, stays so.
    if (std::signal(signal, remove_and_end) == SIG_IGN) std::ignore = std::signal(signal, SIG_IGN);
  }
}

void remove_on_signal(const std::filesystem::path& file) {
  latest_temporary = new Temporary{file.string(), latest_temporary};
}

StopSignal::StopSignal(std::function<void()> on_signal) {
  ::sem_init(&stop_asked, 0, 0);
  for (const int signal : {SIGINT, SIGTERM}) std::ignore = std::signal(signal, ask_to_stop);
  thread_ = std::thread([on_signal = std::move(on_signal)] {
    while (::sem_wait(&stop_asked) != 0) {
    }
    on_signal();
  });
}

StopSignal::~StopSignal() {
  ::sem_post(&stop_asked);
  thread_.join();
}

}  // namespace whilst::cli
