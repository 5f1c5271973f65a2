#include <poll.h>

#include <algorithm>
#include <chrono>

#include "adapters/connectors/file/file_source.hpp"

namespace whilst {
namespace {

void infer_in_turns(std::span<FileSource* const> sources) {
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
      return entry.source->infer() || entry.waited >= kLongestPause;
    });
    if (unfinished.empty()) return;

    std::vector<pollfd> pipes;
    for (FileSource* source : sources) {
      const bool is_inferring = std::ranges::count(unfinished, source, &Unfinished::source) > 0;
      // Their writer may be stuck on a pipe that is full, because its sample is complete.
      const bool drains =
          !is_inferring && stuck >= kLongestPause && source->is_pipe() && !source->pipe_ended();
      if (drains) source->read_ahead();
      if (is_inferring || drains) pipes.push_back({source->descriptor(), POLLIN, 0});
    }
    const auto began = Steady::now();
    ::poll(pipes.data(), pipes.size(), kPollMilliseconds);
    const Steady::duration waited = Steady::now() - began;
    stuck += waited;
    for (Unfinished& entry : unfinished) {
      if (entry.source->has_inferred_enough()) entry.waited += waited;
    }
  }
}

}  // namespace

void infer_all(std::span<FileSource* const> sources, Executor* pool) {
  for (FileSource* source : sources) source->begin_inference();
  // An error on another thread would wait for as long as a pipe is quiet.
  if (pool == nullptr || !std::ranges::all_of(sources, &FileSource::may_use_other_threads)) {
    infer_in_turns(sources);
    return;
  }
  Channel<bool> inferences(*pool, sources.size(), Channel<bool>::Order::parallel);
  for (FileSource* source : sources.subspan(std::min<std::size_t>(1, sources.size())))
    inferences.push([source] { return source->infer(); });
  if (!sources.empty()) sources[0]->infer();
  inferences.drain();
}

}  // namespace whilst
