#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <unordered_map>
#include <whilst/array.hpp>
#include <whilst/error.hpp>

#include "adapters/io/descriptor.hpp"
#include "adapters/io/transcoder.hpp"

namespace whilst {

/// Thrown when the reader of a pipe has gone, as `head` does once it has enough.
class ReaderGone : public RunError {
 public:
  using RunError::RunError;
};

/// Where text goes. Failures throw RunError.
class OutputFile {
 public:
  /// What is done with a regular file.
  enum class Mode : std::uint8_t {
    /// It is written under no name, or a temporary one, and takes its own only at `commit`, once it
    /// is on disk, so it never stands half written.
    replace,
    append,  ///< It is locked meanwhile, and is begun anew once it has been moved or emptied.
  };

  /// A name that ends in .gz or .zst is packed. `before_writing` is called for a terminal alone.
  explicit OutputFile(const std::string& place, Mode mode = Mode::replace,
                      std::function<void()> before_writing = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes the temporary file, if it is still there.
  ~OutputFile();

  /// Whether nobody sees what is written until `commit`.
  bool is_unseen() const { return !target_.empty(); }
  /// Empty unless it is being written under a temporary name.
  const std::filesystem::path& temporary() const { return temporary_; }

  /// The absolute path of a regular file that is appended to. Otherwise it is empty.
  const std::filesystem::path& appended_to() const { return appended_to_; }
  int descriptor() const { return descriptor_.number(); }

  /// Writes the header, or checks that a file which is appended to has it. A later call writes only
  /// another one, which such a file cannot have.
  void begin_with(std::string_view header);
  Buffer<char>& text() { return text_; }
  void flush();
  void flush_if_full();
  /// Goes on in the file that has its name now, as `flush` does whenever it has text.
  void reopen();
  /// Everything that can fail for lack of space happens here, so that of several files either all
  /// are committed or none.
  void close();
  void commit();

 private:
  void open_temporary();
  void name_temporary();
  void open_to_append(const std::string& place);
  void check_header() const;
  bool has_been_moved() const;
  void pack(bool last);
  void write(std::string_view bytes);
  void sync() const;
  void sync_behind();

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::filesystem::path appended_to_;
  Descriptor descriptor_;
  std::string header_;
  bool has_header_ = false;
  bool is_begun_ = false;
  Buffer<char> text_;
  std::unique_ptr<Transcoder> packer_;
  std::function<void()> before_writing_;
  std::size_t unsynced_bytes_ = 0;
  std::future<void> syncing_;  // Last, so that it ends before the file is closed.
};

/// Throws if a server is appending to the file.
void check_is_not_served(const std::string& place);

/// Absolute, and with no links in it, whether or not it exists.
std::filesystem::path resolved(const std::string& place);

/// Whether the two places are the same pipe, or the same regular file, whether or not it exists
/// yet.
bool same_place(const std::string& a, const std::string& b);

/// The same, for comparing many with each other. It looks each place up once.
class KnownPlaces {
 public:
  bool are_same(const std::string& a, const std::string& b);

 private:
  /// Empty for a device, which any number may share.
  const std::string& identity(const std::string& place);

  std::unordered_map<std::string, std::string> identities_;
};

}  // namespace whilst
