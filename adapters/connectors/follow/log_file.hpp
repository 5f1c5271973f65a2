#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <whilst/time.hpp>

#include "adapters/io/descriptor.hpp"

namespace whilst {

/// How far one followed file has been taken in, and how to know it again under any name.
struct Bookmark {
  static constexpr std::size_t kHeadBytes = 1024;
  static constexpr std::size_t kCheckedBytes = 256;

  /// Where it was first found, and where it is now.
  std::string name{};
  std::string path{};
  std::uint64_t inode = 0;
  /// Its first bytes.
  std::string head{};
  /// Where the next record begins, and the checksum of the bytes just before that.
  std::uint64_t offset = 0;
  std::uint64_t checksum = 0;
  std::int64_t line = 1;
  /// When the file had last been written to, as of the last time that all of it was taken in.
  Time modified = kAlways;

  /// Where `name` led, if that was a link.
  std::string target{};
  /// Of delimited text: its own, or until it shows one, that of the file which had its name before.
  std::string header{};

  auto fields() {
    return std::tie(name, path, inode, head, offset, checksum, line, modified, target, header);
  }
};

struct FileStatus {
  std::uint64_t inode;
  std::uint64_t size;
  Time modified;
  /// False once it has been removed.
  bool has_name;

  /// Nothing unless a regular file is there.
  static std::optional<FileStatus> of(const std::string& path);
};

/// An open file that another program may be writing. Failures throw RunError.
class LogFile {
 public:
  /// A packed file is unpacked into one with no name.
  explicit LogFile(const std::string& path);

  const std::string& path() const { return path_; }
  FileStatus status() const;
  /// Fewer bytes where it ends sooner.
  std::string read(std::uint64_t offset, std::size_t size) const;
  /// Whether it has all that had been taken in, at the same place.
  bool continues(const Bookmark& mark) const;
  /// Whether it is not empty, and begins the same for as far as both go.
  bool begins_like(const Bookmark& mark) const;

 private:
  std::string path_;
  Descriptor descriptor_;
};

}  // namespace whilst
