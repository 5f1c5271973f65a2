#include "operators/join/live_index.hpp"

#include <algorithm>
#include <bit>

namespace whilst {
namespace {

constexpr std::size_t kPrefetchDistance = 12;

unsigned shift_of(Port side) { return static_cast<unsigned>(1 - side) * kRowBits; }

std::uint32_t bucket_of(Group group, Port side) { return 2 * group + static_cast<Group>(side); }

}  // namespace

void LiveIndex::begin_step(const JoinSides& sides, std::size_t groups) {
  buckets_.resize(2 * groups);
  for (const Port side : {kLeft, kRight}) {
    for (const RowIndex row : sides[side].closed()) update_end(sides, side, row);
  }
  queue_in_order(sides);
}

void LiveIndex::update_end(const JoinSides& sides, Port side, RowIndex row) {
  const Group group = sides[side].groups()[row];
  if (group == kNoGroup) return;
  Bucket& bucket = buckets_[bucket_of(group, side)];
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    if (bucket.rows[slot] == row && bucket.ends[slot] == kForever) {
      bucket.ends[slot] = sides[side].rows().ends()[row];
    }
  }
}

/// Merges the two sides by start. The side is data here and in `find_pairs`, never a branch.
void LiveIndex::queue_in_order(const JoinSides& sides) {
  const std::array starts{sides[kLeft].rows().starts().data(),
                          sides[kRight].rows().starts().data()};
  const std::array ends{sides[kLeft].rows().ends().data(), sides[kRight].rows().ends().data()};
  const std::array groups{sides[kLeft].groups().data(), sides[kRight].groups().data()};
  const RowIndex left_size = sides[kLeft].size();
  const RowIndex right_size = sides[kRight].size();
  RowIndex left = sides[kLeft].first_new();
  RowIndex right = sides[kRight].first_new();

  arrivals_.clear();
  next_ = 0;
  Arrival* out = arrivals_.prepare(std::size_t{left_size - left} + (right_size - right));
  std::size_t count = 0;
  const auto queue = [&](Port side, RowIndex row) {
    const Group group = groups[side][row];
    out[count] = {starts[side][row], ends[side][row], row, bucket_of(group, side)};
    count += static_cast<std::size_t>(group != kNoGroup);
  };
  while (left < left_size && right < right_size) {
    const auto side = static_cast<RowIndex>(starts[kRight][right] < starts[kLeft][left]);
    queue(side, left + (right - left) * side);
    left += 1 - side;
    right += side;
  }
  for (; left < left_size; ++left) queue(kLeft, left);
  for (; right < right_size; ++right) queue(kRight, right);
  arrivals_.commit(count);
}

inline void LiveIndex::insert(const Arrival& arrival) {
  Bucket& bucket = buckets_[arrival.bucket];
  unsigned free_slots = 0;
  for (unsigned slot = 0; slot < kSlots; ++slot) {
    free_slots |= static_cast<unsigned>(bucket.ends[slot] <= arrival.start) << slot;
  }
  if (free_slots == 0) [[unlikely]] {
    insert_overflow(bucket, arrival.row);
    return;
  }
  const auto slot = static_cast<std::size_t>(std::countr_zero(free_slots));
  bucket.ends[slot] = arrival.end;
  bucket.rows[slot] = arrival.row;
}

void LiveIndex::insert_overflow(Bucket& bucket, RowIndex row) {
  if (bucket.overflow == kNoRow) {
    bucket.overflow = static_cast<RowIndex>(overflows_.size());
    overflows_.emplace_back();
  }
  overflows_[bucket.overflow].push_back(row);
}

Buffer<RowPair> LiveIndex::find_pairs(const JoinSides& sides, std::size_t enough) {
  Buffer<RowPair> pairs;
  const std::span<const Arrival> arrivals = arrivals_;
  std::size_t next = next_;
  pairs.prepare(std::min(enough, arrivals.size() - next) + kSlots);
  for (; next < arrivals.size() && pairs.size() < enough; ++next) {
    const std::size_t ahead =
        arrivals[std::min(next + kPrefetchDistance, arrivals.size() - 1)].bucket;
    __builtin_prefetch(&buckets_[ahead]);
    __builtin_prefetch(&buckets_[ahead ^ 1U]);

    const Arrival arrival = arrivals[next];
    const Port side = arrival.bucket & 1U;
    const RowPair own = RowPair{arrival.row} << shift_of(side);
    const Bucket& others = buckets_[arrival.bucket ^ 1U];
    RowPair* out = pairs.prepare(kSlots);
    std::size_t found = 0;
    for (std::size_t slot = 0; slot < kSlots; ++slot) {
      out[found] = own | RowPair{others.rows[slot]} << shift_of(1 - side);
      found += static_cast<std::size_t>(others.ends[slot] > arrival.start);
    }
    pairs.commit(found);
    if (others.overflow != kNoRow) [[unlikely]]
      probe_overflow(sides, arrival, pairs);
    insert(arrival);
  }
  next_ = next;
  return pairs;
}

void LiveIndex::probe_overflow(const JoinSides& sides, const Arrival& arrival,
                               Buffer<RowPair>& pairs) {
  const Port side = arrival.bucket & 1U;
  const RowPair own = RowPair{arrival.row} << shift_of(side);
  const Time* ends = sides[1 - side].rows().ends().data();
  std::vector<RowIndex>& others = overflows_[buckets_[arrival.bucket ^ 1U].overflow];
  RowPair* out = pairs.prepare(others.size());
  std::size_t live = 0;
  for (const RowIndex row : others) {
    others[live] = row;
    out[live] = own | RowPair{row} << shift_of(1 - side);
    live += static_cast<std::size_t>(ends[row] > arrival.start);
  }
  others.resize(live);
  pairs.commit(live);
}

void LiveIndex::rebuild(const JoinSides& sides, std::size_t groups) {
  if (buckets_.capacity() > 8 * groups) buckets_ = std::vector<Bucket>();
  buckets_.assign(2 * groups, Bucket());
  overflows_ = decltype(overflows_)();
  arrivals_ = {};
  next_ = 0;
  for (const Port side : {kLeft, kRight}) {
    const Buffer<Group>& group_of = sides[side].groups();
    for (RowIndex row = 0; row < group_of.size(); ++row) {
      const Group ahead = group_of[std::min(row + kPrefetchDistance, group_of.size() - 1)];
      if (ahead != kNoGroup) __builtin_prefetch(&buckets_[bucket_of(ahead, side)]);
      if (group_of[row] == kNoGroup) continue;
      insert({kAlways, sides[side].rows().ends()[row], row, bucket_of(group_of[row], side)});
    }
  }
}

}  // namespace whilst
