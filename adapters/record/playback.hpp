#pragma once

#include "adapters/connectors/file/file_source.hpp"
#include "adapters/record/backfill.hpp"

namespace whilst::record {

/// Feeds a query from a recording: the same entries in the same order, by the recorded clock.
class Playback {
 public:
  struct Options {
    RuntimeOptions runtime;
    bool keep_text = false;
    /// How many times faster than it was recorded. Without it, as fast as it can.
    std::optional<double> speed{};
    std::function<void()> before_waiting{};
    /// Told of each so many bytes of the recording.
    std::function<void(std::uint64_t)> on_read{};
    /// Whether a recording that a server has not stopped leaves its open results open.
    bool leaves_open = false;
    /// If set, how many entries to play at most. It is set to the number that were.
    std::uint64_t* entries = nullptr;
  };

  /// A script, for the segments from one on.
  struct Stage {
    const Job* job;
    Plan plan;
    /// The one at which it takes over.
    std::size_t segment = 0;
  };

  Playback(const std::filesystem::path& folder, Notify notify);

  const Recording& recording() const { return recording_; }
  /// The segments with which a server began to run another script, the first among them. Empty if
  /// it was never reloaded.
  std::vector<std::size_t> changes_of_script() const;

  const RunDescription& latest_run() const { return recording_.latest_run(); }
  bool is_live() const { return latest_run().is_live; }
  std::uint64_t bytes() const;
  /// Adds the recorded inputs that the script does not declare.
  void declare_inputs(std::vector<sql::Declaration>& declared, const sql::Program& program) const;
  /// Null if it was not recorded. It must then be a file.
  std::shared_ptr<RecordedInput> make_input(const sql::Declaration& declared,
                                            const SourceContext& context) const;

  /// Once. The inputs that were not recorded are files, and are read whole at the start.
  Stats run(std::span<const Stage> stages, Options options);

 private:
  void enter(const Stage& stage);
  void reload(const Stage& stage);
  void read_whole(FileInput& file, const PlannedQuery& plan);
  void play(const Recording::Part& part, const std::set<std::string>& superseded);
  void begin_afresh();
  void add_up_stats();
  void pace(const Entry& entry);
  void stop();

  Recording recording_;
  Notify notify_;
  Options options_;
  bool follows_reloads_ = false;
  std::vector<Entry> of_files_;
  Player player_;
  Stats stats_;
  std::uint64_t played_ = 0;
  /// A moment of the recording, and when it was played.
  std::optional<std::pair<Time, std::chrono::steady_clock::time_point>> paced_from_;
};

}  // namespace whilst::record
