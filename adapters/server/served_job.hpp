#pragma once

#include "adapters/connectors/file/file_marks.hpp"
#include "adapters/connectors/file/file_outputs.hpp"
#include "adapters/live/broadcast.hpp"
#include "adapters/live/text_source.hpp"
#include "adapters/state/recovery.hpp"

namespace whilst::serve {

/// A job as a server binds it: for live inputs, with every connector. Nothing listens yet, and
/// nothing is written. Mistakes throw QueryError, and trouble with its files RunError.
class ServedJob {
 public:
  struct Options {
    PlanOptions plan;
    /// Then each output is also a stream of events.
    bool has_http;
    Notify notify;
    std::optional<std::size_t> memory_limit{};
    std::optional<std::string> rejects{};
    Generations generations{};
    /// It goes on with those of these jobs' sources and sinks that it can.
    const ServedJob* sources_from = nullptr;
    const ServedJob* sinks_from = nullptr;
    /// Whether the first of those has this very script, and has yet to start.
    bool takes_all_sources = false;
    /// If set, it is this script of an earlier run, whose sources are not opened.
    const StoredScript* stored = nullptr;
  };

  /// A source or a sink, which may be older than the job.
  struct Member {
    /// The connector's name, a slash, and that of the input or the output.
    std::string key;
    std::string name;
    std::string place;
    std::shared_ptr<Endpoint> endpoint;
    bool is_source;
    /// Otherwise an earlier job has had it, or for a leaver, has removed it.
    bool is_new = true;
    /// What it is to become, if anything.
    std::shared_ptr<Endpoint> model{};
    /// The jobs to whose scripts it may refer.
    std::vector<std::shared_ptr<const Job>> origins{};
    std::optional<record::InputDescription> description{};
    /// For one that has been removed: when.
    std::chrono::steady_clock::time_point left_at{};

    template <class Kind>
    Kind* as() const {
      return dynamic_cast<Kind*>(endpoint.get());
    }
  };

  ServedJob(SourceText script, const Bindings& bindings, Options options);

  const Job& job() const { return *job_; }
  std::shared_ptr<const Job> shared_job() const { return job_; }
  const Plan& plan() const { return job_->plan(); }
  const StoredScript& stored() const { return stored_; }
  /// The sources, numbered as the plan's inputs, and then the sinks.
  const std::vector<Member>& members() const { return members_; }
  /// Those that this job, or one shortly before it, has removed. A sink may still be delivering.
  const std::vector<Member>& leavers() const { return leavers_; }
  /// The members, and the sinks among the leavers.
  const std::vector<Endpoint*>& endpoints() const { return endpoints_; }
  const std::vector<Sink*>& sinks() const { return sinks_; }
  std::vector<Broadcast*> event_streams() const;
  std::vector<TextSource*> posted_inputs() const;
  FileOutputs& files() { return *files_; }
  FileMarks& file_marks() { return *file_marks_; }
  /// Null if there is none.
  const Member* find(const std::string& key, bool is_source) const;

  /// Makes the members that it has taken over what its script says.
  void update_members();
  /// For a start, at which the leavers that keep nothing have never been connected.
  void forget_idle_leavers();
  /// For a recording.
  std::vector<record::InputDescription> describe_inputs();

  std::vector<Participant> participants();
  /// What the part of a checkpoint with that key had yet to deliver.
  static std::vector<Undelivered> abandon(const std::string& key, const Snapshot& part,
                                          StateStore& store);

 private:
  std::shared_ptr<Source> make_source(const sql::Declaration& input);
  const Member* unchanged_file(const std::string& key, const sql::Declaration& input) const;
  Job::Sinks make_sinks(const sql::BoundOutput& output, std::span<const sql::BoundOutput> all);
  void add(Member member, const ServedJob* earlier);
  void find_leavers();
  void list_endpoints();

  Options options_;
  /// Of the sinks that are no files.
  std::deque<OutputFormat> formats_;
  std::shared_ptr<Job> job_;
  StoredScript stored_;
  std::unique_ptr<FileOutputs> files_;
  std::shared_ptr<FileMarks> file_marks_;
  std::vector<Member> members_;
  std::vector<Member> leavers_;
  std::vector<Endpoint*> endpoints_;
  std::vector<Sink*> sinks_;
};

/// The name under which the files' marks are logged.
inline constexpr const char* kNotesOfFiles = "files/";

/// Whether an input or an output has an address, so that the script can only be served.
bool has_address(SourceText script, const Bindings& bindings);

}  // namespace whilst::serve
