#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <whilst/runtime.hpp>

#include "adapters/files/bindings.hpp"
#include "adapters/files/file_outputs.hpp"
#include "adapters/files/file_source.hpp"

namespace whilst {

struct ReplayOptions {
  std::size_t batch_size = RuntimeOptions().batch_size;
  /// Where late and bad records go. It is kept when one of them fails the run.
  std::optional<sql::Name> rejects;
  /// Told of each of them that does not.
  std::function<void(const Reject&)> on_reject;
  /// Told of each temporary file, which is left behind if the process is killed.
  std::function<void(const std::filesystem::path&)> on_temporary;
};

/// A script over files and pipes. Mistakes in the script or the bindings throw QueryError, and
/// trouble with the data or the files throws RunError.
class Replay {
 public:
  /// Surveys the inputs and plans the query. Nothing is written yet.
  Replay(SourceText script, const Bindings& bindings, PlanOptions options, Listener listener);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() = default;

  const Plan& plan() const { return plan_.value(); }

  /// Once, to the end of the inputs. Output files appear only if it succeeds.
  Stats run(const ReplayOptions& options);

 private:
  std::vector<sql::BoundInput> add_inputs(Query& query);
  std::vector<sql::BoundOutput> bind(Query& query);
  void begin_reading(bool is_survey);
  void add_outputs(const std::vector<sql::BoundOutput>& outputs, Query& query);
  void check_inputs() const;
  void warn() const;
  Stats feed(const ReplayOptions& options);
  std::vector<FileSource*> sources();

  Listener listener_;
  ReadProgress progress_{};
  Extensions extensions_;
  sql::Program program_;
  std::vector<sql::Declaration> inputs_;
  std::deque<FileSource> sources_;
  FileOutputs outputs_;
  std::optional<Plan> plan_;
};

}  // namespace whilst
