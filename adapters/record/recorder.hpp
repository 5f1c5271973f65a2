#pragma once

#include "adapters/record/recording.hpp"
#include "adapters/record/trim.hpp"
#include "adapters/store/log_writer.hpp"

namespace whilst::record {

/// Adds a run to a recording. Failures throw RunError.
class Recorder : public detail::Journal {
 public:
  struct Start {
    RunDescription run;
    /// With a restart, the number of the first entry that the state does not have.
    store::Mark first;
    bool is_restart = false;
    std::size_t most_pending;
    Notify notify;
    std::function<void(std::exception_ptr)> on_error{};
  };

  /// Takes the folder, and checks that it can be added to. Nothing in it changes until `start`.
  Recorder(store::Disk& disk, RecordOptions options, bool is_live);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  /// Writes what it can, since a run that has failed is one that is worth replaying.
  ~Recorder() override;

  void start(Start start);
  void note(const Entry& entry) override;
  /// What comes next is of another script.
  void switch_to(RunDescription run, Time now);
  store::LogWriter& writer() { return *writer_; }
  const std::filesystem::path& folder() const { return folder_.path(); }

  // For a reader on any thread that is to catch up with the run.

  /// From now on it keeps the entries in memory too. Returns the number of the first.
  std::uint64_t begin_copying();
  /// Those since the last call, packed. Nothing if they were too many, which ends the copying.
  std::optional<std::string> take_copied();
  void end_copying();

 private:
  RecordOptions options_;
  store::Folder folder_;
  std::uint64_t next_segment_ = 1;
  std::optional<store::Segment> last_segment_;
  std::vector<InputDescription> inputs_;
  std::mutex mutex_;  // For these two.
  std::uint64_t next_entry_ = 0;
  std::optional<std::string> copied_;
  std::size_t most_copied_ = 0;
  Packer packer_;
  std::optional<store::LogWriter> writer_;
};

}  // namespace whilst::record
