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

sem_t signalled;
std::atomic<bool> is_stop_asked{false};

void ask_to_stop(int /*signal*/) {
  for (const int signal : {SIGINT, SIGTERM}) std::ignore = std::signal(signal, SIG_DFL);
  is_stop_asked = true;
  ::sem_post(&signalled);
}

void ask_to_reopen(int /*signal*/) { ::sem_post(&signalled); }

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

ServerSignals::ServerSignals(std::function<void()> stop, std::function<void()> reopen) {
  ::sem_init(&signalled, 0, 0);
  for (const int signal : {SIGINT, SIGTERM}) std::ignore = std::signal(signal, ask_to_stop);
  std::ignore = std::signal(SIGHUP, ask_to_reopen);
  thread_ = std::thread([stop = std::move(stop), reopen = std::move(reopen)] {
    while (!is_stop_asked) {
      if (::sem_wait(&signalled) == 0 && !is_stop_asked) reopen();
    }
    stop();
  });
}

ServerSignals::~ServerSignals() {
  is_stop_asked = true;
  ::sem_post(&signalled);
  thread_.join();
}

}  // namespace whilst::cli
