#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <whilst/clock.hpp>

#include "adapters/connectors/webhook/outbox.hpp"

namespace whilst::serve {

/// Chooses a webhook's next post. Posts go in order, but for those that the receiver refuses.
///
/// A refused post is set aside, and the later edges of its alert wait behind it. At first it is *in
/// doubt*, since the receiver may be refusing everything, and is never given up. Once the receiver
/// takes some other post, it is *on trial*, and is given up if it is refused for long enough.
class PostOrder {
 public:
  explicit PostOrder(Outbox& outbox) : outbox_(outbox) {}

  /// It gives the same one until that is `accepted` or `refused`.
  std::optional<Outbox::Number> next(Duration now);
  void accepted(Duration now);
  /// True if the post has been on trial for `patience`. It is then forgotten.
  bool refused(Duration now, Duration patience);
  /// None that is set aside is tried before then.
  void rest_until(Duration time) { rest_until_ = std::max(rest_until_, time); }
  /// Tries one that is in doubt at once.
  void hurry() { probe_due_ = {}; }
  bool has_any_aside() const { return !in_doubt_.empty() || !due_.empty(); }

 private:
  /// The posts with the same values that have been taken. The rest is of the first of them.
  struct Alert {
    std::string id;
    std::deque<Outbox::Number> posts{};
    std::optional<Duration> on_trial_since{};
    Duration due{};
    Duration backoff{};
  };

  Alert* choose(Duration now);
  Alert* take_due(Duration now);
  Alert* take_probe(Duration now);
  Alert* take_new();
  void schedule(Alert& alert) { due_[{alert.due, alert.posts.front()}] = &alert; }
  void drop_first(Alert& alert);

  Outbox& outbox_;
  std::unordered_map<std::string, Alert> alerts_;
  Alert* current_ = nullptr;
  std::map<std::pair<Duration, Outbox::Number>, Alert*> due_;
  std::map<Outbox::Number, Alert*> in_doubt_;
  std::optional<Duration> last_refusal_;  // Nothing if the latest answer was no refusal.
  Duration rest_until_{};
  // Those in doubt are tried one at a time, in turn.
  Duration probe_due_{};
  Duration probe_backoff_{};
  Outbox::Number last_probed_ = 0;
};

}  // namespace whilst::serve
