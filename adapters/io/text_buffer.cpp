#include "adapters/io/text_buffer.hpp"

#include <algorithm>
#include <cstring>

namespace whilst {

void TextBuffer::assign(std::string_view text) {
  bytes_.resize(text.size() + kPadding);
  begin_ = 0;
  end_ = text.copy(bytes_.data(), text.size());
  ended_ = true;
}

void TextBuffer::append(std::string_view text) {
  while (!text.empty()) {
    const std::span<char> room = prepare();
    const std::size_t count = text.copy(room.data(), room.size());
    commit(count);
    text.remove_prefix(count);
  }
}

std::span<char> TextBuffer::prepare() {
  constexpr std::size_t kUsualRoom = std::size_t{256} * 1024;
  // Only a reader that fills its room gets more, so that each small file of a glob costs little.
  if (end_ + kPadding == bytes_.size()) room_ = std::min(4 * room_, kUsualRoom);
  if (!keeping_ && begin_ > 0) {
    std::memmove(bytes_.data(), bytes_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
  }
  // Doubling, so that a long record is not scanned again for every few bytes.
  if (bytes_.size() < end_ + room_ / 2 + kPadding) {
    bytes_.resize(end_ + std::max(end_, room_) + kPadding);
  }
  return {bytes_.data() + end_, bytes_.size() - kPadding - end_};
}

}  // namespace whilst
