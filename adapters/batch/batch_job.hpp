#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <whilst/data_frame.hpp>
#include <whilst/runtime.hpp>

#include "adapters/batch/attempt.hpp"
#include "adapters/batch/earlier_scripts.hpp"
#include "adapters/batch/frame_sink.hpp"
#include "adapters/connectors/file/file_outputs.hpp"
#include "adapters/connectors/file/file_source.hpp"
#include "adapters/connectors/folder/folder_sink.hpp"
#include "adapters/job/bindings.hpp"
#include "adapters/pages/timeline_page.hpp"
#include "adapters/record/playback.hpp"
#include "adapters/record/recorder.hpp"
#include "engine/exec/trace.hpp"

namespace whilst {

/// An input that is in memory.
struct FrameInput {
  std::string name;
  DataFrame frame;
  /// As ColumnSource takes it.
  std::string index{};
};

/// What a BatchJob needs to know before it plans.
struct BatchSetup {
  PlanOptions plan{};
  Observer observer;
  /// The inputs that it has are read from there, and not from their places.
  std::optional<std::filesystem::path> recording{};
  std::optional<std::size_t> memory_limit{};
  /// By default every core, and for a recording's query as many as it had.
  std::optional<std::size_t> threads{};
  /// Whether the plan has a node for each view.
  bool names_views = false;
  /// If not, the outputs are computed, and go nowhere.
  bool writes_results = true;
  /// For `run_batch`: how many of a file's first events its types are at first inferred from.
  std::size_t sample_events = 8192;
  /// Whether a replay of the script that a server ran last runs its earlier ones too.
  bool follows_reloads = true;
  /// Whether the script is known to be a server's, though it may have no address.
  bool is_served_script = false;
  /// As in Job::Policy.
  std::vector<sql::Name> shown{};
  /// They take the place of any files that the script has for them.
  std::vector<FrameInput> frames{};
  /// If set, it is given each output that has no place, once the run has succeeded.
  std::function<void(const OutputFormat&, DataFrame)> on_frame{};
  /// The program's own, beside the library's. Their inputs end, and their outputs are committed.
  std::vector<Connector> connectors{};
};

struct BatchOptions {
  /// By default, a recording's own.
  std::optional<std::size_t> batch_size{};
  /// Where late and bad records go. It is kept when one of them fails the run.
  std::optional<sql::Name> rejects{};
  /// Told of each of them that does not.
  std::function<void(const Reject&)> on_reject{};
  /// Told of each temporary file, which is left behind if the process is killed.
  std::function<void(const std::filesystem::path&)> on_temporary{};
  /// Where to record this run.
  std::optional<record::RecordOptions> record{};
  /// For a recording that is read: how many times faster than it was made.
  std::optional<double> speed{};
  /// Where to write a page that draws the run. The plan should name its views.
  std::optional<sql::Name> timeline{};
  /// In place of that: it is given the page.
  std::function<void(std::string)> on_timeline{};
  /// To be filled by the run. There is no page with a trace.
  Trace* trace = nullptr;
  Profile* profile = nullptr;
  /// How many of a recording's entries to play. It is set to the number that were.
  std::uint64_t* entries = nullptr;
};

/// A script over files, pipes or a recording. Mistakes in the script or the bindings throw
/// QueryError, and trouble with the data or the files throws RunError.
class BatchJob {
 public:
  /// Infers the inputs' columns and plans the query. Nothing is written yet.
  BatchJob(SourceText script, const Bindings& bindings, BatchSetup setup,
           Attempt* attempt = nullptr);
  BatchJob(const BatchJob&) = delete;
  BatchJob& operator=(const BatchJob&) = delete;
  ~BatchJob() = default;

  const Plan& plan() const { return job_.plan(); }
  const sql::Program& program() const { return job_.program(); }
  const std::vector<sql::Declaration>& inputs() const { return job_.inputs(); }
  bool is_live() const { return playback_ != nullptr && playback_->is_live(); }
  /// One for each output, in order.
  const std::vector<const OutputFormat*>& formats() const { return formats_; }

  /// Once, to the end of the inputs. Output files appear only if it succeeds.
  Stats run(const BatchOptions& options);

 private:
  void declare_frames(std::vector<sql::Declaration>& inputs) const;
  std::shared_ptr<Source> make_source(const sql::Declaration& input);
  std::optional<Sampling> sampling() const;
  void infer_schemas();
  /// Whether something of that size may be shown now. If too much has been held back, it first
  /// reads the files through.
  bool may_show(std::size_t bytes);
  void settle();
  bool is_trial(bool is_served_script) const;
  void tell_of_spared_files(const Bindings& bindings) const;
  void follow_reloads(const Bindings& bindings);
  void redirect(std::span<sql::BoundOutput> outputs) const;
  Job::Sinks make_sink(const sql::BoundOutput& output, std::span<const sql::BoundOutput> all);
  /// They hold some batches each, which a small memory limit has no room for.
  bool has_threads_for_text() const;
  std::size_t query_threads(bool are_stated) const;
  std::size_t batch_size(const BatchOptions& options) const;
  void begin_reading(bool is_inferring);
  void note_read(std::uint64_t bytes);
  void check_inputs() const;
  void warn() const;
  void commit();
  void start_recording(const record::RecordOptions& options, std::size_t batch_size);
  Stats feed(const BatchOptions& options, Trace* trace);

  std::string script_name_;
  Attempt* attempt_;
  std::size_t held_bytes_ = 0;
  Observer observer_;
  std::optional<std::size_t> memory_limit_;
  ReadProgress progress_{};
  std::atomic<std::uint64_t> bytes_read_ = 0;
  std::thread::id own_thread_ = std::this_thread::get_id();
  bool writes_results_;
  std::vector<FrameInput> frames_;
  std::function<void(const OutputFormat&, DataFrame)> on_frame_;
  std::vector<Connector> connectors_;
  /// Whether an input never ends, so that files must be written as results come.
  bool is_endless_ = false;
  /// For decoding and encoding. It outlives all that gives it work.
  std::unique_ptr<Executor> pool_;
  Job job_;
  std::unique_ptr<record::Playback> playback_;
  std::size_t threads_;
  std::size_t query_threads_;
  std::optional<FileOutputs> outputs_;
  std::vector<std::shared_ptr<FolderSink>> folders_;
  std::vector<std::shared_ptr<FrameSink>> frame_sinks_;
  /// Of the outputs whose sinks do not keep theirs.
  std::deque<OutputFormat> other_formats_;
  std::vector<std::shared_ptr<Sink>> connected_;
  std::vector<const OutputFormat*> formats_;
  std::optional<EarlierScripts> earlier_scripts_;
  std::vector<record::Playback::Stage> stages_;
  SkippedRows skipped_;
  store::Disk disk_;
  std::optional<record::Recorder> recorder_;
};

/// Runs a BatchJob on types that are inferred from samples, and starts again in the rare case that
/// the whole files have others. So it gives what a BatchJob does, and reads most files only once.
Stats run_batch(const SourceText& script, const Bindings& bindings, const BatchSetup& setup,
                const BatchOptions& options);

}  // namespace whilst
