#include "adapters/io/output_file.hpp"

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
constexpr std::size_t kLeastBytesToSync = std::size_t{8} << 20U;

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

/// A folder that may be written to and not read cannot be opened.
bool put_name_on_disk(const fs::path& file) {
  const Descriptor folder(::open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return !folder.is_open() || put_on_disk(folder.number());
}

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
  if (!descriptor_.is_open()) fail_on_file(name_, "create");
  appended_to_ = resolved(place);
  is_begun_ = false;
  if (is_locked(descriptor_.number())) refuse_served(place);
}

void OutputFile::begin_with(std::string_view header) {
  const bool had_one = std::exchange(has_header_, true);
  if (had_one && header == header_) return;
  if (had_one && !appended_to_.empty())
    throw RunError(name_ + ": its header would change; give the output another file");
  header_ = header;
  appended_to_.empty() ? text_.append(header) : check_header();
}

void OutputFile::check_header() const {
  std::string found(header_.size(), '\0');
  const ssize_t count = ::pread(descriptor(), found.data(), found.size(), 0);
  if (count < 0) fail_on_file(name_, "read");
  if (count > 0 && found != header_)
    throw RunError(name_ + ": cannot add to it: its header is not this output's; move it aside");
}

bool OutputFile::has_been_moved() const {
  struct stat own{};
  struct stat named{};
  ::fstat(descriptor(), &own);
  return ::stat(appended_to_.c_str(), &named) != 0 || named.st_ino != own.st_ino ||
         named.st_dev != own.st_dev;
}

void OutputFile::reopen() {
  if (appended_to_.empty()) return;
  if (has_been_moved()) {
    // No later checkpoint syncs the old file, or the new one's name.
    sync();
    open_to_append(appended_to_.string());
    if (!put_name_on_disk(appended_to_)) fail_on_file(name_, "create");
    check_header();
  }
  const off_t size = ::lseek(descriptor(), 0, SEEK_END);
  char last = '\n';
  if (size == 0) {
    write(header_);
  } else if (!is_begun_ && ::pread(descriptor(), &last, 1, size - 1) == 1 && last != '\n') {
    // A crash may have cut the last line short.
    write("\n");
  }
  is_begun_ = true;
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::flush() {
  if (packer_) {
    pack(false);
    return;
  }
  if (!is_begun_ || !text_.empty()) reopen();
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
  unsynced_bytes_ += bytes.size();
  if (!target_.empty() && unsynced_bytes_ >= kLeastBytesToSync) sync_behind();
}

/// The disk works while the run does, so `close` has little to wait for.
void OutputFile::sync_behind() {
  if (syncing_.valid()) {
    if (syncing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    syncing_.get();
  }
  unsynced_bytes_ = 0;
  syncing_ = std::async(std::launch::async, &OutputFile::sync, this);
}

void OutputFile::sync() const {
  if (!put_on_disk(descriptor())) fail_on_file(name_, "write");
}

void OutputFile::flush_if_full() {
  if (text_.size() >= kFull) flush();
}

void OutputFile::close() {
  packer_ ? pack(true) : flush();
  if (!target_.empty()) sync();
  // The system tells only one of two syncs of a failure.
  if (syncing_.valid()) syncing_.get();
  if (!target_.empty() && temporary_.empty()) name_temporary();
  if (::close(descriptor_.release()) != 0) fail_on_file(name_, "write");
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_on_file(name_, "create");
  temporary_.clear();
  if (!put_name_on_disk(target_)) fail_on_file(name_, "write");
}

bool same_place(const std::string& a, const std::string& b) { return KnownPlaces().are_same(a, b); }

bool KnownPlaces::are_same(const std::string& a, const std::string& b) {
  const std::string& own = identity(a);
  return !own.empty() && own == identity(b);
}

const std::string& KnownPlaces::identity(const std::string& place) {
  const auto [entry, is_new] = identities_.try_emplace(place, place);
  if (!is_new || place == kStandardPlace) return entry->second;
  std::error_code unknown;
  return entry->second = fs::is_character_file(place, unknown) ? "" : resolved(place).string();
}

}  // namespace whilst
