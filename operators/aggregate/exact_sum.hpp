#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <tuple>

#include "engine/base/wide_time.hpp"

namespace whilst {

/// A finite number, as `mantissa * 2^exponent`.
struct Binary {
  std::int64_t mantissa;
  int exponent;

  static Binary of(double value);
};

/// A sum with no rounding, so that a value which is taken out again leaves no residue. Terms of
/// about the same size share an integer, and real data needs one or two of those.
class ExactSum {
 public:
  static constexpr int kBitsPerBand = 32;

  /// Stands for `total * 2^(index * kBitsPerBand)`.
  struct Band {
    int index;
    WideTime total;

    auto fields() { return std::tie(index, total); }
  };

  void add(Binary term, int weight);

  /// In ascending order.
  std::span<const Band> bands() const { return {bands_.data(), bands_.size()}; }
  long double value() const;
  auto fields() { return std::tie(bands_); }
  std::size_t bytes() const { return bands_.size() * sizeof(Band); }

 private:
  boost::container::small_vector<Band, 2> bands_;
};

}  // namespace whilst
