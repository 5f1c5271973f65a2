#pragma once

#include <deque>

#include "adapters/connectors/file/file_outputs.hpp"
#include "adapters/record/playback.hpp"

namespace whilst {

/// The scripts that a server ran before its last, for a replay that is to follow its reloads.
class EarlierScripts {
 public:
  /// `last` is the job of the replay, which has been planned.
  EarlierScripts(const record::Playback& playback, const Job& last, Bindings bindings)
      : playback_(playback), last_(last), bindings_(std::move(bindings)) {}

  /// Whether the server was reloaded, and that job has its last query.
  bool can_be_followed() const;
  /// Their outputs go where the last one's do, and one that is not in that to `others`.
  std::vector<record::Playback::Stage> bind(FileOutputs& outputs,
                                            const std::optional<sql::Name>& others);

 private:
  std::unique_ptr<Job> make_job(const record::RunDescription& run, Job::Policy policy) const;

  const record::Playback& playback_;
  const Job& last_;
  Bindings bindings_;
  std::vector<std::unique_ptr<Job>> jobs_;
};

}  // namespace whilst
