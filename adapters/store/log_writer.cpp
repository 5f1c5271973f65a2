#include "adapters/store/log_writer.hpp"

#include <fcntl.h>

#include <algorithm>

#include "engine/base/wide_time.hpp"

namespace whilst::store {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 20U;

}  // namespace

LogWriter::LogWriter(Folder& folder, Options options, std::uint64_t segment, SegmentHead head)
    : folder_(folder), options_(std::move(options)), segment_(segment), head_(std::move(head)) {
  open_segment();
  thread_.every(options_.period, [this] { write_pending(); });
  thread_.start();
}

std::unique_lock<std::mutex> LogWriter::lock_unless_failed() {
  std::unique_lock lock(mutex_);
  has_written_.wait(lock, [this] { return pending_bytes_ < options_.most_pending || error_; });
  if (error_) std::rethrow_exception(error_);
  return lock;
}

void LogWriter::append(std::string_view bytes, Mark mark) {
  const std::unique_lock lock = lock_unless_failed();
  const std::size_t block_bytes = std::min(kBlockBytes, options_.segment_bytes);
  const Time oldest = add_clamped(mark.time, -options_.segment_age.count());
  const bool is_full = !blocks_.empty() && blocks_.back().bytes.size() >= block_bytes;
  if (is_full || blocks_.empty() || blocks_.back().on_segment || blocks_.back().first.time < oldest)
    blocks_.push_back({mark});
  // A log that has filled one block is likely to fill the next.
  if (is_full) blocks_.back().bytes.reserve(block_bytes + block_bytes / 4);
  blocks_.back().bytes += bytes;
  pending_bytes_ += bytes.size();
  if (pending_bytes_ >= options_.most_pending / 4) write_soon();
}

void LogWriter::after_sync(Task done) {
  const std::unique_lock lock = lock_unless_failed();
  waiting_.push_back(std::move(done));
  write_soon();
}

void LogWriter::sync() {
  const auto is_done = std::make_shared<bool>(false);
  after_sync([this, is_done] {
    const std::scoped_lock lock(mutex_);
    *is_done = true;
    has_written_.notify_all();
  });
  std::unique_lock lock(mutex_);
  has_written_.wait(lock, [&] { return *is_done || error_; });
  if (error_) std::rethrow_exception(error_);
}

void LogWriter::begin_segment(Mark first, std::function<void(std::uint64_t)> done,
                              std::string about) {
  const std::unique_lock lock = lock_unless_failed();
  blocks_.push_back({first, std::move(about), std::move(done)});
  write_soon();
}

/// With the lock held.
void LogWriter::write_soon() {
  if (!std::exchange(is_urgent_, true)) thread_.post([this] { write_pending(); });
}

void LogWriter::write_pending() {
  std::unique_lock lock(mutex_);
  if (error_) return;
  const std::vector<Block> blocks = std::exchange(blocks_, {});
  const std::vector<Task> waiting = std::exchange(waiting_, {});
  const std::size_t bytes = pending_bytes_;
  is_urgent_ = false;
  lock.unlock();
  std::exception_ptr error;
  try {
    if (!blocks.empty()) write(blocks);
    for (const Task& done : waiting) done();
  } catch (...) {
    error = std::current_exception();
    if (options_.on_error) options_.on_error(error);
  }
  lock.lock();
  error_ = error;
  pending_bytes_ -= bytes;
  has_written_.notify_all();
}

void LogWriter::write(std::span<const Block> blocks) {
  if (options_.before_writing) options_.before_writing();
  std::string frame;
  for (const Block& block : blocks) {
    if (block.on_segment && !block.bytes.empty()) head_.about = block.bytes;
    if (block.on_segment || is_segment_full(block.first)) next_segment(block.first);
    if (block.on_segment) {
      block.on_segment(segment_);
      continue;
    }
    frame.clear();
    append_block(block.bytes, options_.level, frame);
    file_->write(frame);
    size_ += frame.size();
    is_sealed_ = false;
  }
  seal();
}

bool LogWriter::is_segment_full(Mark next) const {
  return next.entry > head_.first.entry &&
         (size_ >= options_.segment_bytes ||
          next.time >= add_clamped(head_.first.time, options_.segment_age.count()));
}

void LogWriter::seal() {
  if (std::exchange(is_sealed_, true)) return;
  file_->sync();
  const std::string seal = seal_at(size_);
  file_->write(seal);
  size_ += seal.size();
}

void LogWriter::open_segment() {
  const std::string name = numbered_name(options_.format.stem, segment_);
  const std::string start = segment_start(options_.format, head_);
  folder_.put(name, start);
  file_.emplace(folder_.disk(), folder_.path() / name, O_WRONLY | O_APPEND);
  size_ = start.size();
  if (options_.on_new_segment) options_.on_new_segment();
}

void LogWriter::next_segment(Mark first) {
  // Only the last segment may be torn, and so this one's last seal must be on disk too.
  seal();
  file_->sync();
  ++segment_;
  head_.link = SegmentHead::Link::unbroken;
  head_.first = first;
  open_segment();
}

}  // namespace whilst::store
