#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace whilst {

/// What the buffers outside the runtime get of a memory limit, in bytes.
class MemoryPlan {
 public:
  /// A smaller limit would leave no room for a few batches.
  static constexpr std::size_t kLeastLimit = std::size_t{8} << 20U;

  explicit MemoryPlan(std::optional<std::size_t> limit) : limit_(limit.value_or(SIZE_MAX)) {}

  /// Of a file, such as a JSON parent whose wanted field comes after its rows.
  std::size_t held_text() const { return limit_ / 4; }
  /// For what a run cannot show until its types are confirmed.
  std::size_t held_results() const { return std::min(std::size_t{16} << 20U, limit_ / 32); }
  /// For each of the write-ahead log and the recording.
  std::size_t unwritten_log() const { return std::min(std::size_t{16} << 20U, limit_ / 32); }
  /// For what is being read from all connections.
  std::size_t connections() const { return limit_ / 8; }
  /// For all subscribers and webhooks.
  std::size_t output_queues() const { return limit_ / 8; }

 private:
  std::size_t limit_;
};

}  // namespace whilst
