#include "adapters/store/segment.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <zstd.h>

#include <memory>
#include <whilst/array.hpp>

#include "engine/store/pack.hpp"

namespace whilst::store {
namespace {

/// No block is as short as this.
constexpr std::size_t kSealPayload = sizeof(std::uint64_t);

std::string decompressed(std::string_view packed) {
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string block(size < ZSTD_CONTENTSIZE_ERROR ? size : 0, '\0');
  if (ZSTD_decompress(block.data(), block.size(), packed.data(), packed.size()) != block.size())
    throw RunError("a block cannot be decompressed");
  return block;
}

}  // namespace

std::string segment_start(const LogFormat& format, const SegmentHead& head) {
  std::string bytes = heading_of(format.stored);
  append_frame(pack(head), bytes);
  return bytes;
}

void append_block(std::string_view block, int level, std::string& bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  Buffer<char> packed(ZSTD_compressBound(block.size()));
  const std::size_t size = ZSTD_compressCCtx(context.get(), packed.data(), packed.size(),
                                             block.data(), block.size(), level);
  if (ZSTD_isError(size) != 0) throw RunError(ZSTD_getErrorName(size));
  append_frame({packed.data(), size}, bytes);
}

std::string seal_at(std::uint64_t offset) {
  std::string bytes;
  append_frame(pack(offset), bytes);
  return bytes;
}

SegmentHead read_head(const LogFormat& format, const std::filesystem::path& file) {
  constexpr std::size_t kUsualBytes = 16'384;
  const std::string start = read_part(file, 0, kUsualBytes);
  const std::optional<std::string_view> head =
      blame_file(file, [&] { return FrameReader(format.stored, start).try_next(); });
  return head ? Unpacker(*head).take<SegmentHead>() : Segment(format, file, true).head();
}

Segment::Segment(const LogFormat& format, std::filesystem::path file, bool is_last)
    : file_(std::move(file)), bytes_(read_part(file_)) {
  blame_file(file_, [&] { read(format, is_last); });
}

void Segment::read(const LogFormat& format, bool is_last) {
  FrameReader frames(format.stored, bytes_);
  head_ = Unpacker(frames.next()).take<SegmentHead>();
  while (!frames.is_done()) {
    std::optional<std::string_view> payload = frames.try_next();
    if (!payload && is_last && !has_seal_after(frames.offset())) break;
    if (!payload) payload = frames.next();
    if (payload->size() != kSealPayload) blocks_.push_back(*payload);
  }
  whole_bytes_ = frames.offset();
}

bool Segment::has_seal_after(std::size_t offset) const {
  const std::string length = pack(kSealPayload);
  for (std::size_t at = bytes_.find(length, offset); at != std::string::npos;
       at = bytes_.find(length, at + 1)) {
    if (std::string_view(bytes_).substr(at).starts_with(seal_at(at))) return true;
  }
  return false;
}

void Segment::for_each_block(const std::function<void(std::string_view)>& take) const {
  for (const std::string_view packed : blocks_)
    take(blame_file(file_, [&] { return decompressed(packed); }));
}

std::string Segment::tear() const {
  if (whole_bytes_ == bytes_.size()) return {};
  return fmt::format("{}: it has a torn tail, as a crash leaves; {} from byte {} on {} dropped",
                     printable(file_.string()), count_of(bytes_.size() - whole_bytes_, "byte"),
                     whole_bytes_, bytes_.size() - whole_bytes_ == 1 ? "is" : "are");
}

void Segment::finish(Disk& disk) const {
  File file(disk, file_, O_WRONLY);
  if (whole_bytes_ < bytes_.size()) file.truncate(whole_bytes_);
  file.sync();
}

std::vector<std::uint64_t> segments_in(const std::filesystem::path& folder, const LogFormat& format,
                                       std::uint64_t first) {
  std::vector<std::uint64_t> numbers = numbers_in(folder, format.stem);
  std::erase_if(numbers, [&](std::uint64_t number) { return number < first; });
  for (std::size_t i = 0; i == 0 || i < numbers.size(); ++i) {
    if (i < numbers.size() && numbers[i] == first + i) continue;
    throw RunError(fmt::format("{}: this part of the {} is missing",
                               printable((folder / numbered_name(format.stem, first + i)).string()),
                               format.stored.name));
  }
  return numbers;
}

}  // namespace whilst::store
