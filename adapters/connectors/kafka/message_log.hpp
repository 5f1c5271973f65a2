#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "adapters/connectors/kafka/message_batch.hpp"
#include "adapters/job/checkpointed.hpp"

namespace whilst::kafka {

/// Sixteen hexadecimal digits.
std::string random_id();

/// An output's messages that may have yet to reach its topic. The query's thread adds to it, and
/// the writer's reads it.
///
/// Each message has a number, which it keeps across a crash: it is in a checkpoint, or in a note of
/// the server's log, before it is *released*. A recovery gives the noted results again, perhaps in
/// another order, so those are known by their hashes and left out.
class MessageLog {
 public:
  struct Chunk {
    /// With no bytes, if they are in a blob.
    MessageBatch messages;
    std::vector<std::uint64_t> blob{};

    auto fields() { return std::tie(messages, blob); }
  };
  /// Messages, and the number of the first.
  using Numbered = std::pair<std::uint64_t, MessageBatch>;

  explicit MessageLog(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  /// Tells its numbers from those of any other.
  std::string id() const;
  void renew_id();
  /// For any thread: how many are not known to be written.
  std::uint64_t size() const { return size_; }
  /// Only one that is in no state folder gets full.
  bool is_full() const { return store_ == nullptr && bytes_ > most_bytes_; }

  // For the query's thread.
  void keep_in(StateStore& store) { store_ = &store; }
  /// Takes the bytes of a snapshot, and leaves any that follow them.
  void restore(Unpacker& saved);
  /// Adds what a note has, and expects to be given it again.
  void recover(MessageBatch batch);
  void leave_out_recovered(MessageBatch& batch);
  /// Returns the number that follows it.
  std::uint64_t add(MessageBatch batch);
  std::uint64_t end() const;
  Snapshot snapshot() const;

  void release_before(std::uint64_t number);
  /// The first that are released and not written, which may be none.
  Numbered next(std::uint64_t most) const;
  void written_before(std::uint64_t number);

 private:
  void spill(Chunk& chunk);

  std::size_t most_bytes_;
  StateStore* store_ = nullptr;
  std::atomic<std::uint64_t> size_ = 0;
  std::atomic<std::size_t> bytes_ = 0;
  /// How often each is to be left out.
  std::unordered_map<std::uint64_t, std::uint64_t> recovered_;

  mutable std::mutex mutex_;  // For the rest.
  std::string id_ = random_id();
  std::deque<Chunk> chunks_;
  /// The number of the first chunk's first message.
  std::uint64_t first_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t released_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace whilst::kafka
