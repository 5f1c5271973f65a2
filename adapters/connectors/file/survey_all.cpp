#include <poll.h>

#include <algorithm>
#include <chrono>
#include <future>

#include "adapters/connectors/file/file_source.hpp"

namespace whilst {
namespace {

void survey_in_turns(std::span<FileSource* const> sources) {
  using Steady = std::chrono::steady_clock;
  constexpr auto kLongestPause = std::chrono::seconds(1);
  constexpr int kPollMilliseconds = 50;
  struct Unfinished {
    FileSource* source;
    Steady::duration waited{};
  };

  std::vector<Unfinished> unfinished;
  for (FileSource* source : sources) unfinished.push_back({source});
  for (Steady::duration stuck{};;) {
    std::erase_if(unfinished, [&](const Unfinished& entry) {
      return entry.source->survey() || entry.waited >= kLongestPause;
    });
    if (unfinished.empty()) return;

    std::vector<pollfd> pipes;
    for (FileSource* source : sources) {
      const bool surveying = std::ranges::count(unfinished, source, &Unfinished::source) > 0;
      // Their writer may be stuck on a pipe that is full, because its survey is over.
      const bool drains =
          !surveying && stuck >= kLongestPause && source->is_pipe() && !source->pipe_ended();
      if (drains) source->read_ahead();
      if (surveying || drains) pipes.push_back({source->descriptor(), POLLIN, 0});
    }
    const auto began = Steady::now();
    ::poll(pipes.data(), pipes.size(), kPollMilliseconds);
    const Steady::duration waited = Steady::now() - began;
    stuck += waited;
    for (Unfinished& entry : unfinished) {
      if (entry.source->survey_would_do()) entry.waited += waited;
    }
  }
}

}  // namespace

void survey_all(std::span<FileSource* const> sources, std::size_t threads) {
  for (FileSource* source : sources) source->begin_survey();
  // An error on another thread would wait for as long as a pipe is quiet.
  if (std::ranges::any_of(sources, &FileSource::is_pipe)) threads = 1;
  std::vector<FileSource*> own;
  std::vector<std::future<bool>> others;
  for (FileSource* source : sources) {
    if (!own.empty() && others.size() + 1 < threads && source->may_use_other_threads()) {
      others.push_back(std::async(std::launch::async, &FileSource::survey, source));
    } else {
      own.push_back(source);
    }
  }
  survey_in_turns(own);
  for (std::future<bool>& other : others) other.get();
}

}  // namespace whilst
