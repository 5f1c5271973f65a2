#pragma once

#include "adapters/live/log.hpp"
#include "adapters/state/state_folder.hpp"

namespace whilst::serve {

/// A connector's state, and the name of its part in the checkpoints.
struct Participant {
  std::string key;
  Checkpointed* state;
  /// For a source: the name of its input.
  std::string input{};
  /// The name under which it logs its notes.
  std::string notes{};
};

/// Brings a query and its connectors to where the last run on a state folder had got.
class Recovery {
 public:
  struct Options {
    /// What is done with the state of another query: it is refused, unless this is set.
    bool resets_on_change;
    Time now;
    /// Called before the log gives its results.
    std::function<void()> open_outputs;
    /// Told of each part that no participant has taken.
    std::function<void(const std::string& key, const Snapshot&, StateStore&)> on_orphan;
  };

  struct Result {
    Checkpoint query;
    /// False where the query begins with nothing.
    bool is_restart;
    std::uint64_t next_entry;
    Stats stats{};
    std::uint64_t revision = 0;
  };

  /// Changes nothing. Throws QueryError if the state is another query's, and is not to be reset.
  Recovery(StateFolder& folder, Plan plan, std::span<const Participant> participants,
           Options options, Log& log);

  /// Gives the sinks the results of the log. `runtime` is for that.
  Result run(RuntimeOptions runtime);

 private:
  void restore_participants();
  void roll_back();
  std::vector<std::string> inputs_far_ahead(const Stats& stats) const;
  std::string reason_to_reset() const;
  Result replay_log(RuntimeOptions runtime);
  std::uint64_t reset();
  Result afresh(std::uint64_t next_entry) const;

  StateFolder& folder_;
  Plan new_plan_;
  std::span<const Participant> participants_;
  Options options_;
  Log& log_;
  std::optional<SavedServer> saved_;
  /// As it was rewritten then. Nothing if there is no state of this query's.
  std::optional<Plan> plan_;
  std::string why_reset_ = "the query has changed";
};

}  // namespace whilst::serve
