#pragma once

#include <bit>
#include <vector>

#include "adapters/formats/records/record_block.hpp"

namespace whilst {

/// Finds where the values in some lines of JSON end, and checks them on the way. Each call returns
/// what follows the value at `at`, or null, which may only mean that the value is unusual. No value
/// goes on past its line.
class JsonLineScanner {
 public:
  using Form = RecordBlock::Piece::Form;

  /// They end in a line feed, which TextBuffer::kPadding bytes follow.
  void begin(std::string_view lines);

  static const char* past_spaces(const char* at) {
    while (*at == ' ' || *at == '\t' || *at == '\r') ++at;
    return at;
  }

  const char* string(const char* at, bool& has_escapes) {
    const char* const stop = next_stop(at + 1);
    has_escapes = *stop != '"';
    return has_escapes ? escaped_string(stop) : stop + 1;
  }

  static const char* number(const char* at) {
    const char* const first = *at == '-' ? at + 1 : at;
    // The next value waits for this, so it does not wait to see the sign.
    at = past_digits(at + 1);
    if (*first < '0' || *first > '9' || (*first == '0' && at > first + 1)) return nullptr;
    if (*at == '.') at = past_some_digits(at + 1);
    if (at == nullptr || (*at != 'e' && *at != 'E')) return at;
    return past_some_digits(at[1] == '+' || at[1] == '-' ? at + 2 : at + 1);
  }

  /// `true`, `false` or `null`.
  static const char* word(const char* at);

  /// An object or an array. Finding its form takes longer.
  const char* nested(const char* at, bool finds_form);
  Form form() const { return form_; }

 private:
  static const char* past_digits(const char* at) {
    for (;; at += sizeof(std::uint64_t)) {
      const std::uint64_t others = digit_bytes::others(digit_bytes::load(at));
      if (others != 0) return at + static_cast<unsigned>(std::countr_zero(others)) / 8;
    }
  }
  static const char* past_some_digits(const char* at) {
    const char* const end = past_digits(at);
    return end == at ? nullptr : end;
  }

  /// The next quote, backslash or control character.
  const char* next_stop(const char* at) const {
    constexpr std::size_t kBitsAtOnce = 56;
    for (auto bit = static_cast<std::size_t>(at - text_);; bit += kBitsAtOnce) {
      std::uint64_t word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(stops_.data()) + bit / 8, sizeof word);
      word >>= bit % 8;
      if (word != 0) return text_ + bit + std::countr_zero(word);
    }
  }

  const char* escaped_string(const char* stop);
  const char* value(const char* at, std::size_t depth);
  const char* items(const char* at, std::size_t depth);
  const char* key(const char* at, std::size_t first_key);
  const char* past_noted_spaces(const char* at);

  const char* text_ = nullptr;
  Buffer<std::uint64_t> stops_;
  Form form_ = Form::unknown;
  /// Of the objects that it is in.
  std::vector<std::string_view> keys_;
};

}  // namespace whilst
