#pragma once

#include "adapters/serve/served_script.hpp"
#include "adapters/serve/server_options.hpp"
#include "adapters/serve/state_folder.hpp"

namespace whilst::serve {

/// Brings a script and its outputs to where the last run on a state folder had got.
class Recovery {
 public:
  struct Result {
    Checkpoint query;
    /// False where the query begins with nothing.
    bool is_restart;
    std::uint64_t next_entry;
    std::map<std::string, TakenRows> reloads;
    Stats stats{};
  };

  /// Changes nothing. Throws QueryError if the state is another query's, and is not to be reset.
  Recovery(StateFolder& folder, ServedScript& script, const ServerOptions& options, Log& log);

  /// Opens the script's files, and gives its outputs the results of the log. `runtime` is for that.
  Result run(RuntimeOptions runtime, Time now);

 private:
  std::vector<std::string> inputs_far_ahead(const Stats& stats) const;
  bool has_input_far_ahead() const;
  std::vector<FileMark> files_to_cut() const;
  void restore_backlogs();
  Result replay_log(RuntimeOptions runtime);
  std::uint64_t reset(Time now);
  Result afresh(std::uint64_t next_entry) const;

  StateFolder& folder_;
  ServedScript& script_;
  const ServerOptions& options_;
  Log& log_;
  std::optional<SavedServer> saved_;
  /// As it was rewritten then. Nothing if there is no state of this query's.
  std::optional<Plan> plan_;
};

}  // namespace whilst::serve
