#pragma once

#include <memory>
#include <optional>
#include <whilst/query.hpp>

#include "adapters/connectors/file/file_merge.hpp"
#include "adapters/connectors/file/skipping.hpp"
#include "adapters/connectors/file/source_notices.hpp"
#include "adapters/connectors/file/source_survey.hpp"
#include "adapters/connectors/file/taken_files.hpp"
#include "adapters/io/read_ahead.hpp"
#include "adapters/job/connector.hpp"
#include "adapters/job/file_rules.hpp"

namespace whilst {

/// An input that is a file, a glob or a pipe. It is read twice: a survey finds its times and
/// columns, which the query is then planned on, and after that its records are sent. Nothing here
/// waits, unless it says so.
class FileSource : public PulledSource {
 public:
  /// Checks the options. An input with no place can be planned, and not run.
  FileSource(sql::Declaration declared, SourceContext context);

  /// These two are complete once it has been added to a query.
  Schema schema() const;
  const InputOptions& options() const { return options_; }
  const TimeLayout& times() const { return times_; }
  /// As messages name it.
  const std::string& place() const { return options_.source; }
  std::span<const std::string> files() const { return files_; }
  bool reads(const std::string& file) const override { return is_among(file, files_); }
  /// Of the first file, once it has been surveyed.
  const std::optional<std::vector<std::string>>& header() const { return survey_.header(); }
  /// Whether the survey found neither a record nor a header.
  bool is_blank() const { return findings().is_blank(); }
  bool is_pipe() const { return survey_.is_pipe(); }
  bool may_block() const override { return is_pipe(); }
  int descriptor() const override { return survey_.file()->file().descriptor(); }
  bool is_manual() const override { return whilst::is_manual(options_); }

  void begin_survey() { survey_.open(); }
  /// Surveys what has arrived. Returns whether that is all that it wants.
  bool survey() { return survey_.go_on(); }
  /// Whether the survey could stop here, if a pipe pauses.
  bool survey_would_do() const;
  /// Takes in what a pipe has ready, so that its writer can get on with another.
  void read_ahead() { survey_.file()->read(); }
  bool pipe_ended() { return survey_.file()->ended(); }

  /// Whether it is regular files, and reading them runs no user code.
  bool may_use_other_threads() const;

  sql::BoundInput add_to(Query& query) override;
  void remark_on(const QueryError& error) const override;
  /// It reads the files once more, for their conventions.
  record::InputDescription describe() const override;
  Checkpointed* state() override;
  void report(Report& report) override;

  void open(BatchProducer producer, const Sending& sending) override;
  /// In place of that, for a reader with no runtime.
  void send_to(DecoderTarget target, const Sending& sending);
  BatchProducer& producer() override { return *producer_; }
  Outcome send_more() override;

 private:
  /// Settles the options that depend on what the files are.
  SourceSurvey::Options fit_options_to_files();
  const Survey& findings() const { return survey_.findings(); }
  void complete(TextRecord& record, FieldMap& fields, const std::string& file);
  void check_time_fields() const;
  void check_has_field(const std::string& field, const Location& at) const;
  bool knows_all_fields() const { return survey_.has_seen_all() || header(); }
  void settle_times();
  void remark_on_layout();
  void tell_of_parsing(const RecordFile& file);
  /// Of each column that is a STRING though it mostly holds numbers, if it `matters` to the user.
  void warn_of_strays(const SourceNotices::ColumnTest& matters) const;
  void decode_ahead();
  void check_header(const std::string& file, std::span<const std::string> names);
  void end_file(const RecordFile& file);
  Decoder::Options decoding() const;
  const TextRecord* next_record();
  Outcome decode_more();
  void end_input();

  SourceContext context_;
  std::vector<std::string> files_;
  InputOptions options_;
  bool files_share_cti_;
  TimeOptions time_options_;
  std::atomic<std::uint64_t> replaced_bytes_ = 0;
  RecordFile::Setup setup_;
  std::vector<ComputedTime> computed_times_;
  SourceNotices notices_;

  SourceSurvey survey_;
  TimeLayout times_;

  std::optional<BatchProducer> producer_;
  std::optional<Decoder> decoder_;
  std::unique_ptr<FileMerge> merge_;  // In place of the survey's file, for several.
  DecoderTarget target_;
  Sending sending_{0};
  InputUse decoded_;
  std::optional<TakenFiles> taken_;
  Skipping skipping_{0};
  ReadAhead ahead_;  // Last, so that it stops first.
};

/// Surveys all the sources, side by side, since one program may be writing several of the pipes. A
/// pipe's survey is cut short once it has been waited on for a second.
void survey_all(std::span<FileSource* const> sources, std::size_t threads = 1);

}  // namespace whilst
