#include "engine/state/sweep_schedule.hpp"

#include <vector>

namespace whilst {

void SweepSchedule::swept(std::size_t bytes, std::initializer_list<std::span<const Time>> ends) {
  constexpr std::size_t kSampleSize = 64;
  closed_ = 0;
  surviving_rows_ = 0;
  most_ended_ = kForever;
  surviving_bytes_ = bytes;
  for (const auto& some : ends) surviving_rows_ += some.size();
  if (surviving_rows_ == 0) return;

  const std::size_t stride = surviving_rows_ / kSampleSize + 1;
  std::vector<Time> sample;
  for (const auto& some : ends) {
    for (std::size_t row = 0; row < some.size(); row += stride) sample.push_back(some[row]);
  }
  const auto upper_quartile = sample.begin() + (std::ssize(sample) - 1) * 3 / 4;
  std::ranges::nth_element(sample, upper_quartile);
  most_ended_ = *upper_quartile;
}

}  // namespace whilst
