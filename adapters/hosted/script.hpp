#pragma once

#include <deque>
#include <map>

#include "adapters/connectors/file/file_source.hpp"
#include "adapters/formats/output_format.hpp"
#include "adapters/job/bindings.hpp"
#include "adapters/job/job.hpp"
#include "engine/plan/key_grouping.hpp"

// A script that another system hosts, through the C API: it moves the events, and keeps the state.

namespace whilst::hosted {

/// What was inferred of an input's files.
struct InferredInput {
  std::vector<std::pair<std::string, Type>> columns;
  TimeKind time = TimeKind::any;
  bool points = false;
  OnError on_error = OnError::skip;
  std::string place;
  std::vector<sql::TimeColumn> time_columns;
  bool has_any_column = false;

  auto fields() {
    return std::tie(columns, time, points, on_error, place, time_columns, has_any_column);
  }
};

/// All that it takes to compile the script again, in any process that sees the same files.
struct ScriptSource {
  std::string name;
  std::string text;
  std::vector<std::string> flags;
  /// What the paths in the name and the flags are relative to.
  std::string folder;
  /// By the input's name. Compiling fills it.
  std::map<std::string, InferredInput> inferences{};

  auto fields() { return std::tie(name, text, flags, folder, inferences); }
  std::string to_bytes() const;
  static ScriptSource from_bytes(std::string_view bytes);
};

/// Mistakes throw QueryError, and trouble with its files RunError.
class Script {
 public:
  struct Options {
    /// Whether the inputs that the host feeds ignore their `advance` and `delay`.
    bool only_ctis_advance = false;
    /// Given each output's number.
    std::function<Subscriber(std::size_t)> subscriber_for{};
    Notify notify = [](const std::string& /*notice*/) {};
  };

  struct Input {
    sql::Declaration declared;
    /// Null if the host feeds it.
    const InferredInput* files;
    InputShape shape = InputShape::interval;
    /// As FileInput has it. Only the script that has inferred the files knows.
    std::size_t most_shares = 1;
  };

  Script(ScriptSource source, Options options);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  ~Script() = default;

  const ScriptSource& source() const { return source_; }
  const Plan& plan() const { return job_.plan(); }
  const KeyGrouping& grouping() const { return grouping_; }
  /// Throws unless the query can have so many.
  void check_key_groups(std::size_t groups) const;

  /// As in the plan.
  const std::vector<Input>& inputs() const { return inputs_; }
  /// Throws unless there is such an input.
  const InputUse& use_of(std::size_t input) const;
  std::deque<OutputFormat>& outputs() { return outputs_; }
  const std::vector<sql::Declaration>& declared_outputs() const { return declared_outputs_; }

  /// Infers the columns of the input's files anew, and throws if they have changed.
  std::unique_ptr<FileInput> open_files(std::size_t input) const;

 private:
  struct Flags {
    Bindings bindings;
    /// Before their places were made absolute.
    std::vector<Bindings::Place> given_inputs;
    std::vector<sql::Name> fed;
  };
  static Flags read_flags(const ScriptSource& source);

  bool is_relative(const sql::Declaration& declared) const;
  bool has_files(const sql::Declaration& declared) const;
  std::pair<std::unique_ptr<FileInput>, InferredInput> infer(
      const sql::Declaration& declared) const;
  std::shared_ptr<Source> add_files(sql::Declaration declared);
  std::shared_ptr<Source> add_fed(sql::Declaration declared);
  Job::Sinks add_output(sql::BoundOutput output);
  bool breaks_ties_by_arrival(std::size_t input) const;
  void give_notices();

  ScriptSource source_;
  Options options_;
  Flags flags_;
  Job job_;
  std::vector<Input> inputs_;
  /// Those that it has inferred itself, until they have given their notices.
  std::map<std::size_t, std::unique_ptr<FileInput>> inferred_;
  std::deque<OutputFormat> outputs_;
  std::vector<sql::Declaration> declared_outputs_;
  KeyGrouping grouping_;
};

}  // namespace whilst::hosted
