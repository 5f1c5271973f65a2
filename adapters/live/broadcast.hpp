#pragma once

#include <atomic>

#include "adapters/live/connection.hpp"
#include "adapters/live/streaming_sink.hpp"

namespace whilst::serve {

/// Sends an output to any number of subscribers, each at its own pace.
class Broadcast : public StreamingSink {
 public:
  struct Options {
    /// A subscriber that is further behind is cut off.
    std::size_t queue_bytes;
    /// Whether each line is sent as a server-sent event.
    bool as_events;
  };

  Broadcast(const OutputFormat& format, std::unique_ptr<Encoder> encoder, Options options)
      : StreamingSink(format, std::move(encoder)), options_(options) {}

  bool needs_open_events() const override { return true; }
  bool can_become(Endpoint& /*next*/) override { return true; }
  void retire() override;
  /// Forgets the subscribers that have gone.
  void tick() override;
  void report(Report& report) override;

  /// It gets `preamble`, the start edges of the open events, and then every later result.
  void subscribe(const std::shared_ptr<Connection>& connection, std::string preamble = {});

 private:
  struct Subscriber {
    std::weak_ptr<Connection> connection;
    std::size_t limit;
  };

  bool is_wanted() const override { return wanted_by_ > 0; }
  void hand_over(Chunk text) override;
  void deliver(Chunk text);
  std::string framed(std::string_view lines) const;

  Options options_;
  std::vector<Subscriber> subscribers_;
  std::atomic<std::size_t> wanted_by_ = 0;
};

}  // namespace whilst::serve
