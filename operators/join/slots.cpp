// Highway includes this file once for each instruction set.

#include "operators/join/slots.hpp"

#include <bit>

#include "engine/vector/set_bits.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/join/slots.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace whilst::slots::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void describe(std::span<const Time> starts, const Time* ends, TaggedRow first, Time recent,
              Arrivals& arrivals) {
  float* coarse_starts = arrivals.coarse_starts.extend(starts.size() + Arrivals::kPadding);
  float* last_ticks = arrivals.last_ticks.extend(starts.size() + Arrivals::kPadding);
  TaggedRow* rows = arrivals.rows.extend(starts.size() + Arrivals::kPadding);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    coarse_starts[i] = coarse(starts[i], recent);
    last_ticks[i] = coarse(ends[i] - 1, recent);
    rows[i] = first + static_cast<TaggedRow>(i);
  }
}

template <class D>
HWY_INLINE unsigned bits_of(D d, hn::Mask<D> mask) {
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(d, mask, bits.data());
  return bits[0];
}

struct Outcome {
  std::size_t pairs;
  /// A bit for each.
  unsigned free_slots;
};

/// Writes up to a bucket's worth of candidates.
HWY_INLINE Outcome compare(const Bucket& bucket, float start, TaggedRow row, RowIndex arrival,
                           RowIndex* arrivals, TaggedRow* others) {
  const hn::CappedTag<float, Bucket::kLanes> times;
  const hn::RebindToUnsigned<decltype(times)> numbers;
  Outcome outcome{};
  for (unsigned lane = 0; lane < Bucket::kLanes; lane += static_cast<unsigned>(hn::Lanes(times))) {
    const auto last_ticks = hn::Load(times, &bucket.last_ticks[lane]);
    const auto rows = hn::Load(numbers, &bucket.rows[lane]);
    const auto is_live = hn::RebindMask(numbers, hn::Ge(last_ticks, hn::Set(times, start)));
    const auto is_other =
        hn::TestBit(hn::Xor(rows, hn::Set(numbers, row)), hn::Set(numbers, kRightTag));
    const unsigned matches = bits_of(numbers, hn::And(is_live, is_other));
    const auto matches_first = hn::SetTableIndices(numbers, kSetBits[matches].data());
    hn::StoreU(hn::TableLookupLanes(rows, matches_first), numbers, others + outcome.pairs);
    hn::StoreU(hn::Set(numbers, arrival), numbers, arrivals + outcome.pairs);
    outcome.pairs += hwy::PopCount(matches);
    outcome.free_slots |= bits_of(times, hn::Lt(last_ticks, hn::Set(times, start))) << lane;
  }
  return outcome;
}

Crowded probe(Bucket* buckets, Arrivals& arrivals, std::size_t enough, Candidates& found) {
  const std::size_t room =
      std::min(enough - found.others.size(), arrivals.remaining * Bucket::kSlots);
  RowIndex* own = found.arrivals.prepare(room + Bucket::kLanes);
  TaggedRow* others = found.others.prepare(room + Bucket::kLanes);
  const Time* starts = arrivals.starts.data();
  const float* coarse_starts = arrivals.coarse_starts.data();
  const float* last_ticks = arrivals.last_ticks.data();
  const Group* groups = arrivals.groups.data();
  const TaggedRow* rows = arrivals.rows.data();
  std::size_t left = arrivals.next[0];
  std::size_t right = arrivals.next[1];
  const std::size_t last = left + right + arrivals.remaining;
  std::size_t pairs = 0;
  Crowded crowded;
  while (left + right < last && pairs < room) {
    const bool is_right = starts[right] < starts[left];
    const std::size_t next = choose(is_right, right, left);
    right += static_cast<std::size_t>(is_right);
    left += static_cast<std::size_t>(!is_right);
    __builtin_prefetch(buckets + groups[next + Arrivals::kPadding]);
    if (groups[next] == kNoGroup) continue;

    Bucket& bucket = buckets[groups[next]];
    const Outcome outcome = compare(bucket, coarse_starts[next], rows[next],
                                    static_cast<RowIndex>(next), own + pairs, others + pairs);
    pairs += outcome.pairs;
    if (outcome.free_slots != 0) [[likely]] {
      const auto slot = static_cast<std::size_t>(std::countr_zero(outcome.free_slots));
      bucket.last_ticks[slot] = last_ticks[next];
      bucket.rows[slot] = rows[next];
      if (bucket.overflow() == kNoRow) [[likely]]
        continue;
    }
    crowded = {static_cast<RowIndex>(next), outcome.free_slots != 0};
    break;
  }
  arrivals.next = {static_cast<RowIndex>(left), static_cast<RowIndex>(right)};
  arrivals.remaining = last - left - right;
  found.arrivals.commit(pairs);
  found.others.commit(pairs);
  return crowded;
}

}  // namespace whilst::slots::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whilst::slots {

HWY_EXPORT(describe);
HWY_EXPORT(probe);

void Arrivals::add(std::span<const Time> own_starts, const Time* ends, const Group* own_groups,
                   TaggedRow first, Time recent) {
  next.at(first / kRightTag) = static_cast<RowIndex>(starts.size());
  remaining += own_starts.size();
  HWY_DYNAMIC_DISPATCH(describe)(own_starts, ends, first, recent, *this);
  starts.append(own_starts);
  starts.pad(rows.size(), kForever);
  groups.append({own_groups, own_starts.size()});
  groups.pad(rows.size(), 0);
}

void Arrivals::clear() {
  starts.clear();
  coarse_starts.clear();
  last_ticks.clear();
  groups.clear();
  rows.clear();
}

Crowded probe(Bucket* buckets, Arrivals& arrivals, std::size_t enough, Candidates& found) {
  return HWY_DYNAMIC_DISPATCH(probe)(buckets, arrivals, enough, found);
}

}  // namespace whilst::slots
#endif
