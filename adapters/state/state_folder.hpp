#pragma once

#include <atomic>
#include <whilst/runtime.hpp>

#include "adapters/job/checkpointed.hpp"
#include "adapters/store/log_writer.hpp"
#include "engine/store/pack.hpp"

namespace whilst::serve {

/// All that a server knew at one moment.
struct SavedServer {
  /// The log of what came after it begins with this segment, and this entry.
  std::uint64_t segment = 0;
  std::uint64_t entry = 0;
  /// Whether it was written at a shutdown, so that the sinks have nothing of its query's after it.
  bool has_stopped = false;
  /// By the connector's name, a slash, and the name of the input or output.
  std::map<std::string, Snapshot> parts{};
  /// By the outputs' names.
  std::map<std::string, Time> ctis{};
  /// A blob with a lesser number is of no use, unless a part lists it.
  std::uint64_t next_blob = 0;
  /// The StoredScript, packed. Empty in version 1.
  std::string script{};
  /// How many reloads the state has been through.
  std::uint64_t revision = 0;
  std::optional<Checkpoint> query{};

  /// All but `query`.
  auto fields() {
    return std::tie(segment, entry, has_stopped, parts, ctis, next_blob, script, revision);
  }
};

/// The files of `--state`: a checkpoint, the log of what came after it, and connectors' blobs.
/// Failures throw RunError.
class StateFolder : public StateStore {
 public:
  /// The calls by which `read_log` gives what is in it.
  struct Reader {
    std::function<void(Entry)> on_entry;
    std::function<void(const std::string& output, std::string_view note)> on_note;
  };

  /// Takes the folder, and checks every file in it. Nothing changes until `start_log`.
  StateFolder(store::Disk& disk, const std::filesystem::path& path);

  store::Disk& disk() const override { return folder_.disk(); }
  const std::filesystem::path& path() const override { return folder_.path(); }
  std::uint64_t put_blob(std::string_view bytes) override;
  std::string read_blob(std::uint64_t number) const override;
  std::uint64_t next_blob() const { return next_blob_; }

  std::string name() const { return printable(path().string()); }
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
  static std::string pack_note(const std::string& output, std::string_view note);

  /// Commits its parts, writes it, and removes all that it makes needless. Returns its size.
  std::size_t save(const SavedServer& saved);

 private:
  void check_is_new() const;
  std::filesystem::path segment_file(std::uint64_t number) const;
  void remove_needless(const SavedServer& saved) const;

  store::Folder folder_;
  std::optional<SavedServer> found_;
  std::vector<std::uint64_t> segments_;
  std::uint64_t first_entry_ = 0;
  std::string tear_;
  std::atomic<std::uint64_t> next_blob_ = 1;
  std::optional<store::LogWriter> log_;
};

/// It changes nothing, and a server may be using the folder. Throws RunError.
SavedServer read_checkpoint(const std::filesystem::path& folder);

inline constexpr store::LogFormat kLogFormat{{"write-ahead log", "WHILSTWL", 2}, "log"};

/// The server's frame of a checkpoint in format version 1, which had fields for each connector.
SavedServer migrate_version_1(std::string_view frame, const Checkpoint& query);

}  // namespace whilst::serve
