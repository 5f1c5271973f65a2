#pragma once

#include "adapters/connectors/file/file_source.hpp"
#include "adapters/job/description.hpp"

namespace whilst::record {

/// The input as the recorded run declared it, for a script that does not.
sql::Declaration declaration_of(const InputDescription& recorded, const sql::Program& program);

/// An input that is read from a recording. The script's options and columns say how its records are
/// decoded. The recording adds what the run learnt from the data.
class RecordedInput : public Source {
 public:
  using Take = std::function<void(Entry)>;

  /// Checks the options.
  RecordedInput(sql::Declaration declared, InputDescription recorded, const SourceContext& context);

  bool is_reloaded() const { return recorded_.source == InputDescription::Source::reloaded_file; }
  const Schema& schema() const { return schema_; }
  sql::BoundInput add_to(Query& query) override;

  void send_to(Take take, bool keep_text);
  /// Gives `take` the entries that a recorded one comes to.
  void decode(Entry recorded);

 private:
  void settle_options(bool is_served);
  bool has_recorded_time_options();
  void check_paths(const InputUse& use);
  void add(std::string_view copy, std::int64_t line);
  void pass_on(Entry::Body body);

  InputDescription recorded_;
  bool names_files_;
  bool is_inferred_;
  InputFormat format_;
  InputOptions options_;
  TimeOptions time_options_;
  TimeLayout times_;
  Schema schema_;
  std::vector<ComputedTime> computed_times_;
  /// A column that is read, whose PATH only a copy of a record's text can answer.
  std::optional<sql::Name> new_path_;

  Take take_;
  std::optional<Decoder> decoder_;
  std::optional<CopyReader> copies_;
  Entry current_;
  Time next_arrival_ = kAlways;
};

}  // namespace whilst::record
