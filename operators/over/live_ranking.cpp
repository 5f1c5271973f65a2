#include "operators/over/live_ranking.hpp"

#include "engine/state/row_log.hpp"

namespace whilst {
namespace {

/// For a heap whose top is the first.
auto later_in(const RowOrder& order) {
  return [&order](RowIndex a, RowIndex b) { return order.is_before(b, a); };
}

}  // namespace

bool LiveRanking::add(RowIndex row, const Rules& rules) {
  constexpr std::size_t kFew = 32;
  ++live_;
  if (is_full_ && !leaders_.empty() && rules.order.is_behind(row, leaders_.back(), *rules.top)) {
    add_follower(row, rules);
    return false;
  }
  newcomers_.push_back(row);
  if (rules.top && newcomers_.size() > leaders_.size() + kFew) rank_newcomers(rules);
  return true;
}

bool LiveRanking::remove(RowIndex row, const Rules& rules) {
  --live_;
  return !is_full_ || leaders_.empty() || !rules.order.is_behind(row, leaders_.back(), *rules.top);
}

void LiveRanking::settle(const Rules& rules) {
  std::erase_if(leaders_, [&](RowIndex row) { return rules.is_live[row] == 0; });
  rank_newcomers(rules);
  if (followers_.size() > 2 * (live_ - leaders_.size())) drop_ended_followers(rules);
  if (!is_full_) promote(rules);
}

void LiveRanking::add_follower(RowIndex row, const Rules& rules) {
  if (rules.can_rows_end) {
    followers_.push_back(row);
    std::ranges::push_heap(followers_, later_in(rules.order));
  } else {
    rules.is_live[row] = 0;
    --live_;
  }
}

void LiveRanking::rank_newcomers(const Rules& rules) {
  rules.order.sort(newcomers_);
  const auto middle = leaders_.insert(leaders_.end(), newcomers_.begin(), newcomers_.end());
  std::ranges::inplace_merge(leaders_, middle,
                             [&](RowIndex a, RowIndex b) { return rules.order.is_before(a, b); });
  newcomers_.clear();
  if (rules.top) cut_leaders(rules);
}

void LiveRanking::cut_leaders(const Rules& rules) {
  const auto [count, is_full] = rules.order.leaders(leaders_, *rules.top);
  is_full_ = is_full;
  for (; leaders_.size() > count; leaders_.pop_back()) add_follower(leaders_.back(), rules);
}

/// It takes more at each try, so that the leaders are counted only a few times.
void LiveRanking::promote(const Rules& rules) {
  const auto has_peer_waiting = [&] {
    return !leaders_.empty() && !rules.order.is_behind(followers_[0], leaders_.back(), *rules.top);
  };
  for (std::size_t count = 1; !followers_.empty() && (!is_full_ || has_peer_waiting());
       count *= 2) {
    for (std::size_t i = 0; i < count && !followers_.empty(); ++i, followers_.pop_back()) {
      std::ranges::pop_heap(followers_, later_in(rules.order));
      if (rules.is_live[followers_.back()] != 0) leaders_.push_back(followers_.back());
    }
    cut_leaders(rules);
  }
}

void LiveRanking::drop_ended_followers(const Rules& rules) {
  std::erase_if(followers_, [&](RowIndex row) { return rules.is_live[row] == 0; });
  std::ranges::make_heap(followers_, later_in(rules.order));
}

void LiveRanking::renumber(Rows numbers, const Rules& rules) {
  std::erase_if(followers_, [&](RowIndex row) { return numbers[row] == kNoRow; });
  for (std::vector<RowIndex>* rows : {&leaders_, &followers_}) {
    for (RowIndex& row : *rows) row = numbers[row];
    rows->shrink_to_fit();
  }
  std::ranges::make_heap(followers_, later_in(rules.order));
}

}  // namespace whilst
