#include "adapters/store/disk.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "engine/text/numbers.hpp"

namespace whilst::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnfinished = ".whilst-unfinished";
constexpr mode_t kNewFileMode = 0666;

/// It holds what senders sent, so at first only its owner may look inside.
fs::path made(Disk& disk, const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder, error)) return folder;
  fs::create_directories(folder, error);
  errno = error.value();
  if (error || ::chmod(folder.c_str(), S_IRWXU) != 0) fail_on_file(folder.string(), "create");
  File(disk, folder / "..", O_RDONLY).sync();
  return folder;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder, error))
    names.push_back(entry.path().filename());
  errno = error.value();
  if (error) fail_on_file(folder.string(), "open");
  return names;
}

}  // namespace

ssize_t Disk::write(int descriptor, std::string_view bytes) {
  return ::write(descriptor, bytes.data(), bytes.size());
}

int Disk::sync(int descriptor) { return ::fsync(descriptor); }

File::File(Disk& disk, const fs::path& path, int flags)
    : disk_(&disk),
      name_(path),
      descriptor_(::open(path.c_str(), flags | O_CLOEXEC, kNewFileMode)) {
  if (!descriptor_.is_open()) fail_on_file(name_, (flags & O_CREAT) != 0 ? "create" : "open");
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = disk_->write(descriptor(), bytes);
    if (count < 0) fail_on_file(name_, "write");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

/// There is no second try, since the system may have dropped the pages that it could not write.
void File::sync() {
  if (disk_->sync(descriptor()) != 0) fail_on_file(name_, "sync");
}

void File::truncate(std::uint64_t size) {
  if (::ftruncate(descriptor(), static_cast<off_t>(size)) != 0) fail_on_file(name_, "truncate");
}

Folder::Folder(Disk& disk, fs::path path)
    : disk_(disk), path_(std::move(path)), self_(disk, made(disk, path_), O_RDONLY | O_DIRECTORY) {
  if (::flock(self_.descriptor(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) fail_on_file(path_.string(), "lock");
  throw RunError(printable(path_.string()) + ": the folder is in use by another process");
}

void Folder::put(const std::string& name, std::span<const std::string_view> pieces) {
  const std::string unfinished = name + std::string(kUnfinished);
  try {
    File file(disk_, path_ / unfinished, O_WRONLY | O_CREAT | O_TRUNC);
    for (const std::string_view piece : pieces) file.write(piece);
    file.sync();
  } catch (const RunError&) {
    remove(unfinished);
    throw;
  }
  if (::rename((path_ / unfinished).c_str(), (path_ / name).c_str()) != 0)
    fail_on_file((path_ / name).string(), "create");
  self_.sync();
}

void Folder::remove(const std::string& name) const {
  if (::unlink((path_ / name).c_str()) != 0 && errno != ENOENT)
    fail_on_file((path_ / name).string(), "remove");
}

void Folder::tidy() const {
  for (const std::string& name : names_in(path_)) {
    if (name.ends_with(kUnfinished)) remove(name);
  }
}

void sync_folder(Disk& disk, const std::filesystem::path& folder) {
  File(disk, folder, O_RDONLY | O_DIRECTORY).sync();
}

void make_folders(Disk& disk, const std::filesystem::path& folder) {
  std::error_code unknown;
  if (is_directory(folder, unknown) || !folder.has_relative_path()) return;
  make_folders(disk, folder.parent_path());
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST)
    fail_on_file(folder.string(), "make the folder");
  sync_folder(disk, folder.parent_path());
}

std::string numbered_name(std::string_view stem, std::uint64_t number) {
  return fmt::format("{}-{:010}", stem, number);
}

std::vector<std::uint64_t> numbers_in(const fs::path& folder, std::string_view stem) {
  std::vector<std::uint64_t> numbers;
  for (const std::string& name : names_in(folder)) {
    const auto number =
        static_cast<std::uint64_t>(parse_integer(name.substr(name.rfind('-') + 1)).value_or(0));
    if (name == numbered_name(stem, number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::string read_part(const fs::path& file, std::uint64_t offset, std::size_t size) {
  const Descriptor descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!descriptor.is_open() || ::fstat(descriptor.number(), &status) != 0)
    fail_on_file(file.string(), "open");
  const auto length = static_cast<std::uint64_t>(status.st_size);
  std::string bytes(std::min(size, length - std::min(length, offset)), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pread(descriptor.number(), &bytes[done], bytes.size() - done,
                                  static_cast<off_t>(offset + done));
    if (count < 0) fail_on_file(file.string(), "read");
    if (count == 0) bytes.resize(done);
    done += static_cast<std::size_t>(count);
  }
  return bytes;
}

}  // namespace whilst::store
