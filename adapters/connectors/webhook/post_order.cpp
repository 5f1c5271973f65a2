#include "adapters/connectors/webhook/post_order.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "adapters/live/http_peer.hpp"

namespace whilst::serve {
namespace {

/// An edge's values, which its start and its end share. Any other record is an alert of its own.
std::string alert_of(const Outbox::Post& post) {
  static const RE2 times(
      R"(\{(?:"\$output":"(?:[^"\\]|\\.)*",)?"\$edge":"\w+","start":[^,}]*(?:,"end":[^,}]*)?)");
  re2::StringPiece values = post.body;
  return RE2::Consume(&values, times) ? std::string(values) : post.key;
}

}  // namespace

std::optional<Outbox::Number> PostOrder::next(Duration now) {
  if (current_ == nullptr) current_ = choose(now);
  return current_ == nullptr ? std::nullopt : std::optional(current_->posts.front());
}

PostOrder::Alert* PostOrder::choose(Duration now) {
  if (now < rest_until_) return take_new();
  const bool has_new = outbox_.has_next();
  const bool is_probe_due = !in_doubt_.empty() && now >= probe_due_;
  // If the receiver has been mended meanwhile, it gets all the posts in their order.
  const bool may_be_mended = !last_refusal_ || now >= *last_refusal_ + kFirstBackoff;
  if (!in_doubt_.empty() && may_be_mended && (has_new || is_probe_due))
    return in_doubt_.begin()->second;
  Alert* next = may_be_mended ? take_due(now) : nullptr;
  if (next == nullptr) next = take_new();
  if (next == nullptr) next = take_due(now);
  return next == nullptr && is_probe_due ? take_probe(now) : next;
}

PostOrder::Alert* PostOrder::take_due(Duration now) {
  if (due_.empty() || due_.begin()->second->due > now) return nullptr;
  return due_.extract(due_.begin()).mapped();
}

/// The oldest has just been tried.
PostOrder::Alert* PostOrder::take_probe(Duration now) {
  probe_backoff_ = next_backoff(probe_backoff_);
  probe_due_ = now + probe_backoff_;
  auto next = in_doubt_.upper_bound(std::max(last_probed_, in_doubt_.begin()->first));
  if (next == in_doubt_.end()) next = std::next(in_doubt_.begin());
  if (next == in_doubt_.end()) return nullptr;
  last_probed_ = next->first;
  return next->second;
}

PostOrder::Alert* PostOrder::take_new() {
  while (const std::optional<Outbox::Number> number = outbox_.take()) {
    const std::string id = alert_of(outbox_.taken(*number));
    Alert& alert = alerts_.try_emplace(id, Alert{id}).first->second;
    alert.posts.push_back(*number);
    if (alert.posts.size() == 1) return &alert;
  }
  return nullptr;
}

void PostOrder::accepted(Duration now) {
  last_refusal_.reset();
  for (const auto& [number, alert] : std::exchange(in_doubt_, {})) {
    alert->on_trial_since = alert->due = now;
    if (alert != current_) schedule(*alert);
  }
  drop_first(*std::exchange(current_, nullptr));
}

bool PostOrder::refused(Duration now, Duration patience) {
  last_refusal_ = now;
  Alert& alert = *std::exchange(current_, nullptr);
  if (!alert.on_trial_since) {
    if (in_doubt_.empty()) {
      probe_backoff_ = kFirstBackoff;
      probe_due_ = now + probe_backoff_;
    }
    in_doubt_[alert.posts.front()] = &alert;
    return false;
  }
  if (now >= *alert.on_trial_since + patience) {
    drop_first(alert);
    return true;
  }
  alert.backoff = next_backoff(alert.backoff);
  alert.due = std::min(now + alert.backoff, *alert.on_trial_since + patience);
  schedule(alert);
  return false;
}

void PostOrder::drop_first(Alert& alert) {
  alert.posts.pop_front();
  alert.on_trial_since.reset();
  alert.backoff = {};
  if (alert.posts.empty()) {
    alerts_.erase(alerts_.find(alert.id));
  } else {
    schedule(alert);
  }
}

}  // namespace whilst::serve
