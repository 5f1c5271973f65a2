#include "engine/text/utf8_mender.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "engine/text/json.hpp"

namespace whilst {
namespace {

/// Zero if the text does not begin with a whole character.
std::size_t bytes_of_first_character(std::string_view text) {
  utf8proc_int32_t character = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                     std::ssize(text), &character);
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

bool may_begin_character(std::string_view rest) {
  return rest.size() < 4 &&
         std::ranges::all_of(rest, [](char c) { return static_cast<unsigned char>(c) >= 0x80; });
}

}  // namespace

std::string_view Utf8Mender::mend(std::string_view piece, bool is_last) {
  mended_.clear();
  mended_.shrink_to_fit();
  if (held_.empty() && is_utf8(piece)) return piece;
  const std::string whole = std::exchange(held_, {}).append(piece);
  for (std::string_view rest = whole; !rest.empty();) {
    const std::size_t size = bytes_of_first_character(rest);
    if (size == 0 && !is_last && may_begin_character(rest)) {
      held_ = rest;
      break;
    }
    mended_ += size == 0 ? "\uFFFD" : rest.substr(0, size);
    count_ += size == 0 ? 1 : 0;
    rest.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return mended_;
}

std::uint64_t Utf8Mender::take_count() { return std::exchange(count_, 0); }

}  // namespace whilst
