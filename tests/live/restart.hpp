#pragma once

#include "tests/live/alert_lines.hpp"
#include "tests/live/served.hpp"

namespace whilst::test {

enum class Ending : std::uint8_t { stop, crash, crash_after_checkpoint };

/// A server with a state folder and an input `src`, whose runs end in each of those ways.
class Restart : public Served, public testing::WithParamInterface<Ending> {
 protected:
  Restart() {
    options_.state = path("state");
    options_.checkpoint_period = GetParam() == Ending::crash_after_checkpoint ? 0s : 1h;
  }

  /// All so far is on disk.
  void end_run() {
    request("POST /inputs/src");
    // The first to be written may have been taken before now.
    for (int i = 0; i < 2 && GetParam() == Ending::crash_after_checkpoint; ++i) await_checkpoint();
    GetParam() == Ending::stop ? (void)stop() : crash();
  }
  void post(const std::string& lines) {
    ASSERT_EQ(request("POST /inputs/src", lines).status(), 200);
  }
  void beat(int second, std::string_view host) {
    post(fmt::format(R"({{"time":"{}","host":"{}"}})", time_at(second), host));
  }
};

}  // namespace whilst::test
