#pragma once

#include <atomic>
#include <whilst/checkpoint.hpp>

#include "adapters/connectors/file/file_mark.hpp"
#include "adapters/connectors/file/taken_files.hpp"
#include "adapters/connectors/reload/row_schedule.hpp"
#include "adapters/connectors/webhook/outbox.hpp"
#include "adapters/store/log_writer.hpp"

namespace whilst::serve {

/// All that a server knew at one moment. The maps go by the names of inputs and outputs.
struct SavedServer {
  /// The log of what came after it begins with this segment, and this entry.
  std::uint64_t segment = 0;
  std::uint64_t entry = 0;
  /// Whether it was written at a shutdown, so that the files have nothing of its query's after it.
  bool has_stopped = false;
  std::vector<FileMark> files{};
  std::map<std::string, TakenRows> reloads{};
  std::map<std::string, Outbox::Contents> webhooks{};
  std::map<std::string, Time> ctis{};
  /// A file of posts with a lesser number is of no use, unless it is among `webhooks`.
  std::uint64_t next_posts = 0;
  std::optional<Checkpoint> query{};
  /// It is stored after the others, and version 1 has none.
  std::map<std::string, TakenFiles> inputs{};
  /// Not stored.
  bool is_of_version_1 = false;

  /// All before `query`.
  auto fields() {
    return std::tie(segment, entry, has_stopped, files, reloads, webhooks, ctis, next_posts);
  }
};

/// The files of `--state`: a checkpoint, the log of what came after it, and webhooks' backlogs.
/// Failures throw RunError.
class StateFolder {
 public:
  /// The calls by which `read_log` gives what is in it.
  struct Reader {
    std::function<void(Entry)> on_entry;
    std::function<void(const std::string& output, std::string_view lines)> on_posts;
  };

  /// Takes the folder, and checks every file in it. Nothing changes until `start_log`.
  StateFolder(store::Disk& disk, const std::filesystem::path& path);

  store::Disk& disk() const { return folder_.disk(); }
  std::string name() const { return printable(folder_.path().string()); }
  /// Nothing in a new folder.
  std::optional<SavedServer>& found() { return found_; }
  /// What there is to say of the log's torn tail, or nothing.
  const std::string& tear() const { return tear_; }
  /// Returns the number of the entry that is to come next.
  std::uint64_t read_log(const Reader& reader) const;

  /// Returns the number of the new segment.
  std::uint64_t start_log(store::LogWriter::Options options, store::Mark first);
  bool has_log() const { return log_.has_value(); }
  store::LogWriter& log() { return *log_; }
  void close_log() { log_.reset(); }
  /// As they go in the log.
  static void pack_entry(const Entry& entry, Packer& out);
  static std::string pack_posts(const std::string& output, std::string_view lines);

  /// Syncs its files, writes it, and removes all that it makes needless. Returns its size.
  std::size_t save(SavedServer saved);

  /// For any thread. Returns the file's number.
  std::uint64_t put_posts(const Outbox::Posts& posts);
  Outbox::Posts read_posts(std::uint64_t number) const;
  std::uint64_t next_posts() const { return next_posts_; }

 private:
  void load();
  void check_is_new() const;
  std::filesystem::path segment_file(std::uint64_t number) const;
  void remove_needless(const SavedServer& saved) const;

  store::Folder folder_;
  std::optional<SavedServer> found_;
  std::vector<std::uint64_t> segments_;
  std::uint64_t first_entry_ = 0;
  std::string tear_;
  std::atomic<std::uint64_t> next_posts_ = 1;
  std::optional<store::LogWriter> log_;
};

inline constexpr store::LogFormat kLogFormat{{"write-ahead log", "WHILSTWL", 2}, "log"};

}  // namespace whilst::serve
