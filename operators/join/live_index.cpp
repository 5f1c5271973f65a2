#include "operators/join/live_index.hpp"

#include <algorithm>

#include "engine/data/lookahead.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

using slots::Bucket;
using slots::kRightTag;
using slots::TaggedRow;

constexpr std::size_t kMostListed = 32;

TaggedRow tagged(Port side, RowIndex row) { return side == kLeft ? row : row | kRightTag; }

}  // namespace

void Pairs::retain(Rows positions) {
  for (Buffer<RowIndex>& side : rows) side.retain(positions);
  lifetimes = lifetimes.gather(positions);
}

void LiveIndex::begin_step(const JoinSides& sides, std::size_t groups) {
  for (const KeyedRows& side : sides) {
    if (side.size() >= kRightTag)
      throw RunError("a join holds over two billion events of one side");
    if (buckets_.empty() && side.size() > 0) recent_ = side.rows().starts()[side.size() - 1];
  }
  buckets_.pad(groups, Bucket::empty());
  arrivals_.clear();
  for (const Port side : {kLeft, kRight}) {
    const RowLog& rows = sides[side].rows();
    const RowIndex first = sides[side].first_new();
    for (const RowIndex row : sides[side].closed()) update_end(sides, side, row);
    arrivals_.add(std::span(rows.starts()).subspan(first), rows.ends().data() + first,
                  sides[side].groups().data() + first, tagged(side, first), recent_);
  }
}

void LiveIndex::update_end(const JoinSides& sides, Port side, RowIndex row) {
  const Group group = sides[side].groups()[row];
  if (group == kNoGroup) return;
  Bucket& bucket = buckets_[group];
  std::size_t found = Bucket::kSlots;
  for (std::size_t slot = Bucket::kSlots; slot-- > 0;)
    found = choose(bucket.rows[slot] == tagged(side, row), slot, found);
  if (found != Bucket::kSlots)
    bucket.last_ticks[found] = slots::coarse(sides[side].rows().ends()[row] - 1, recent_);
}

Pairs LiveIndex::find_pairs(const JoinSides& sides, std::size_t enough) {
  candidates_.arrivals.clear();
  candidates_.others.clear();
  while (!step_done() && candidates_.others.size() < enough) {
    const slots::Crowded crowded = slots::probe(buckets_.data(), arrivals_, enough, candidates_);
    if (crowded.arrival != kNoRow) use_overflow(sides, crowded);
  }
  return candidates_.others.empty() ? Pairs() : check_candidates(sides);
}

LiveIndex::Overflow& LiveIndex::overflow_of(Bucket& bucket) {
  if (bucket.overflow() == kNoRow) {
    bucket.overflow() = static_cast<RowIndex>(overflows_.size());
    overflows_.emplace_back();
  }
  return overflows_[bucket.overflow()];
}

void LiveIndex::use_overflow(const JoinSides& sides, slots::Crowded crowded) {
  const TaggedRow own = arrivals_.rows[crowded.arrival];
  const Port side = own / kRightTag;
  Overflow& lists = overflow_of(buckets_[arrivals_.groups[crowded.arrival]]);
  if (!crowded.has_slot) lists[side].listed.push_back(own);
  has_had_hot_key_ |= lists[side].listed.size() > kMostListed;
  if (band_) search_band(*band_, lists[1 - side], sides, crowded.arrival);

  const Time now = arrivals_.starts[crowded.arrival];
  const Time* ends = sides[1 - side].rows().ends().data();
  std::vector<TaggedRow>& others = lists[1 - side].listed;
  std::size_t live = 0;
  for (const TaggedRow row : others) {
    others[live] = row;
    live += static_cast<std::size_t>(ends[row & ~kRightTag] > now);
  }
  others.resize(live);
  candidates_.others.append(others);
  candidates_.arrivals.pad(candidates_.others.size(), crowded.arrival);
}

void LiveIndex::search_band(Band& band, Crowd& others, const JoinSides& sides, RowIndex arrival) {
  if (others.indexed.empty() && others.listed.size() <= kMostListed) return;
  band.update(sides);
  const TaggedRow own = arrivals_.rows[arrival];
  const Port side = own / kRightTag;
  const CornerIndex::Liveness is_live{sides[1 - side].rows().ends(), arrivals_.starts[arrival]};
  if (others.listed.size() > kMostListed) {
    std::vector<CornerIndex::Entry> entries;
    for (const TaggedRow row : std::exchange(others.listed, {}))
      entries.push_back({band.point(1 - side, row & ~kRightTag), row & ~kRightTag});
    others.indexed.add(std::move(entries), is_live);
  }
  others.indexed.find(band.corner(side, own & ~kRightTag), is_live, tagged(1 - side, 0),
                      candidates_.others);
}

Pairs LiveIndex::check_candidates(const JoinSides& sides) const {
  const std::size_t count = candidates_.others.size();
  const Time* left_ends = sides[kLeft].rows().ends().data();
  const Time* right_ends = sides[kRight].rows().ends().data();
  Buffer<RowIndex> lefts(count);
  Buffer<RowIndex> rights(count);
  Buffer<Time> starts(count);
  Buffer<Time> ends(count);
  const std::size_t fetched = is_past_the_cache(buckets_) ? count : 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (i + kLookahead < fetched) {
      const TaggedRow coming = candidates_.others[i + kLookahead];
      __builtin_prefetch(std::array{left_ends, right_ends}[coming / kRightTag] +
                         coming % kRightTag);
    }
    const RowIndex arrival = candidates_.arrivals[i];
    const TaggedRow own = arrivals_.rows[arrival];
    const TaggedRow other = candidates_.others[i];
    const RowIndex left = lefts[i] = std::min(own, other);
    const RowIndex right = rights[i] = own ^ other ^ left ^ kRightTag;
    starts[i] = arrivals_.starts[arrival];
    ends[i] = std::min(left_ends[left], right_ends[right]);
  }
  Pairs pairs{{std::move(lefts), std::move(rights)}, {starts.share(), ends.share()}};
  if (!kernels::all_less(starts, ends))
    pairs.retain(rows_where(count, [&](RowIndex i) { return starts[i] < ends[i]; }));
  return pairs;
}

void LiveIndex::rebuild(const JoinSides& sides, std::size_t groups, Time now) {
  recent_ = now;
  if (buckets_.size() > 4 * groups) buckets_ = {};
  buckets_.clear();
  buckets_.pad(groups, Bucket::empty());
  overflows_ = decltype(overflows_)();
  if (band_) band_->clear();
  Buffer<std::uint8_t> filled(groups, 0);
  for (const Port side : {kLeft, kRight}) {
    const std::span<const Group> group_of = sides[side].groups();
    const Time* ends = sides[side].rows().ends().data();
    for (RowIndex row = 0; row < group_of.size(); ++row) {
      __builtin_prefetch(buckets_.data() +
                         group_of[std::min(row + kLookahead, group_of.size() - 1)]);
      if (group_of[row] == kNoGroup) continue;
      Bucket& bucket = buckets_[group_of[row]];
      if (filled[group_of[row]] == Bucket::kSlots) {
        overflow_of(bucket)[side].listed.push_back(tagged(side, row));
        continue;
      }
      const std::size_t slot = filled[group_of[row]]++;
      bucket.last_ticks[slot] = slots::coarse(ends[row] - 1, recent_);
      bucket.rows[slot] = tagged(side, row);
    }
  }
}

}  // namespace whilst
