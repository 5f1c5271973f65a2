#pragma once

#include <sys/types.h>

#include <filesystem>
#include <span>
#include <vector>
#include <whilst/error.hpp>

#include "adapters/io/descriptor.hpp"
#include "engine/text/wording.hpp"

// Files that must outlast a crash. Failures throw RunError, with the file's name.

namespace whilst::store {

/// The system calls on which that depends. Tests replace them, to make them fail.
class Disk {
 public:
  Disk() = default;
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  virtual ~Disk() = default;

  virtual ssize_t write(int descriptor, std::string_view bytes);
  /// Of a file or a folder.
  virtual int sync(int descriptor);
};

class File {
 public:
  /// The flags are those of `open`.
  File(Disk& disk, const std::filesystem::path& path, int flags);

  int descriptor() const { return descriptor_.number(); }
  void write(std::string_view bytes);
  void sync();
  void truncate(std::uint64_t size);

 private:
  Disk* disk_;
  std::string name_;
  Descriptor descriptor_;
};

/// A folder that this process alone writes to, from any of its threads.
class Folder {
 public:
  /// Makes it if it is not there. Throws if another process has it.
  Folder(Disk& disk, std::filesystem::path path);

  Disk& disk() const { return disk_; }
  const std::filesystem::path& path() const { return path_; }

  /// The file takes its name only when all the pieces are on disk.
  void put(const std::string& name, std::span<const std::string_view> pieces);
  void put(const std::string& name, std::string_view bytes) { put(name, {&bytes, 1}); }
  void remove(const std::string& name) const;
  /// Removes what a crash has left of a `put`.
  void tidy() const;

 private:
  Disk& disk_;
  std::filesystem::path path_;
  File self_;
};

void sync_folder(Disk& disk, const std::filesystem::path& folder);
/// With those above it, as far as they are missing. Anyone may read them.
void make_folders(Disk& disk, const std::filesystem::path& folder);

/// As in "log-0000000012".
std::string numbered_name(std::string_view stem, std::uint64_t number);
/// Of the folder's files with such names, ascending.
std::vector<std::uint64_t> numbers_in(const std::filesystem::path& folder, std::string_view stem);

/// Fewer bytes where the file ends sooner.
std::string read_part(const std::filesystem::path& file, std::uint64_t offset = 0,
                      std::size_t size = SIZE_MAX);

/// Runs `read`, and puts the file's name before the message of any RunError.
template <class Read>
auto blame_file(const std::filesystem::path& file, Read read) {
  try {
    return read();
  } catch (const RunError& error) {
    throw RunError(printable(file.string()) + ": " + error.what());
  }
}

}  // namespace whilst::store
