#pragma once

#include "adapters/connectors/file/file_marks.hpp"
#include "adapters/connectors/file/file_outputs.hpp"
#include "adapters/live/broadcast.hpp"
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
  };

  ServedJob(SourceText script, const Bindings& bindings, Options options);

  const Job& job() const { return job_; }
  const Plan& plan() const { return job_.plan(); }
  /// The sources, and then the sinks.
  const std::vector<Endpoint*>& endpoints() const { return endpoints_; }
  const std::vector<Broadcast*>& event_streams() const { return event_streams_; }
  FileOutputs& files() { return files_; }

  std::vector<Participant> participants();
  /// What the part of a checkpoint with that key had yet to deliver.
  static std::vector<Undelivered> abandon(const std::string& key, const Snapshot& part,
                                          StateStore& store);

 private:
  std::shared_ptr<Source> make_source(const sql::Declaration& input);
  Job::Sinks make_sinks(const sql::BoundOutput& output, std::span<const sql::BoundOutput> all);

  Options options_;
  /// Of the sinks that are no files.
  std::deque<OutputFormat> formats_;
  Job job_;
  FileOutputs files_;
  FileMarks file_marks_;
  std::vector<Endpoint*> endpoints_;
  std::vector<Broadcast*> event_streams_;
  /// The name of each endpoint's part in a checkpoint.
  std::map<const Endpoint*, std::string> keys_;
};

/// Whether an input or an output has an address, so that the script can only be served.
bool has_address(SourceText script, const Bindings& bindings);

}  // namespace whilst::serve
