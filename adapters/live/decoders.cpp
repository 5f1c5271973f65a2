#include "adapters/live/decoders.hpp"

#include <span>

#include "engine/threads/channel.hpp"

namespace whilst::serve {

void Decoders::add(Executor::Task decode, Executor::Task then) {
  if (jobs_.empty()) loop_.post([this] { run_all(); });
  jobs_.push_back({std::move(decode), std::move(then)});
}

void Decoders::run_all() {
  const std::vector<Job> jobs = std::exchange(jobs_, {});
  Channel<bool> others(helpers_, jobs.size(), Channel<bool>::Order::parallel);
  for (const Job& job : std::span(jobs).subspan(1)) {
    helpers_.start();
    others.push([&job] {
      job.decode();
      return true;
    });
  }
  jobs.front().decode();
  others.drain();
  for (const Job& job : jobs) job.then();
}

}  // namespace whilst::serve
