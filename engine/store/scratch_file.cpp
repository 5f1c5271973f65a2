#include "engine/store/scratch_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): none sets.
  return chosen == nullptr || *chosen == '\0' ? "/tmp" : chosen;
}

}  // namespace

ScratchFile::ScratchFile(const std::string& folder)
    : folder_(folder.empty() ? temporary_folder() : folder) {
  std::string path = folder_ + "/whilst-XXXXXX";
  descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail("create");
  ::unlink(path.c_str());
}

ScratchFile::~ScratchFile() { ::close(descriptor_); }

void ScratchFile::append(std::string_view bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) fail("write");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::string ScratchFile::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  if (::pread(descriptor_, bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes))
    fail("read");
  return bytes;
}

void ScratchFile::fail(std::string_view action) const {
  const std::string cause = std::generic_category().message(errno);
  throw RunError(
      fmt::format("{}: cannot {} a temporary file, to sort in: {}; TMPDIR chooses the folder",
                  printable(folder_), action, cause));
}

}  // namespace whilst
