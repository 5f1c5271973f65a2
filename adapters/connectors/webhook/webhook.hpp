#pragma once

#include <atomic>

#include "adapters/connectors/webhook/message.hpp"
#include "adapters/connectors/webhook/outbox.hpp"
#include "adapters/connectors/webhook/post_order.hpp"
#include "adapters/live/http_peer.hpp"
#include "adapters/live/streaming_sink.hpp"
#include "adapters/net/http_client.hpp"
#include "adapters/options/settings.hpp"

namespace whilst::serve {

/// Posts each record of an output, on a thread of its own, and tries again until it is taken.
class Webhook : public StreamingSink {
 public:
  /// Throws if a variable or a file that its options name is not there.
  Webhook(sql::Declaration declared, const SinkContext& context);

  Checkpointed* state() override { return &outbox_; }
  void connect(Context& context) override;
  /// Its backlog then goes to the other's address.
  bool can_become(Endpoint& next) override;
  void become(Endpoint& next) override;
  void start() override;
  /// Has its thread look at the outbox and the clock.
  void tick() override;
  void report(Report& report) override;
  /// Tries at once, unless the receiver has asked it to wait.
  void hurry() override;
  bool has_unsent() const override { return outbox_.size() > 0; }
  /// Abandons the request that is under way.
  void stop() override;
  void finish() override;
  std::vector<Undelivered> take_undelivered() override { return outbox_.take_given_up(); }

 private:
  struct Counts {
    std::uint64_t delivered = 0;
    std::uint64_t failures = 0;
    std::uint64_t dropped = 0;
    /// Why the latest try failed, or nothing.
    std::string problem;
  };

  /// Where it posts, and how.
  struct Receiver : HttpPeer {
    explicit Receiver(Webhook& webhook);
    Message message;
  };

  std::shared_ptr<Receiver> receiver() const;
  std::string why_held(std::size_t queued);
  void hand_over(Chunk text) override;
  void complain(std::string_view topic, std::string_view problem) const;

  // For its own thread.
  void post_all();
  bool post_next();
  void on_accepted(Outbox::Number number, Duration now);
  void on_refused(Outbox::Number number, net::HttpAnswer answer, Duration now);
  void on_failed(Duration now);

  sql::Declaration declared_;
  Message message_;
  Outbox outbox_;
  /// For the network's thread: how many records it had been given by some moment.
  std::uint64_t owed_ = 0;
  Duration owed_since_{};

  std::atomic<bool> is_woken_ = false;
  std::atomic<bool> is_stopping_ = false;
  mutable std::mutex mutex_;  // For these two.
  std::shared_ptr<Receiver> receiver_;
  Counts counts_;

  PostOrder order_;
  /// Since the last post that was taken or refused.
  int failures_ = 0;
  Duration backoff_{};
  /// No post begins before either.
  Duration backoff_until_{};
  Duration retry_after_{};
  Executor poster_;
};

}  // namespace whilst::serve
