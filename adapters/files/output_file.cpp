#include "adapters/files/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

namespace whilst {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;
constexpr std::size_t kFull = std::size_t{64} * 1024;

/// These name a descriptor that the shell has opened, perhaps to append.
bool names_descriptor(std::string_view place) {
  return place == "/dev/stdout" || place == "/dev/stderr" || place.starts_with("/dev/fd/");
}

bool is_locked(int descriptor) {
  return ::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

[[noreturn]] void refuse_served(const std::string& place) {
  throw RunError(place + ": a server is writing to it; choose another file with -o");
}

/// Some file systems cannot.
bool put_on_disk(int descriptor) { return ::fsync(descriptor) == 0 || errno == EINVAL; }

fs::path temporary_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".whilst-{:08x}{:08x}", random(), random());
}

}  // namespace

void check_is_not_served(const std::string& place) {
  const Descriptor file(::open(place.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (is_locked(file.number())) refuse_served(place);
}

fs::path resolved(const std::string& place) {
  std::error_code error;
  const fs::path path = fs::weakly_canonical(fs::absolute(place, error), error);
  return error ? fs::path(place) : path;
}

OutputFile::OutputFile(const std::string& place, Mode mode, std::function<void()> before_writing)
    : name_(place == kStandardPlace ? "<stdout>" : place), packer_(make_packer(place)) {
  struct stat status{};
  const bool exists = ::stat(place.c_str(), &status) == 0;
  if (place == kStandardPlace) {
    descriptor_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (exists && (!S_ISREG(status.st_mode) || names_descriptor(place))) {
    descriptor_ = Descriptor(::open(place.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  } else if (mode == Mode::append) {
    open_to_append(place);
  } else if (!exists || ::access(place.c_str(), W_OK) == 0) {
    check_is_not_served(place);
    target_ = resolved(place);
    open_temporary();
    if (exists && descriptor_.is_open())
      ::fchmod(descriptor_.number(), status.st_mode & ACCESSPERMS);
  }
  if (!descriptor_.is_open()) fail_on_file(name_, "create");
  if (::isatty(descriptor_.number()) == 1) before_writing_ = std::move(before_writing);
}

void OutputFile::open_temporary() {
  descriptor_ = Descriptor(
      ::open(target_.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, kNewFileMode));
  if (descriptor_.is_open()) return;
  // Some file systems have no files without names.
  const fs::path path = temporary_beside(target_);
  descriptor_ =
      Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode));
  if (descriptor_.is_open()) temporary_ = path;
}

void OutputFile::name_temporary() {
  const fs::path path = temporary_beside(target_);
  const std::string own = fmt::format("/proc/self/fd/{}", descriptor());
  if (::linkat(AT_FDCWD, own.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0)
    fail_on_file(name_, "create");
  temporary_ = path;
}

void OutputFile::open_to_append(const std::string& place) {
  descriptor_ =
      Descriptor(::open(place.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, kNewFileMode));
  if (!descriptor_.is_open()) return;
  appended_to_ = resolved(place);
  if (is_locked(descriptor_.number())) refuse_served(place);
  char last = '\n';
  const off_t size = ::lseek(descriptor_.number(), 0, SEEK_END);
  had_text_ = size > 0 && ::pread(descriptor_.number(), &last, 1, size - 1) == 1;
  // A crash may have cut the last line short.
  if (last != '\n') text_.push_back('\n');
}

void OutputFile::begin_with(std::string_view header) {
  if (!had_text_) {
    text_.append(header);
    return;
  }
  std::string found(header.size(), '\0');
  if (::pread(descriptor_.number(), found.data(), found.size(), 0) < 0) fail_on_file(name_, "read");
  if (found != header)
    throw RunError(name_ + ": cannot add to it: its header is not this output's; move it aside");
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::flush() {
  if (packer_) {
    pack(false);
    return;
  }
  const std::string_view bytes(text_.data(), text_.size());
  text_.clear();
  write(bytes);
}

void OutputFile::pack(bool last) {
  std::string_view rest(text_.data(), text_.size());
  text_.clear();
  std::vector<char> packed(kFull);
  for (std::size_t count = 1; count > 0 || !rest.empty();) {
    count = packer_->convert(rest, last, packed);
    write({packed.data(), count});
  }
}

void OutputFile::write(std::string_view bytes) {
  if (before_writing_ && !bytes.empty()) before_writing_();
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = ::write(descriptor_.number(), rest.data(), rest.size());
    if (count >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd request{descriptor_.number(), POLLOUT, 0};
      ::poll(&request, 1, -1);
    } else if (errno == EPIPE) {
      throw ReaderGone(name_ + ": cannot write: its reader has gone");
    } else if (errno != EINTR) {
      fail_on_file(name_, "write");
    }
  }
}

void OutputFile::flush_if_full() {
  if (text_.size() >= kFull) flush();
}

void OutputFile::close() {
  packer_ ? pack(true) : flush();
  if (!target_.empty() && !put_on_disk(descriptor())) fail_on_file(name_, "write");
  if (!target_.empty() && temporary_.empty()) name_temporary();
  if (::close(descriptor_.release()) != 0) fail_on_file(name_, "write");
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_on_file(name_, "create");
  temporary_.clear();
  // A folder that may be written to and not read cannot be opened.
  const Descriptor folder(
      ::open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open() && !put_on_disk(folder.number())) fail_on_file(name_, "write");
}

bool same_place(const std::string& a, const std::string& b) {
  if (a == kStandardPlace || b == kStandardPlace) return a == b;
  std::error_code ignored;
  return resolved(a) == resolved(b) && !fs::is_character_file(a, ignored);
}

}  // namespace whilst
