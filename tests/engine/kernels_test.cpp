// Each kernel against a plain loop, in every instruction set that the machine has.

#include "engine/vector/kernels.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "engine/base/wide_time.hpp"
#include "engine/data/batch.hpp"
#include "engine/data/radix_sort.hpp"
#include "engine/state/due_times.hpp"
#include "engine/vector/scramble.hpp"
#include "tests/support/random.hpp"
#include "tests/support/vector_targets.hpp"

namespace whilst {
namespace {

using Words = std::vector<std::int64_t>;

template <class T>
std::vector<T> listed(const Buffer<T>& values) {
  return {values.begin(), values.end()};
}

class Kernels : public testing::TestWithParam<std::int64_t> {
 protected:
  /// Of every length around those of the vectors.
  std::vector<Words> columns() {
    std::vector<Words> all;
    for (std::size_t size = 0; size < 70; ++size) {
      const auto spread = random_.among<std::int64_t>({3, 100'000, std::int64_t{1} << 40});
      const bool has_extremes = random_.one_in(3);
      for (std::int64_t& word : all.emplace_back(size == 69 ? 5000 : size))
        word = has_extremes && random_.one_in(5) ? random_.among({kAlways, kForever})
                                                 : random_.below(spread) - 1;
    }
    return all;
  }

  test::OnTarget target_{GetParam()};
  test::Random random_{7};
};

TEST_P(Kernels, SelectRows) {
  for (const Words& words : columns()) {
    const auto where = [&](auto test) {
      return listed(rows_where(words.size(), [&](RowIndex row) { return test(words[row]); }));
    };
    EXPECT_EQ(listed(kernels::rows_between(words, kAlways, 0)),
              where([](Time word) { return word <= 0; }));
    EXPECT_EQ(listed(kernels::rows_between(words, 1, -1)),
              where([](Time word) { return word != 0; }));
    const std::vector<std::uint32_t> numbers(words.begin(), words.end());
    EXPECT_EQ(listed(kernels::rows_equal_to(numbers, UINT32_MAX)),
              where([](Time word) { return static_cast<std::uint32_t>(word) == UINT32_MAX; }));
  }
}

TEST_P(Kernels, MapWords) {
  for (const Words& words : columns()) {
    const Buffer<Time> later = kernels::later_by(words, 5);
    const Buffer<std::uint64_t> once = kernels::mix({}, words);
    const Buffer<std::uint64_t> twice = kernels::mix(once, later);
    for (std::size_t i = 0; i < words.size(); ++i) {
      ASSERT_EQ(later[i], add_clamped(words[i], 5));
      ASSERT_EQ(twice[i], scramble(scramble(static_cast<std::uint64_t>(words[i])) ^
                                   static_cast<std::uint64_t>(later[i])));
    }
  }
}

TEST_P(Kernels, FindOrder) {
  for (Words words : columns()) {
    std::vector<RowIndex> order(words.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](RowIndex row) { return words[row]; });
    EXPECT_EQ(listed(order_of(words)), order);
    if (words.empty()) continue;
    EXPECT_EQ(kernels::extent(words).least, words[order.front()]);
    EXPECT_EQ(kernels::extent(words).greatest, words[order.back()]);

    EXPECT_FALSE(kernels::any_less(words, words[order.front()]));
    EXPECT_EQ(kernels::any_less(words, 2), words[order.front()] < 2);

    const Words ends(words.size(), kForever);
    const bool are_less = words[order.back()] != kForever;
    EXPECT_EQ(kernels::all_less(words, ends), are_less);
    EXPECT_EQ(kernels::all_less_and_ascending(words, ends),
              are_less && std::ranges::is_sorted(words));
    std::ranges::sort(words);
    EXPECT_EQ(kernels::all_less_and_ascending(words, ends), are_less);
  }
}

TEST_P(Kernels, OrderWordsOfWhichFewAreLate) {
  for (Words words : columns()) {
    std::ranges::sort(words);
    for (std::size_t row = 0; row < words.size(); ++row) {
      if (random_.one_in(6)) words[row] = words[random_.index(row + 1)];
    }
    std::vector<RowIndex> order = listed(all_rows(words.size()));
    std::ranges::stable_sort(order, {}, [&](RowIndex row) { return words[row]; });
    EXPECT_EQ(listed(order_of(words)), order);
  }
}

TEST_P(Kernels, TakeTimers) {
  for (const Words& words : columns()) {
    DueTimes timers;
    timers.grow(words.size() + 3);
    timers.set_from(3, words);
    Time taken = kAlways;
    for (const Time limit : {Time{1}, Time{50'000}, kForever}) {
      const auto is_due = [&](RowIndex row) {
        return row >= 3 && words[row - 3] >= taken && words[row - 3] < limit;
      };
      EXPECT_EQ(listed(timers.take_before(limit)), listed(rows_where(words.size() + 3, is_due)));
      taken = limit;
    }
  }
}

TEST_P(Kernels, SpellDigits) {
  Words words = {0, kernels::kGreatestShort};
  for (std::int64_t word = 0; word < 10'000; ++word) words.push_back(word * 10'000 + (9999 - word));
  const Buffer<std::uint64_t> digits = kernels::eight_digits(words);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto text = std::bit_cast<std::array<char, 8>>(digits[i] | 0x3030303030303030);
    ASSERT_EQ(std::string(text.begin(), text.end()), fmt::format("{:08}", words[i]));
  }
}

TEST_P(Kernels, FindBytes) {
  for (std::size_t size = 0; size < 200; ++size) {
    std::string text(size + kernels::kPadding, ',');
    for (char& byte : text) byte = random_.among({'a', ',', '\n', '\xFF', '\0'});
    Buffer<std::uint32_t> found;
    kernels::find_bytes({text.data(), size}, {',', '\n', '"', '\xFF'}, found);
    EXPECT_EQ(
        listed(found),
        listed(rows_where(size, [&](RowIndex at) { return text[at] != 'a' && text[at] != '\0'; })));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Kernels, testing::ValuesIn(test::vector_targets()),
                         [](const auto& each) { return std::string(hwy::TargetName(each.param)); });

}  // namespace
}  // namespace whilst
