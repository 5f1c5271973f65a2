#pragma once

#include "adapters/record/backfill.hpp"
#include "adapters/server/served_job.hpp"

namespace whilst::serve {

/// What a reload has done, or would do, to one output.
struct OutputReport {
  OutputChange change;
  bool is_filled = false;
};

/// The query's side of a reload, before it happens: what is kept, and what is filled.
class PendingReload {
 public:
  /// They must outlive it. Without `has_state`, no source can go on where another stopped.
  PendingReload(const ServedJob& old, const ServedJob& next, bool has_state, Time now);

  /// Between two steps of the run. It changes nothing.
  void look_at(const QueryRun& run);
  bool wants_history() const;
  /// After that, on any thread: chooses the outputs to fill from the recording. With options it
  /// makes the fill, which has yet to read.
  void plan_fill(const record::Recording& recording,
                 std::optional<record::Backfill::Options> options);
  /// Null if there is none.
  record::Backfill* fill() { return fill_.get(); }
  /// Those outputs then warm up.
  void drop_fill();
  /// Throws QueryError if the run could not go on with the plan.
  void check() const;
  /// Between two steps again, just before the reload. Says why it has had to drop the fill, if so.
  std::string settle(const QueryRun& run, Time now);

  const Plan& plan() const { return plan_; }
  /// It takes long, so the first call should be off the query's thread.
  const detail::SavedRun& description();
  Reload reload() const;
  const record::ReloadDescription& recorded() const { return recorded_; }
  std::vector<OutputReport> report() const;
  /// Whether the old plan could read the log that follows.
  bool has_same_inputs() const;

 private:
  bool reads_new_list(const OutputChange& change) const;
  std::set<std::string> find_replaced_inputs(const QueryRun& run) const;

  const ServedJob& old_;
  const ServedJob& next_;
  bool has_state_;
  Plan plan_;
  std::optional<detail::SavedRun> description_;
  record::ReloadDescription recorded_;
  std::vector<OutputChange> changes_;
  record::Lifetimes longest_;
  std::unique_ptr<record::Backfill> fill_;
};

}  // namespace whilst::serve
