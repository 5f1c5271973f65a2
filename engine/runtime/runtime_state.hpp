#pragma once

#include <deque>
#include <memory>
#include <variant>
#include <whilst/runtime.hpp>

#include "engine/graph/graph.hpp"

namespace whilst::detail {

/// What a Runtime, its producers and its handlers on the loop share: a queue for each input, and
/// the graph behind them.
class RuntimeState : public std::enable_shared_from_this<RuntimeState> {
 public:
  struct BadRecord {
    Origin origin;
    std::string reason;
  };
  /// Events, a CTI or a bad record.
  using Message = std::variant<EventBatch, Time, BadRecord>;

  /// `loop` may be null.
  RuntimeState(boost::asio::io_context* loop, Plan plan, RuntimeOptions options);

  const PlannedQuery& plan() const { return plan_.internals(); }
  const Graph& graph() const { return graph_; }

  void send(std::size_t input, Message message);
  EventBuilder& next_event(std::size_t input);

  bool step();
  bool finished() const;
  /// Asks the loop, if there is one, to step.
  void wake();
  /// From now on no step is begun.
  void stop() { stopped_ = true; }

 private:
  struct Inbox {
    std::deque<Message> messages;
    EventBuilder staged;  // Single events, which come after all the messages.
    bool closed = false;
  };

  Inbox& open_inbox(std::size_t input);
  void queue_staged(Inbox& inbox) const;
  bool deliver_next();
  void deliver(std::size_t input);
  void drive();

  boost::asio::io_context* loop_;
  Plan plan_;
  RuntimeOptions options_;
  Graph graph_;
  std::deque<Inbox> inboxes_;
  bool posted_ = false;
  bool stepping_ = false;
  bool stopped_ = false;
};

}  // namespace whilst::detail
