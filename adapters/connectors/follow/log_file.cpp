#include "adapters/connectors/follow/log_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "adapters/io/input_file.hpp"
#include "adapters/io/transcoder.hpp"
#include "engine/store/frames.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

Time time_of(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

FileStatus status_of(const struct stat& status) {
  return {status.st_ino, static_cast<std::uint64_t>(status.st_size), time_of(status.st_mtim),
          status.st_nlink > 0};
}

Descriptor unpacked_copy(const std::string& path) {
  const std::string folder = std::filesystem::temp_directory_path();
  Descriptor copy(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!copy.is_open()) fail_on_file(path, "unpack");
  InputFile packed(path);
  try {
    while (packed.read() && !packed.buffer().unread().empty()) {
      const std::string_view text = packed.buffer().unread();
      if (::write(copy.number(), text.data(), text.size()) != std::ssize(text))
        fail_on_file(path, "unpack");
      packed.buffer().consume(text.size());
    }
  } catch (const TranscodeError& error) {
    throw RunError(printable(path) + ": " + error.what());
  }
  struct stat status{};
  ::fstat(packed.descriptor(), &status);
  ::futimens(copy.number(), std::array{status.st_atim, status.st_mtim}.data());
  return copy;
}

}  // namespace

std::optional<FileStatus> FileStatus::of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status_of(status);
}

LogFile::LogFile(const std::string& path)
    : path_(path),
      descriptor_(is_packed(path) ? unpacked_copy(path)
                                  : Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC))) {
  if (!descriptor_.is_open()) fail_on_file(path, "open");
}

FileStatus LogFile::status() const {
  struct stat status{};
  if (::fstat(descriptor_.number(), &status) != 0) fail_on_file(path_, "read");
  return status_of(status);
}

std::string LogFile::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t count =
      ::pread(descriptor_.number(), bytes.data(), size, static_cast<off_t>(offset));
  if (count < 0) fail_on_file(path_, "read");
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

bool LogFile::continues(const Bookmark& mark) const {
  const std::size_t checked = std::min<std::uint64_t>(mark.offset, Bookmark::kCheckedBytes);
  return read(0, mark.head.size()) == mark.head &&
         (checked == 0 || checksum(read(mark.offset - checked, checked)) == mark.checksum);
}

bool LogFile::begins_like(const Bookmark& mark) const {
  const std::string head = read(0, mark.head.size());
  return !head.empty() && mark.head.starts_with(head);
}

}  // namespace whilst
