#pragma once

#include "adapters/job/job.hpp"
#include "adapters/record/player.hpp"
#include "adapters/record/recorder.hpp"

namespace whilst::record {

using History = std::span<const Recording::Part>;

/// By the inputs' names, the longest that any of their events has lasted.
using Lifetimes = std::map<std::string, Time>;

Lifetimes longest_lifetimes(const Graph& graph);

/// What must be read for the inputs of that plan to have all their events from `from` on. It names
/// no outputs.
FillRange range_from(Time from, const PlannedQuery& plan, const Lifetimes& longest,
                     const Recording& recording, History history);

/// For those of the changed outputs that would be right sooner if they were filled.
FillRange range_to_fill(const PlannedQuery& plan, std::span<const OutputChange> changes,
                        const Lifetimes& longest, const Recording& recording, History history);

/// The outputs of the plan that have those names.
Plan outputs_of(const PlannedQuery& plan, const std::set<std::string>& names);

/// Runs a plan over a recording with no subscribers, to fill its operators. Failures throw an
/// Error.
class Backfill {
 public:
  struct Options {
    std::size_t batch_size;
    std::optional<std::size_t> memory_limit;
    /// It is asked often, and may throw.
    std::function<void()> check = [] {};
  };

  /// The job's declarations say how records are decoded. It must outlive this.
  Backfill(const Job& job, Plan plan, FillRange range, const Recording& recording, Options options);

  /// Goes on up to the entry with that number.
  void read(const Recording& recording, History history, std::uint64_t past);
  /// Reads what a server has recorded, until it is only a moment behind.
  void chase(Recorder& recorder);
  /// After that, while the server takes nothing in.
  void finish(Recorder& recorder);

  Graph& graph() { return player_.run().graph(); }
  /// Whether the recording began after some events that are still live in that graph.
  bool lacks_events_of(const Graph& running);

 private:
  History begin(const Recording& recording, History history);
  void see(Entry entry, const RunDescription& run, const std::set<std::string>& superseded);
  std::optional<std::size_t> see_copied(Recorder& recorder);

  Plan plan_;
  FillRange range_;
  Options options_;
  Player player_;
  std::optional<std::uint64_t> next_entry_;
  RunDescription latest_run_;
};

}  // namespace whilst::record
