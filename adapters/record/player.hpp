#pragma once

#include <set>

#include "adapters/record/recorded_input.hpp"
#include "engine/runtime/query_run.hpp"

namespace whilst::record {

/// Decodes recorded entries for a plan, and gives them to its run.
class Player {
 public:
  using Inputs = std::vector<std::shared_ptr<RecordedInput>>;

  /// Before the first entry, and with each reload of the run. The plan must outlive its use.
  void bind(const PlannedQuery& plan, const Inputs& inputs, bool keep_text);
  /// Begins a run with no state.
  void begin(const RuntimeOptions& options) { run_.emplace(*plan_, options); }
  bool has_begun() const { return run_.has_value(); }
  QueryRun& run() { return *run_; }

  void see(Entry recorded, const RunDescription& run);
  /// For one that has been decoded, and has the plan's number for its input.
  void take(Entry entry);
  /// Ends the run as a shutdown would, unless the recording has.
  void stop(Entry::Stop::Kind kind);
  /// The names of the inputs that are used, and have not come to their ends.
  std::vector<std::string> unfinished_inputs() const;

 private:
  const PlannedQuery* plan_ = nullptr;
  /// By the names in lower case.
  std::map<std::string, std::shared_ptr<RecordedInput>> inputs_;
  std::optional<QueryRun> run_;
  std::set<ProducerId> open_;
  Time now_ = kAlways;
  bool is_stopped_ = false;
};

}  // namespace whilst::record
