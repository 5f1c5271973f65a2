#pragma once

#include <deque>
#include <mutex>
#include <whilst/clock.hpp>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst::serve {

/// The last few rejects, for /status. Any thread may use it.
class LatestRejects {
 public:
  /// The latest comes first.
  using List = std::deque<std::pair<Timestamp, Reject>>;

  void add(Timestamp time, const Reject& reject) {
    constexpr std::size_t kMost = 20;
    const std::scoped_lock lock(mutex_);
    if (list_.size() == kMost) list_.pop_back();
    list_.emplace_front(time, Reject{reject.kind, reject.input, reject.source, reject.line,
                                     reject.reason, cut_short(reject.text)});
  }

  List list() const {
    const std::scoped_lock lock(mutex_);
    return list_;
  }

 private:
  mutable std::mutex mutex_;
  List list_;
};

}  // namespace whilst::serve
