#include "tools/whilst/differences.hpp"

#include <algorithm>

namespace whilst::cli {
namespace {

std::vector<Result> without(const std::vector<Result>& all, const std::vector<Result>& others) {
  std::vector<Result> rest;
  std::ranges::set_difference(all, others, std::back_inserter(rest), {}, &Result::order,
                              &Result::order);
  return rest;
}

/// Whether the first has other values that sort earlier, or is over before the second begins.
bool is_wholly_before(const Result& first, const Result& second) {
  return first.values != second.values ? first.values < second.values : first.end <= second.start;
}

}  // namespace

std::vector<Difference> differences(std::vector<Result> old, std::vector<Result> now) {
  using Kind = Difference::Kind;
  std::ranges::sort(old, {}, &Result::order);
  std::ranges::sort(now, {}, &Result::order);
  const std::vector<Result> gone = without(old, now);
  const std::vector<Result> come = without(now, old);
  std::vector<Difference> found;
  auto before = gone.begin();
  auto after = come.begin();
  while (before != gone.end() || after != come.end()) {
    if (after == come.end() || (before != gone.end() && is_wholly_before(*before, *after))) {
      found.push_back({Kind::vanishes, *before++, std::nullopt});
    } else if (before == gone.end() || is_wholly_before(*after, *before)) {
      found.push_back({Kind::appears, std::nullopt, *after++});
    } else {
      found.push_back({Kind::moves, *before++, *after++});
    }
  }
  std::ranges::stable_sort(found, {}, [](const Difference& each) { return each.shown().start; });
  return found;
}

std::vector<Result> results_before(const Batch& events, Time limit,
                                   const std::function<std::string(std::size_t)>& values_of) {
  std::vector<Result> results;
  for (std::size_t row = 0; row < events.size(); ++row) {
    if (events.starts[row] >= limit) continue;
    results.push_back({values_of(row), events.starts[row],
                       events.ends[row] < limit ? events.ends[row] : kForever, row});
  }
  return results;
}

}  // namespace whilst::cli
