#include "adapters/connectors/kafka/message_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "engine/store/frames.hpp"

namespace whilst::kafka {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 20U;
/// Every checkpoint has a copy of what is in memory.
constexpr std::size_t kMostBytesInCheckpoint = 8 * kChunkBytes;

}  // namespace

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

std::string MessageLog::id() const {
  const std::scoped_lock lock(mutex_);
  return id_;
}

void MessageLog::renew_id() {
  const std::scoped_lock lock(mutex_);
  id_ = random_id();
}

std::uint64_t MessageLog::end() const {
  const std::scoped_lock lock(mutex_);
  return end_;
}

void MessageLog::restore(Unpacker& saved) {
  const std::scoped_lock lock(mutex_);
  saved(id_, first_, written_, end_, chunks_, recovered_);
  for (const Chunk& chunk : chunks_) bytes_ += chunk.messages.bytes.size();
  size_ = end_ - written_;
}

Snapshot MessageLog::snapshot() const {
  const std::scoped_lock lock(mutex_);
  Snapshot saved{.bytes = pack(id_, first_, written_, end_, chunks_, recovered_)};
  for (const Chunk& chunk : chunks_) std::ranges::copy(chunk.blob, std::back_inserter(saved.blobs));
  return saved;
}

void MessageLog::recover(MessageBatch batch) {
  batch.for_each([&](const OutgoingMessage& message) {
    if (message.kind != OutgoingMessage::Kind::cti) ++recovered_[checksum(pack(message))];
  });
  add(std::move(batch));
}

void MessageLog::leave_out_recovered(MessageBatch& batch) {
  if (recovered_.empty()) return;
  MessageBatch rest{batch.schema};
  batch.for_each([&](const OutgoingMessage& message) {
    const auto found = recovered_.find(checksum(pack(message)));
    if (found == recovered_.end()) {
      rest.add(message);
    } else if (--found->second == 0) {
      recovered_.erase(found);
    }
  });
  batch = std::move(rest);
}

std::uint64_t MessageLog::add(MessageBatch batch) {
  const std::scoped_lock lock(mutex_);
  end_ += batch.count;
  size_ = end_ - written_;
  bytes_ += batch.bytes.size();
  Chunk* last = chunks_.empty() || !chunks_.back().blob.empty() ? nullptr : &chunks_.back();
  if (last != nullptr && last->messages.schema == batch.schema &&
      last->messages.bytes.size() < kChunkBytes) {
    last->messages.count += batch.count;
    last->messages.bytes += batch.bytes;
    return end_;
  }
  if (last != nullptr && store_ != nullptr &&
      bytes_ > std::min(most_bytes_, kMostBytesInCheckpoint))
    spill(*last);
  chunks_.push_back({std::move(batch)});
  return end_;
}

void MessageLog::spill(Chunk& chunk) {
  chunk.blob = {store_->put_blob(chunk.messages.bytes)};
  bytes_ -= std::exchange(chunk.messages.bytes, {}).size();
}

void MessageLog::release_before(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  released_ = std::max(released_, number);
}

MessageLog::Numbered MessageLog::next(std::uint64_t most) const {
  std::unique_lock lock(mutex_);
  if (written_ >= released_) return {};
  const std::uint64_t from = written_;
  const std::uint64_t until = from + std::min(most, released_ - from);
  std::uint64_t number = first_;
  std::vector<Chunk> copies;
  for (std::uint64_t end = first_; end < until && copies.size() < 8;
       end += copies.back().messages.count) {
    if (chunks_[copies.size()].messages.schema != chunks_[0].messages.schema) break;
    copies.push_back(chunks_[copies.size()]);
  }
  lock.unlock();

  MessageBatch batch{copies[0].messages.schema};
  for (auto& [messages, blob] : copies) {
    if (!blob.empty()) messages.bytes = store_->read_blob(blob[0]);
    messages.for_each([&](const OutgoingMessage& message) {
      if (number >= from && number < until) batch.add(message);
      ++number;
    });
  }
  return {from, std::move(batch)};
}

void MessageLog::written_before(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  written_ = std::clamp(number, written_, end_);
  size_ = end_ - written_;
  while (!chunks_.empty() && first_ + chunks_.front().messages.count <= written_) {
    first_ += chunks_.front().messages.count;
    bytes_ -= chunks_.front().messages.bytes.size();
    chunks_.pop_front();
  }
}

}  // namespace whilst::kafka
