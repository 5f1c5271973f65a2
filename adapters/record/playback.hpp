#pragma once

#include <deque>
#include <set>

#include "adapters/record/recorded_input.hpp"
#include "adapters/record/recording.hpp"
#include "engine/runtime/query_run.hpp"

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
  };

  Playback(const std::filesystem::path& folder, Notify notify);

  const RunDescription& latest_run() const { return recording_.latest_run(); }
  bool is_live() const { return latest_run().is_live; }
  std::uint64_t bytes() const;
  /// Adds the recorded inputs that the script does not declare.
  void declare_inputs(std::vector<sql::Declaration>& declared, const sql::Program& program) const;
  /// Null if it was not recorded. It must then be a file.
  std::shared_ptr<RecordedInput> add_input(const sql::Declaration& declared,
                                           const SourceContext& context);

  /// Once. The files are the inputs that were not recorded, and are read whole at the start.
  Stats run(const Plan& plan, std::span<FileSource* const> files, Options options);

 private:
  const InputDescription* find(const std::string& name) const;
  void read_whole(FileSource& file);
  void play(const Recording::Part& part);
  void see(Entry entry, const RunDescription& run);
  void take(Entry entry);
  void begin_afresh();
  void add_up_stats();
  void pace(const Entry& entry);
  void stop();

  Recording recording_;
  Notify notify_;
  std::vector<std::shared_ptr<RecordedInput>> inputs_;

  const PlannedQuery* plan_ = nullptr;
  Options options_;
  /// By the names in lower case, of those that the query uses.
  std::map<std::string, RecordedInput*> used_;
  std::vector<Entry> of_files_;
  std::optional<QueryRun> run_;
  std::set<ProducerId> open_;
  Stats stats_;
  Time now_ = kAlways;
  bool is_stopped_ = false;
  /// A moment of the recording, and when it was played.
  std::optional<std::pair<Time, std::chrono::steady_clock::time_point>> paced_from_;
};

}  // namespace whilst::record
