#include "engine/store/frames.hpp"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/store/pack.hpp"

namespace whilst {
namespace {

constexpr std::size_t kWord = 8;
constexpr std::size_t kFrameHead = 3 * kWord;

}  // namespace

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string heading_of(const StoredFormat& format) {
  std::string bytes(format.magic);
  append_frame(pack(format.version), bytes);
  return bytes;
}

/// The length has a checksum of its own, so that a damaged one is not taken for a file cut short.
void append_frame(std::string_view payload, std::string& bytes) {
  const std::string head = pack(payload.size(), checksum(payload));
  bytes.append(head).append(pack(checksum(head))).append(payload);
}

FrameReader::FrameReader(const StoredFormat& format, std::string_view bytes)
    : name_(format.name), bytes_(bytes), at_(format.magic.size()) {
  if (!bytes.starts_with(format.magic)) throw RunError(fmt::format("this is no {}", name_));
  version_ = Unpacker(next()).take<std::uint64_t>();
  if (version_ <= format.version) return;
  throw RunError(
      fmt::format("the {} has format version {}, and this Whilst reads up to {}; use a newer one",
                  name_, version_, format.version));
}

std::optional<std::string_view> FrameReader::try_next() {
  const auto refuse = [&](std::string_view problem) {
    problem_ = problem;
    return std::nullopt;
  };
  const std::string_view rest = bytes_.substr(at_);
  if (rest.size() < kFrameHead) return refuse("is cut short");
  std::size_t length = 0;
  std::uint64_t of_payload = 0;
  std::uint64_t of_head = 0;
  Unpacker{rest}(length, of_payload, of_head);
  if (of_head != checksum(rest.substr(0, 2 * kWord))) return refuse("is damaged");
  if (length > rest.size() - kFrameHead) return refuse("is cut short");
  const std::string_view payload = rest.substr(kFrameHead, length);
  if (of_payload != checksum(payload)) return refuse("is damaged");
  at_ += kFrameHead + length;
  return payload;
}

std::string_view FrameReader::next() {
  if (const std::optional<std::string_view> payload = try_next()) return *payload;
  throw RunError(fmt::format("the {} {}, in the frame at byte {}", name_, problem_, at_));
}

}  // namespace whilst
