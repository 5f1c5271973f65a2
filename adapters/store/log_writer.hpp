#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "adapters/store/segment.hpp"
#include "engine/threads/executor.hpp"

namespace whilst::store {

/// Compresses, writes and syncs a log on a thread of its own. All that is appended during one sync
/// goes to disk with the next. Any thread may call it.
///
/// After a failure nothing more is written, no callback is made, and every call throws it.
class LogWriter {
 public:
  using Task = std::function<void()>;

  struct Options {
    LogFormat format;
    int level;
    /// What nobody waits for is on disk after about so long.
    Duration period;
    /// `append` waits while so much is unwritten.
    std::size_t most_pending;
    /// A segment that has reached either is followed by another.
    std::size_t segment_bytes = SIZE_MAX;
    Duration segment_age = Duration::max();

    // These run on its thread.
    Task before_writing{};
    Task on_new_segment{};
    std::function<void(std::exception_ptr)> on_error{};
  };

  /// The segment with that number and head is on disk when this returns.
  LogWriter(Folder& folder, Options options, std::uint64_t segment, SegmentHead head);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  /// Drops what has not been written, as a crash would.
  ~LogWriter() = default;

  void append(std::string_view bytes, Mark mark);
  /// Calls `done` on its thread, once all that has been appended is on disk.
  void after_sync(Task done);
  /// Waits for that.
  void sync();
  /// What is appended next goes in a new segment. `done` gets its number once it is on disk.
  /// From it on, the heads have that text, if there is one.
  void begin_segment(Mark first, std::function<void(std::uint64_t)> done, std::string about = {});

 private:
  struct Block {
    Mark first;
    std::string bytes{};
    /// If set, it stands for a call of `begin_segment`, whose text is its bytes.
    std::function<void(std::uint64_t)> on_segment{};
  };

  std::unique_lock<std::mutex> lock_unless_failed();
  void write_soon();
  void write_pending();
  void write(std::span<const Block> blocks);
  bool is_segment_full(Mark next) const;
  void seal();
  void open_segment();
  void next_segment(Mark first);

  Folder& folder_;
  Options options_;

  // For its thread.
  std::uint64_t segment_;
  SegmentHead head_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
  bool is_sealed_ = true;

  std::mutex mutex_;
  std::condition_variable has_written_;
  std::vector<Block> blocks_;
  std::size_t pending_bytes_ = 0;
  std::vector<Task> waiting_;
  bool is_urgent_ = false;
  std::exception_ptr error_;
  Executor thread_;  // Last, so that it stops first.
};

}  // namespace whilst::store
