#include "engine/runtime/runtime_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "engine/text/wording.hpp"

namespace whilst::detail {
namespace {

constexpr int kStepsPerTurn = 16;

RuntimeOptions checked(RuntimeOptions options) {
  if (options.batch_size == 0 || options.batch_size > RuntimeOptions::kMaxBatchSize) {
    throw QueryError(
        fmt::format("the batch size must be from 1 to {}", RuntimeOptions::kMaxBatchSize));
  }
  return options;
}

}  // namespace

RuntimeState::RuntimeState(boost::asio::io_context* loop, Plan plan, RuntimeOptions options)
    : loop_(loop),
      plan_(std::move(plan)),
      options_(checked(std::move(options))),
      graph_(plan_.internals(), options_.batch_size, options_.on_reject) {
  for (const InputUse& input : plan_.inputs()) inboxes_.push_back({{}, EventBuilder(input.schema)});
}

RuntimeState::Inbox& RuntimeState::open_inbox(std::size_t input) {
  if (inboxes_[input].closed) {
    throw QueryError(fmt::format("input {} is closed", quote(plan_.inputs()[input].name)));
  }
  wake();
  return inboxes_[input];
}

void RuntimeState::queue_staged(Inbox& inbox) const {
  if (inbox.staged.size() == 0) return;
  EventBatch events = inbox.staged.take();
  if (!stopped_) inbox.messages.emplace_back(std::move(events));
}

void RuntimeState::send(std::size_t input, Message message) {
  const Time* cti = std::get_if<Time>(&message);
  if (cti != nullptr && inboxes_[input].closed) return;
  Inbox& inbox = open_inbox(input);
  inbox.closed = cti != nullptr && *cti == kForever;
  queue_staged(inbox);
  if (!stopped_) inbox.messages.push_back(std::move(message));
}

EventBuilder& RuntimeState::next_event(std::size_t input) {
  Inbox& inbox = open_inbox(input);
  if (inbox.staged.size() >= options_.batch_size) queue_staged(inbox);
  return inbox.staged;
}

bool RuntimeState::step() {
  if (stepping_) throw QueryError("a runtime cannot be stepped from one of its own callbacks");
  if (stopped_) return false;
  stepping_ = true;
  try {
    const bool worked = graph_.work() || deliver_next();
    stepping_ = false;
    return worked;
  } catch (...) {
    stepping_ = false;
    stop();
    throw;
  }
}

/// The input that is furthest behind goes first, since the others' events would only wait for it.
bool RuntimeState::deliver_next() {
  std::optional<std::size_t> next;
  for (std::size_t input = 0; input < inboxes_.size(); ++input) {
    if (inboxes_[input].messages.empty() && inboxes_[input].staged.size() == 0) continue;
    if (!next || graph_.input_cti(input) < graph_.input_cti(*next)) next = input;
  }
  if (next) deliver(*next);
  return next.has_value();
}

void RuntimeState::deliver(std::size_t input) {
  Inbox& inbox = inboxes_[input];
  if (inbox.messages.empty()) queue_staged(inbox);
  Message message = std::move(inbox.messages.front());
  inbox.messages.pop_front();
  if (auto* events = std::get_if<EventBatch>(&message)) {
    const std::size_t count = options_.batch_size;
    if (events->size() > count) {
      inbox.messages.emplace_front(events->slice(count, events->size() - count));
      *events = events->slice(0, count);
    }
    graph_.push(input, *events);
  } else if (auto* bad = std::get_if<BadRecord>(&message)) {
    graph_.push_bad(input, std::move(bad->origin), std::move(bad->reason));
  } else {
    graph_.push_cti(input, std::get<Time>(message));
  }
}

bool RuntimeState::finished() const {
  for (std::size_t input = 0; input < inboxes_.size(); ++input) {
    if (graph_.input_cti(input) != kForever) return false;
  }
  return !stopped_ && !graph_.has_work();
}

void RuntimeState::wake() {
  if (loop_ == nullptr || posted_ || stopped_) return;
  posted_ = true;
  boost::asio::post(*loop_, [state = weak_from_this()] {
    if (const auto alive = state.lock()) alive->drive();
  });
}

void RuntimeState::drive() {
  int steps = 0;
  while (steps < kStepsPerTurn && step()) ++steps;
  posted_ = false;
  if (steps == kStepsPerTurn) {
    wake();
  } else if (options_.on_idle && !stopped_) {
    options_.on_idle();
  }
}

}  // namespace whilst::detail
