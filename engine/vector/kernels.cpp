// Highway includes this file once for each instruction set. Where a plain loop stands here, the
// compiler turns it into that set's vector instructions.

#include "engine/vector/kernels.hpp"

#include <bit>

#include "engine/vector/scramble.hpp"
#include "engine/vector/set_bits.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/vector/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace whilst::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

Extent extent(Words words) {
  Extent found;
  for (const std::int64_t word : words)
    found = {std::min(found.least, word), std::max(found.greatest, word)};
  return found;
}

bool any_less(Words words, std::int64_t bound) {
  std::int64_t found = 0;
  for (const std::int64_t word : words) found |= -static_cast<std::int64_t>(word < bound);
  return found != 0;
}

bool all_less(Words a, Words b) {
  std::int64_t wrong = 0;
  for (std::size_t i = 0; i < a.size(); ++i) wrong |= static_cast<std::int64_t>(a[i] >= b[i]);
  return wrong == 0;
}

bool all_less_and_ascending(Words a, Words b) {
  auto wrong = static_cast<std::int64_t>(!a.empty() && a[0] >= b[0]);
  for (std::size_t i = 1; i < a.size(); ++i)
    wrong |= static_cast<std::int64_t>(a[i] >= b[i]) | static_cast<std::int64_t>(a[i] < a[i - 1]);
  return wrong == 0;
}

constexpr std::size_t kEight = 8;

/// Tests eight rows from `first` on, a vector at a time. Writes eight numbers, beginning with the
/// rows that pass, and returns how many do.
template <class D, class Test>
HWY_INLINE std::size_t sift_eight(D d, std::size_t first, RowIndex* out, Test test) {
  unsigned passed = 0;
  for (std::size_t lane = 0; lane < kEight; lane += hn::Lanes(d)) {
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(d, test(first + lane), bits.data());
    passed |= unsigned{bits[0]} << lane;
  }
  const hn::CappedTag<RowIndex, kEight> rows;
  for (std::size_t lane = 0; lane < kEight; lane += hn::Lanes(rows)) {
    const auto offsets = hn::Load(rows, &kSetBits[passed][lane]);
    hn::StoreU(hn::Add(offsets, hn::Set(rows, static_cast<RowIndex>(first))), rows, out + lane);
  }
  return hwy::PopCount(passed);
}

/// The rows whose values are at most `width` above `least`, wrapping around.
template <class T>
std::size_t rows_within(std::span<const T> values, T least, T width, RowIndex* out) {
  const hn::CappedTag<T, kEight> d;
  const auto is_within = [=](std::size_t row) HWY_ATTR {
    return hn::Not(
        hn::Gt(hn::Sub(hn::LoadU(d, &values[row]), hn::Set(d, least)), hn::Set(d, width)));
  };
  std::size_t count = 0;
  std::size_t row = 0;
  for (; row + kEight <= values.size(); row += kEight)
    count += sift_eight(d, row, out + count, is_within);
  for (; row < values.size(); ++row) {
    out[count] = static_cast<RowIndex>(row);
    count += static_cast<std::size_t>(values[row] - least <= width);
  }
  return count;
}

std::size_t rows_between(Words words, std::int64_t least, std::int64_t greatest, RowIndex* out) {
  const auto from = static_cast<std::uint64_t>(least);
  return rows_within({reinterpret_cast<const std::uint64_t*>(words.data()), words.size()}, from,
                     static_cast<std::uint64_t>(greatest) - from, out);
}

std::size_t rows_equal_to(std::span<const std::uint32_t> numbers, std::uint32_t wanted,
                          RowIndex* out) {
  return rows_within(numbers, wanted, 0U, out);
}

void later_by(Words times, Time length, Time* out) {
  for (std::size_t i = 0; i < times.size(); ++i)
    out[i] = std::min(times[i], kForever - length) + length;
}

void mix(const std::uint64_t* hashes, Words words, std::uint64_t* out) {
  for (std::size_t i = 0; i < words.size(); ++i)
    out[i] = scramble((hashes == nullptr ? 0 : hashes[i]) ^ static_cast<std::uint64_t>(words[i]));
}

std::size_t take_due(Time* timers, std::span<const RowIndex> blocks, Time limit, Time* bounds,
                     RowIndex* due) {
  constexpr std::size_t kAhead = 24;
  const hn::CappedTag<Time, kEight> d;
  const auto never = hn::Set(d, kForever);
  std::size_t count = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Time* coming = timers + blocks[std::min(i + kAhead, blocks.size() - 1)] * kTimersInBlock;
    __builtin_prefetch(coming);
    __builtin_prefetch(coming + kTimersInBlock / 2);
    auto least = never;
    const auto take = [&](std::size_t at) HWY_ATTR {
      const auto times = hn::LoadU(d, timers + at);
      const auto is_due = hn::Lt(times, hn::Set(d, limit));
      const auto rest = hn::IfThenElse(is_due, never, times);
      hn::StoreU(rest, d, timers + at);
      least = hn::Min(least, rest);
      return is_due;
    };
    for (std::size_t lane = 0; lane < kTimersInBlock; lane += kEight)
      count += sift_eight(d, blocks[i] * kTimersInBlock + lane, due + count, take);
    bounds[blocks[i]] = hn::GetLane(hn::MinOfLanes(d, least));
  }
  return count;
}

void find_bounds(Words timers, Time* bounds) {
  const hn::CappedTag<Time, kTimersInBlock> d;
  for (std::size_t first = 0; first < timers.size(); first += kTimersInBlock) {
    auto least = hn::Set(d, kForever);
    for (std::size_t lane = 0; lane < kTimersInBlock; lane += hn::Lanes(d))
      least = hn::Min(least, hn::LoadU(d, &timers[first + lane]));
    *bounds++ = hn::GetLane(hn::MinOfLanes(d, least));
  }
}

/// It divides both halves of a number at once, and then all its quarters.
/// Cuts each number into halves, quarters and digits. The products are divisions by 10,000, 100
/// and 10, and each lane is as narrow as its values allow.
template <class D>
HWY_INLINE void eight_digits_of(D d, const std::int64_t* words, std::uint64_t* out) {
  const hn::Repartition<std::uint32_t, D> d32;
  const hn::Repartition<std::uint16_t, D> d16;
  const auto numbers = hn::BitCast(d, hn::LoadU(hn::RebindToSigned<D>(), words));
  const auto times = [&](auto values, std::uint32_t factor) {
    return hn::MulEven(hn::BitCast(d32, values), hn::Set(d32, factor));
  };
  const auto high = hn::ShiftRight<45>(times(numbers, 0xD1B71759));
  const auto halves =
      hn::BitCast(d16, hn::Or(high, hn::ShiftLeft<32>(hn::Sub(numbers, times(high, 10'000)))));
  const auto hundreds = hn::ShiftRight<3>(hn::MulHigh(halves, hn::Set(d16, 5243)));
  const auto rest = hn::BitCast(d32, hn::Sub(halves, hn::Mul(hundreds, hn::Set(d16, 100))));
  const auto quarters = hn::Or(hundreds, hn::BitCast(d16, hn::ShiftLeft<16>(rest)));
  const auto tens = hn::MulHigh(quarters, hn::Set(d16, 6554));
  const auto ones = hn::Sub(quarters, hn::Mul(tens, hn::Set(d16, 10)));
  hn::StoreU(hn::BitCast(d, hn::Or(tens, hn::ShiftLeft<8>(ones))), d, out);
}

void eight_digits(Words words, std::uint64_t* out) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::uint64_t> d;
  for (; i + hn::Lanes(d) <= words.size(); i += hn::Lanes(d))
    eight_digits_of(d, &words[i], out + i);
#endif
  for (; i < words.size(); ++i) {
    auto number = static_cast<std::uint32_t>(words[i]);
    out[i] = 0;
    for (int digit = 0; digit < 8; ++digit, number /= 10) out[i] = out[i] << 8U | number % 10;
  }
}

/// A bit for each of `kPadding` bytes: whether it is one of `wanted`, or is a control character.
template <bool kWantsControls = false, std::size_t kCount>
HWY_INLINE std::uint64_t bits_of_bytes(const char* text, std::array<char, kCount> wanted) {
  const hn::CappedTag<std::uint8_t, kPadding> d;
  std::uint64_t all = 0;
  for (std::size_t at = 0; at < kPadding; at += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(text + at));
    auto found = hn::FirstN(d, 0);
    if constexpr (kWantsControls) found = hn::Eq(hn::And(bytes, hn::Set(d, 0xE0)), hn::Zero(d));
    for (const char byte : wanted)
      found = hn::Or(found, hn::Eq(bytes, hn::Set(d, static_cast<std::uint8_t>(byte))));
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(d, found, bits.data());
    all |= std::bit_cast<std::uint64_t>(bits) << at;
  }
  return all;
}

void mark_json_stops(std::string_view text, std::uint64_t* out) {
  for (std::size_t first = 0; first < text.size(); first += kPadding)
    *out++ = bits_of_bytes<true>(text.data() + first, std::array{'"', '\\'});
  *out = 0;
}

std::size_t count_byte(std::string_view text, char wanted) {
  std::size_t count = 0;
  for (; text.size() >= kPadding; text.remove_prefix(kPadding))
    count += hwy::PopCount(bits_of_bytes(text.data(), std::array{wanted}));
  for (const char byte : text) count += static_cast<std::size_t>(byte == wanted);
  return count;
}

std::size_t find_bytes(std::string_view text, std::array<char, 4> wanted, std::uint32_t* out) {
  constexpr int kAtOnce = 4;
  std::size_t count = 0;
  for (std::size_t first = 0; first < text.size(); first += kPadding) {
    std::uint64_t bits = bits_of_bytes(text.data() + first, wanted);
    if (text.size() - first < kPadding) bits &= (std::uint64_t{1} << (text.size() - first)) - 1;
    // Writing a few too many makes the number of rounds easier to predict.
    std::uint32_t* next = out + count;
    for (count += hwy::PopCount(bits); bits != 0;) {
      for (int i = 0; i < kAtOnce; ++i, bits &= bits - 1)
        *next++ =
            static_cast<std::uint32_t>(first) + static_cast<std::uint32_t>(std::countr_zero(bits));
    }
  }
  return count;
}

}  // namespace whilst::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whilst::kernels {

HWY_EXPORT(extent);
HWY_EXPORT(any_less);
HWY_EXPORT(all_less);
HWY_EXPORT(all_less_and_ascending);
HWY_EXPORT(rows_between);
HWY_EXPORT(rows_equal_to);
HWY_EXPORT(later_by);
HWY_EXPORT(mix);
HWY_EXPORT(take_due);
HWY_EXPORT(find_bounds);
HWY_EXPORT(eight_digits);
HWY_EXPORT(find_bytes);
HWY_EXPORT(mark_json_stops);
HWY_EXPORT(count_byte);

Extent extent(Words words) { return HWY_DYNAMIC_DISPATCH(extent)(words); }

bool any_less(Words words, std::int64_t bound) {
  return HWY_DYNAMIC_DISPATCH(any_less)(words, bound);
}

bool all_less(Words a, Words b) { return HWY_DYNAMIC_DISPATCH(all_less)(a, b); }

bool all_less_and_ascending(Words a, Words b) {
  return HWY_DYNAMIC_DISPATCH(all_less_and_ascending)(a, b);
}

Buffer<RowIndex> rows_between(Words words, std::int64_t least, std::int64_t greatest) {
  Buffer<RowIndex> rows;
  rows.commit(
      HWY_DYNAMIC_DISPATCH(rows_between)(words, least, greatest, rows.prepare(words.size())));
  return rows;
}

Buffer<RowIndex> rows_equal_to(std::span<const std::uint32_t> numbers, std::uint32_t wanted) {
  Buffer<RowIndex> rows;
  rows.commit(HWY_DYNAMIC_DISPATCH(rows_equal_to)(numbers, wanted, rows.prepare(numbers.size())));
  return rows;
}

Buffer<Time> later_by(Words times, Time length) {
  Buffer<Time> later(times.size());
  HWY_DYNAMIC_DISPATCH(later_by)(times, length, later.data());
  return later;
}

Buffer<std::uint64_t> mix(std::span<const std::uint64_t> hashes, Words words) {
  Buffer<std::uint64_t> mixed(words.size());
  HWY_DYNAMIC_DISPATCH(mix)(hashes.empty() ? nullptr : hashes.data(), words, mixed.data());
  return mixed;
}

std::size_t take_due(Time* timers, std::span<const RowIndex> blocks, Time limit, Time* bounds,
                     RowIndex* due) {
  return HWY_DYNAMIC_DISPATCH(take_due)(timers, blocks, limit, bounds, due);
}

void find_bounds(Words timers, Time* bounds) { HWY_DYNAMIC_DISPATCH(find_bounds)(timers, bounds); }

Buffer<std::uint64_t> eight_digits(Words words) {
  Buffer<std::uint64_t> digits(words.size());
  HWY_DYNAMIC_DISPATCH(eight_digits)(words, digits.data());
  return digits;
}

void find_bytes(std::string_view text, std::array<char, 4> wanted,
                Buffer<std::uint32_t>& positions) {
  positions.commit(
      HWY_DYNAMIC_DISPATCH(find_bytes)(text, wanted, positions.prepare(text.size() + kPadding)));
}

void mark_json_stops(std::string_view text, Buffer<std::uint64_t>& bits) {
  bits.clear();
  HWY_DYNAMIC_DISPATCH(mark_json_stops)(text,
                                        bits.extend((text.size() + kPadding - 1) / kPadding + 1));
}

std::size_t count_byte(std::string_view text, char wanted) {
  return HWY_DYNAMIC_DISPATCH(count_byte)(text, wanted);
}

}  // namespace whilst::kernels
#endif
