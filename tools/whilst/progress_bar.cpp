#include "tools/whilst/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <utility>

namespace whilst::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kQuiet = std::chrono::seconds(1);
constexpr auto kBetweenFrames = std::chrono::milliseconds(100);
constexpr std::uint64_t kWidth = 20;
constexpr std::string_view kClearLine = "\r\x1b[K";

struct Bar {
  bool on_terminal = ::isatty(STDERR_FILENO) == 1;
  bool is_shown = false;
  Clock::time_point next_frame = Clock::now() + kQuiet;
};

Bar& bar() {
  static Bar only;
  return only;
}

}  // namespace

void show_progress(const ReadProgress& progress) {
  const auto [is_inferring, bytes, total] = progress;
  if (!bar().on_terminal || total == 0) return;
  // The last frame stays while what was held back is worked through.
  const bool finishes = !is_inferring && bytes >= total;
  if (Clock::now() < bar().next_frame && !(finishes && bar().is_shown)) return;
  const std::uint64_t done = std::min(bytes, total);
  std::string cells;
  for (std::uint64_t cell = 0; cell < kWidth; ++cell)
    cells += cell < done * kWidth / total ? "█" : "░";
  const char* doing = is_inferring ? "finding types" : "replaying";
  std::cerr << fmt::format("{}{} {:3}% of {:.1f} MB, {}", kClearLine, cells, done * 100 / total,
                           static_cast<double>(total) / 1e6, finishes ? "finishing" : doing);
  bar().is_shown = true;
  bar().next_frame = Clock::now() + kBetweenFrames;
}

void hide_progress() {
  if (std::exchange(bar().is_shown, false)) std::cerr << kClearLine;
  bar().next_frame = Clock::now() + kQuiet;
}

}  // namespace whilst::cli
