#pragma once

#include "adapters/server/served_script.hpp"
#include "adapters/server/server_options.hpp"
#include "adapters/state/state_folder.hpp"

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
    /// One for each used input that is read once.
    std::map<std::string, TakenFiles> files{};
    /// Those of them that have ended, though their files have news.
    std::vector<std::string> unread_inputs{};
  };

  /// Changes nothing. Throws QueryError if the state is another query's, and is not to be reset.
  Recovery(StateFolder& folder, ServedScript& script, const ServerOptions& options, Log& log);

  /// Opens the script's files, and gives its outputs the results of the log. `runtime` is for that.
  Result run(RuntimeOptions runtime, Time now);

 private:
  std::vector<std::string> inputs_far_ahead(const Stats& stats) const;
  bool cannot_go_on_rightly() const;
  void compare_files();
  void resume_files(Result& result) const;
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
  std::map<std::string, TakenFiles::Comparison> files_;
};

}  // namespace whilst::serve
