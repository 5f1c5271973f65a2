#include "operators/aggregate/exact_sum.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace whilst {

Binary Binary::of(double value) {
  constexpr std::int64_t kLeadingBit = std::int64_t{1} << 52;
  const auto bits = std::bit_cast<std::int64_t>(std::abs(value));
  const auto biased = static_cast<int>(bits / kLeadingBit);
  const std::int64_t mantissa = bits % kLeadingBit + (biased == 0 ? 0 : kLeadingBit);
  return {value < 0 ? -mantissa : mantissa, std::max(biased, 1) - 1075};
}

void ExactSum::add(Binary term, int weight) {
  if (term.mantissa == 0) return;
  const int shift = term.exponent & (kBitsPerBand - 1);
  const int index = (term.exponent - shift) / kBitsPerBand;
  auto band = std::ranges::find_if(bands_, [=](const Band& each) { return each.index >= index; });
  if (band == bands_.end() || band->index != index) band = bands_.insert(band, {index, 0});
  band->total += WideTime{term.mantissa} * weight * (std::int64_t{1} << shift);
}

long double ExactSum::value() const {
  // Those of the product of any two DOUBLEs.
  constexpr int kLeastIndex = -70;
  static const auto units = [] {
    std::array<long double, 2 * std::size_t{-kLeastIndex}> all{};
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = std::ldexp(1.0L, (static_cast<int>(i) + kLeastIndex) * kBitsPerBand);
    return all;
  }();
  long double sum = 0;
  for (const Band& band : bands_)
    sum += static_cast<long double>(band.total) *
           units[static_cast<std::size_t>(band.index - kLeastIndex)];
  return sum;
}

}  // namespace whilst
