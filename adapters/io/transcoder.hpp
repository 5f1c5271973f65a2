#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <whilst/error.hpp>

namespace whilst {

/// Its message does not name the file.
class TranscodeError : public RunError {
 public:
  using RunError::RunError;
};

/// Turns one stream of bytes into another, a piece at a time.
class Transcoder {
 public:
  Transcoder() = default;
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  virtual ~Transcoder() = default;

  /// Removes what it uses from `in`, and returns how much of `out` it has filled. If it does
  /// neither it needs more or, when `in` is the `last` there is, has finished. It throws
  /// TranscodeError only after it has given all that came before the fault.
  virtual std::size_t convert(std::string_view& in, bool last, std::span<char> out) = 0;
};

bool is_packed(const std::string& place);
/// These go by the extension, .gz or .zst, and give null for any other.
std::unique_ptr<Transcoder> make_unpacker(const std::string& place, std::size_t most_held);
std::unique_ptr<Transcoder> make_packer(const std::string& place);

/// To UTF-8. Throws QueryError unless iconv knows the encoding.
std::unique_ptr<Transcoder> make_text_decoder(const std::string& encoding);

/// Puts U+FFFD in the place of each byte that is not UTF-8, and adds those to `count`.
std::unique_ptr<Transcoder> make_mender(std::atomic<std::uint64_t>& count);

/// In lower case, and before any .gz or .zst.
std::string format_extension(const std::string& place);

}  // namespace whilst
