#include "adapters/io/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <whilst/error.hpp>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr int kNoTimeLimit = -1;

bool is_readable(int descriptor, int wait_milliseconds) {
  pollfd request{descriptor, POLLIN, 0};
  return ::poll(&request, 1, wait_milliseconds) > 0;
}

}  // namespace

InputFile::InputFile(const std::string& place, std::optional<std::string> encoding,
                     std::size_t most_held, std::atomic<std::uint64_t>* replaced_bytes)
    : name_(place == kStandardPlace ? "<stdin>" : place),
      encoding_(std::move(encoding)),
      most_held_(most_held),
      // Without O_NONBLOCK, opening a named pipe would wait for its writer.
      descriptor_(place == kStandardPlace
                      ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : ::open(place.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  struct stat status{};
  if (!descriptor_.is_open() || ::fstat(descriptor(), &status) != 0) fail_on_file(name_, "open");
  is_pipe_ = !S_ISREG(status.st_mode);
  written_at_ = clamp_time(WideTime{status.st_mtim.tv_sec} * kSecond);
  if (is_pipe_) {
    buffer_.keep();
  } else {
    start_ = ::lseek(descriptor(), 0, SEEK_CUR);
  }
  reset_stages();
  if (is_pipe_ && !encoding_ && replaced_bytes != nullptr)
    stages_.push_back({make_mender(*replaced_bytes)});
}

bool is_pipe_place(const std::string& place) {
  struct stat status{};
  const int failed =
      place == kStandardPlace ? ::fstat(STDIN_FILENO, &status) : ::stat(place.c_str(), &status);
  return failed == 0 && !S_ISREG(status.st_mode);
}

void InputFile::reset_stages() {
  stages_.clear();
  if (auto unpacker = make_unpacker(name_, most_held_)) stages_.push_back({std::move(unpacker)});
  if (encoding_) stages_.push_back({make_text_decoder(*encoding_)});
}

bool InputFile::fill(TextBuffer& target, std::size_t stages) {
  if (stages == 0) return read_bytes(target);
  auto& [transcoder, input] = stages_[stages - 1];
  for (;;) {
    std::string_view rest = input.unread();
    const std::size_t count = transcoder->convert(rest, input.ended(), target.prepare());
    const std::size_t used = input.unread().size() - rest.size();
    input.consume(used);
    target.commit(count);
    if (count > 0) return true;
    if (used > 0) continue;
    if (input.ended()) target.end();
    if (input.ended() || !fill(input, stages - 1)) return target.ended();
  }
}

bool InputFile::read_bytes(TextBuffer& target) {
  if (is_pipe_ && !is_readable(descriptor(), 0)) return false;
  const std::span<char> room = target.prepare();
  const ssize_t count = ::read(descriptor(), room.data(), room.size());
  if (count < 0) {
    if (errno == EAGAIN || errno == EINTR) return false;
    fail_on_file(name_, "read");
  }
  target.commit(static_cast<std::size_t>(count));
  bytes_read_ += static_cast<std::size_t>(count);
  if (count == 0) target.end();
  return true;
}

void InputFile::rewind() {
  if (is_pipe_) {
    buffer_.rewind();
    return;
  }
  if (::lseek(descriptor(), start_, SEEK_SET) < 0) fail_on_file(name_, "read");
  buffer_ = {};
  bytes_read_ = 0;
  reset_stages();
}

void InputFile::read_to_end(std::size_t limit) {
  try {
    while (!buffer_.ended() && buffer_.unread().size() <= limit) {
      if (!read()) is_readable(descriptor(), kNoTimeLimit);
    }
  } catch (const TranscodeError& error) {
    throw RunError(printable(name_) + ": " + error.what());
  }
  if (buffer_.unread().size() > limit)
    throw RunError(printable(name_) + ": it is larger than the limit of " +
                   std::to_string(limit >> 20U) + " MiB");
}

std::string read_whole_file(const std::string& place) {
  constexpr std::size_t kLargest = std::size_t{16} << 20U;
  InputFile file(place);
  file.read_to_end(kLargest);
  return std::string(file.buffer().unread());
}

}  // namespace whilst
