#include "adapters/io/transcoder.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <utility>

#include "engine/text/utf8_mender.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;

std::string extension_of(const std::filesystem::path& place) {
  return lower_case(place.extension().string());
}

/// Calls `step` on the stream, and accounts for what it has read and written.
template <class Step>
std::size_t run_zlib(z_stream& stream, std::string_view& in, std::span<char> out, Step step) {
  const auto size = [](std::size_t bytes) {
    return static_cast<uInt>(std::min<std::size_t>(bytes, UINT_MAX));
  };
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = size(in.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = size(out.size());
  step();
  in.remove_prefix(size(in.size()) - stream.avail_in);
  return size(out.size()) - stream.avail_out;
}

class GzipUnpacker : public Transcoder {
 public:
  GzipUnpacker() {
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  GzipUnpacker(const GzipUnpacker&) = delete;
  GzipUnpacker& operator=(const GzipUnpacker&) = delete;
  ~GzipUnpacker() override { inflateEnd(&stream_); }

  std::size_t convert(std::string_view& in, bool last, std::span<char> out) override {
    // Tapes and some uploaders pad a file with zeros.
    if (status_ == Z_STREAM_END && stream_.total_in > 0)
      in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
    if (status_ == Z_STREAM_END && in.empty()) return 0;
    // Files that were joined with `cat` are one.
    if (status_ == Z_STREAM_END) inflateReset(&stream_);
    const std::size_t count =
        run_zlib(stream_, in, out, [&] { status_ = inflate(&stream_, Z_NO_FLUSH); });
    if (count > 0 || status_ == Z_OK || status_ == Z_STREAM_END ||
        (status_ == Z_BUF_ERROR && !last))
      return count;
    throw TranscodeError(fmt::format("it cannot be unpacked as gzip: {}",
                                     stream_.msg == nullptr ? "it is cut short" : stream_.msg));
  }

 private:
  z_stream stream_{};
  int status_ = Z_STREAM_END;
};

class GzipPacker : public Transcoder {
 public:
  GzipPacker() {
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  GzipPacker(const GzipPacker&) = delete;
  GzipPacker& operator=(const GzipPacker&) = delete;
  ~GzipPacker() override { deflateEnd(&stream_); }

  std::size_t convert(std::string_view& in, bool last, std::span<char> out) override {
    return run_zlib(stream_, in, out, [&] { deflate(&stream_, last ? Z_FINISH : Z_NO_FLUSH); });
  }

 private:
  z_stream stream_{};
};

class ZstdUnpacker : public Transcoder {
 public:
  explicit ZstdUnpacker(std::size_t most_held) {
    // The window of the strongest level without `--long` or `--ultra`, and the largest there is.
    const int bits = std::clamp(static_cast<int>(std::bit_width(most_held)) - 1, 23, 31);
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, bits);
  }

  std::size_t convert(std::string_view& in, bool last, std::span<char> out) override {
    if (in.empty() && between_frames_) return 0;
    ZSTD_inBuffer source{in.data(), in.size(), 0};
    ZSTD_outBuffer target{out.data(), out.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &target, &source);
    const bool failed = ZSTD_isError(result) != 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
      throw TranscodeError(
          "it was packed with a longer window than a request, or --memory-limit, has room for");
    if (failed || (last && in.empty() && target.pos == 0 && result != 0)) {
      throw TranscodeError(fmt::format("it cannot be unpacked as Zstandard: {}",
                                       failed ? ZSTD_getErrorName(result) : "it is cut short"));
    }
    between_frames_ = result == 0;
    in.remove_prefix(source.pos);
    return target.pos;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool between_frames_ = true;
};

class ZstdPacker : public Transcoder {
 public:
  ZstdPacker() { ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1); }

  std::size_t convert(std::string_view& in, bool last, std::span<char> out) override {
    if (finished_ || (in.empty() && !last)) return 0;
    ZSTD_inBuffer source{in.data(), in.size(), 0};
    ZSTD_outBuffer target{out.data(), out.size(), 0};
    const std::size_t result =
        ZSTD_compressStream2(context_.get(), &target, &source, last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(result) != 0) throw TranscodeError(ZSTD_getErrorName(result));
    finished_ = last && result == 0;
    in.remove_prefix(source.pos);
    return target.pos;
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  bool finished_ = false;
};

class TextDecoder : public Transcoder {
 public:
  explicit TextDecoder(std::string encoding)
      : encoding_(std::move(encoding)), state_(iconv_open("UTF-8", encoding_.c_str())) {
    if (reinterpret_cast<std::intptr_t>(state_) == -1)
      throw QueryError(fmt::format("no encoding {}; `iconv --list` shows those that there are",
                                   quote(encoding_)));
  }
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;
  ~TextDecoder() override { iconv_close(state_); }

  std::size_t convert(std::string_view& in, bool last, std::span<char> out) override {
    if (in.empty() && !last) return 0;
    // With no input, iconv gives the letter that it has held back in case an accent follows.
    char* source = in.empty() ? nullptr : const_cast<char*>(in.data());
    char* target = out.data();
    std::size_t unread = in.size();
    std::size_t room = out.size();
    const bool stopped =
        iconv(state_, &source, &unread, &target, &room) == static_cast<std::size_t>(-1);
    if (stopped && unread == in.size() && (errno == EILSEQ || last)) {
      throw TranscodeError(
          fmt::format("these bytes are not {}; set `encoding` to the file's", quote(encoding_)));
    }
    in.remove_prefix(in.size() - unread);
    return out.size() - room;
  }

 private:
  std::string encoding_;
  iconv_t state_;
};

class Mender : public Transcoder {
 public:
  explicit Mender(std::atomic<std::uint64_t>& count) : count_(count) {}

  std::size_t convert(std::string_view& in, bool last, std::span<char> out) override {
    if (given_ == mended_.size()) {
      mended_ = mender_.mend(std::exchange(in, {}), last);
      given_ = 0;
      count_ += mender_.take_count();
    }
    const std::size_t bytes = mended_.copy(out.data(), out.size(), given_);
    given_ += bytes;
    return bytes;
  }

 private:
  Utf8Mender mender_;
  std::string mended_;
  std::size_t given_ = 0;
  std::atomic<std::uint64_t>& count_;
};

}  // namespace

std::unique_ptr<Transcoder> make_unpacker(const std::string& place, std::size_t most_held) {
  if (extension_of(place) == ".gz") return std::make_unique<GzipUnpacker>();
  return extension_of(place) == ".zst" ? std::make_unique<ZstdUnpacker>(most_held) : nullptr;
}

std::unique_ptr<Transcoder> make_packer(const std::string& place) {
  if (extension_of(place) == ".gz") return std::make_unique<GzipPacker>();
  return extension_of(place) == ".zst" ? std::make_unique<ZstdPacker>() : nullptr;
}

std::unique_ptr<Transcoder> make_text_decoder(const std::string& encoding) {
  return std::make_unique<TextDecoder>(encoding);
}

std::unique_ptr<Transcoder> make_mender(std::atomic<std::uint64_t>& count) {
  return std::make_unique<Mender>(count);
}

bool is_packed(const std::string& place) {
  const std::string last = extension_of(place);
  return last == ".gz" || last == ".zst";
}

std::string format_extension(const std::string& place) {
  return extension_of(is_packed(place) ? std::filesystem::path(place).stem().string() : place);
}

}  // namespace whilst
