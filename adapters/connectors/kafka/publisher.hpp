#pragma once

#include "adapters/connectors/kafka/message_log.hpp"
#include "adapters/formats/reject_line.hpp"
#include "adapters/job/report.hpp"
#include "adapters/live/context.hpp"

namespace whilst::kafka {

/// Writes what a MessageLog releases to a topic, exactly once, on a thread of its own. Each
/// transaction's receipt says how far the log is then written, so after any failure it asks.
class Publisher {
 public:
  Publisher(std::string output, MessageLog& messages)
      : output_(std::move(output)), messages_(messages) {}

  /// The place and the options. Its backlog goes to the latest. Any thread may call this.
  void set_target(sql::Declaration declared);
  /// Throws QueryError if a secret or a file that it names is not there.
  static void check_target(sql::Declaration declared);

  void start(const serve::Context& context);
  /// For any thread: has it look at the log.
  void wake();
  /// Abandons the transaction that is under way.
  void stop();

  // For any thread.
  bool has_problem() const;
  void report(Report& report) const;
  /// For a message that will not be written.
  void give_up(const OutgoingMessage& message, const std::string& reason);
  std::vector<Undelivered> take_given_up();

 private:
  using SteadyClock = std::chrono::steady_clock;
  struct Session;

  void work();
  void connect();
  bool publish_next();
  bool is_known_to_be_refused(const OutgoingMessage& message) const;
  void on_wait(const std::string& reason);
  void on_failure(const std::string& reason);
  void set_problem(const std::string& problem);

  std::string output_;
  MessageLog& messages_;
  const serve::Context* context_ = nullptr;
  std::atomic<bool> is_woken_ = false;
  std::atomic<bool> is_stopping_ = false;

  mutable std::mutex mutex_;  // For these five.
  std::shared_ptr<const sql::Declaration> target_;
  std::string problem_;
  std::uint64_t written_ = 0;
  std::uint64_t dropped_ = 0;
  std::vector<Undelivered> given_up_;

  std::shared_ptr<Session> session_;
  /// The most messages in a transaction. It is halved until one that is refused stands alone.
  std::uint64_t most_ = UINT64_MAX;
  /// That search is slow, so for a while it is not made for each message that lacks a key.
  struct {
    std::shared_ptr<const sql::Declaration> target;
    std::string reason;
    SteadyClock::time_point until;
  } refusal_of_keyless_;
  SteadyClock::time_point next_try_;
  SteadyClock::time_point began_;
  Executor thread_;
};

/// For the rejects.
Undelivered undelivered(const std::string& output, const OutgoingMessage& message,
                        std::string reason);

}  // namespace whilst::kafka
