#include "adapters/files/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <whilst/error.hpp>

namespace whilst {
namespace {

constexpr int kNoTimeLimit = -1;

bool is_readable(int descriptor, int wait_milliseconds) {
  pollfd request{descriptor, POLLIN, 0};
  return ::poll(&request, 1, wait_milliseconds) > 0;
}

}  // namespace

InputFile::InputFile(const std::string& place)
    : name_(place == kStandardPlace ? "<stdin>" : place),
      // Without O_NONBLOCK, opening a named pipe would wait for its writer.
      descriptor_(place == kStandardPlace
                      ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : ::open(place.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  struct stat status{};
  if (!descriptor_.is_open() || ::fstat(descriptor(), &status) != 0) fail_on_file(name_, "open");
  is_pipe_ = !S_ISREG(status.st_mode);
  if (is_pipe_) {
    buffer_.keep();
  } else {
    start_ = ::lseek(descriptor(), 0, SEEK_CUR);
  }
}

bool InputFile::read() {
  if (is_pipe_ && !is_readable(descriptor(), 0)) return false;
  const std::span<char> room = buffer_.prepare();
  const ssize_t count = ::read(descriptor(), room.data(), room.size());
  if (count < 0) {
    if (errno == EAGAIN || errno == EINTR) return false;
    fail_on_file(name_, "read");
  }
  buffer_.commit(static_cast<std::size_t>(count));
  if (count == 0) buffer_.end();
  return true;
}

void InputFile::rewind() {
  if (is_pipe_) {
    buffer_.rewind();
    return;
  }
  if (::lseek(descriptor(), start_, SEEK_SET) < 0) fail_on_file(name_, "read");
  buffer_ = {};
}

std::string read_whole_file(const std::string& place) {
  constexpr std::size_t kLargest = std::size_t{16} << 20U;
  InputFile file(place);
  while (!file.buffer().ended()) {
    if (!file.read()) is_readable(file.descriptor(), kNoTimeLimit);
    if (file.buffer().unread().size() > kLargest) {
      throw RunError(file.name() + ": it is larger than the limit of 16 MiB");
    }
  }
  return std::string(file.buffer().unread());
}

}  // namespace whilst
