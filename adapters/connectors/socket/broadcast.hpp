#pragma once

#include <atomic>

#include "adapters/live/connection.hpp"
#include "adapters/live/outlet.hpp"

namespace whilst::serve {

/// Sends an output to any number of subscribers, each at its own pace.
class Broadcast : public Outlet {
 public:
  struct Options {
    std::string output;
    /// A subscriber that is further behind is cut off.
    std::size_t queue_bytes;
    /// Whether each line is sent as a server-sent event.
    bool as_events;
  };

  Broadcast(const Context& context, std::unique_ptr<Encoder> encoder, Options options)
      : Outlet(context, std::move(encoder)), options_(std::move(options)) {}

  const Options& options() const { return options_; }
  /// It gets `preamble`, the start edges of the open events, and then every later result.
  void subscribe(const std::shared_ptr<Connection>& connection, std::string preamble = {});
  /// Forgets those that have gone, and counts the rest.
  std::size_t subscribers();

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

/// A connection that only reads the broadcast.
std::shared_ptr<Connection> make_subscriber(Arrival arrival, Broadcast& broadcast);

}  // namespace whilst::serve
