#include "engine/data/radix_sort.hpp"

#include <bit>
#include <limits>
#include <numeric>

#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

constexpr std::size_t kFewRows = 24;

/// Sorts by `count` bits from `first` up, a digit at a time from the lowest.
template <class Packed>
void sort_by_bits(Buffer<Packed>& items, int first, int count) {
  if (items.size() < kFewRows) {
    std::sort(items.begin(), items.end());
    return;
  }
  // A digit's counters should be fewer than the items, and fit in the nearest cache.
  const int most_bits = std::min(11, static_cast<int>(std::bit_width(items.size())));
  const int passes = (count + most_bits - 1) / most_bits;
  Buffer<Packed> sorted(items.size());
  for (int pass = 0; pass < passes; ++pass) {
    const int bits = (count + passes - 1) / passes;
    const int shift = first + pass * bits;
    const Packed mask = (Packed{1} << bits) - 1;
    Buffer<RowIndex> places(mask + 1, 0);
    for (const Packed item : items) ++places[item >> shift & mask];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), RowIndex{0});
    for (const Packed item : items) sorted[places[item >> shift & mask]++] = item;
    std::swap(items, sorted);
  }
}

/// Sorts only the items that are less than an earlier one, and merges them with the rest. If those
/// are many it does nothing, and returns false. No two items are equal.
template <class Packed>
bool sort_stragglers(Buffer<Packed>& items, int first, int count) {
  constexpr Packed kLast = std::numeric_limits<Packed>::max();
  const std::size_t size = items.size();
  Buffer<Packed> leaders(size + 1);
  Buffer<Packed> stragglers(size + 1);
  std::size_t late = 0;
  Packed greatest = 0;
  for (std::size_t i = 0; i < size && late <= size / 4; ++i) {
    leaders[i - late] = stragglers[late] = items[i];
    late += static_cast<std::size_t>(items[i] < greatest);
    greatest = std::max(greatest, items[i]);
  }
  if (late > size / 4) return false;
  stragglers.truncate(late);
  sort_by_bits(stragglers, first, count);
  // A straggler is less than the last leader, so the leaders never run out first.
  stragglers.push_back(kLast);
  const Packed* leader = leaders.data();
  const Packed* straggler = stragglers.data();
  for (Packed& item : items) item = *straggler < *leader ? *straggler++ : *leader++;
  return true;
}

/// Packs each row below its word's distance from the least, so that one number moves both.
template <class Packed>
void sort_packed(std::span<const std::int64_t> words, std::uint64_t least, int row_bits,
                 int word_bits, Buffer<RowIndex>& order) {
  Buffer<Packed> packed(words.size());
  for (std::size_t row = 0; row < words.size(); ++row)
    packed[row] =
        static_cast<Packed>((static_cast<std::uint64_t>(words[row]) - least) << row_bits | row);
  if (words.size() < kFewRows || !sort_stragglers(packed, row_bits, word_bits))
    sort_by_bits(packed, row_bits, word_bits);
  const auto row_mask = static_cast<RowIndex>((std::uint64_t{1} << row_bits) - 1);
  std::ranges::transform(packed, order.data(),
                         [=](Packed each) { return static_cast<RowIndex>(each) & row_mask; });
}

}  // namespace

Buffer<RowIndex> order_of(std::span<const std::int64_t> words) {
  Buffer<RowIndex> order(words.size());
  if (words.empty()) return order;
  const kernels::Extent extent = kernels::extent(words);
  const auto least = static_cast<std::uint64_t>(extent.least);
  const auto row_bits = static_cast<int>(std::bit_width(words.size() - 1));
  const auto word_bits =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(extent.greatest) - least));
  if (row_bits + word_bits <= 32) {
    sort_packed<std::uint32_t>(words, least, row_bits, word_bits, order);
  } else if (row_bits + word_bits <= 64) {
    sort_packed<std::uint64_t>(words, least, row_bits, word_bits, order);
  } else {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](RowIndex row) { return words[row]; });
  }
  return order;
}

}  // namespace whilst
