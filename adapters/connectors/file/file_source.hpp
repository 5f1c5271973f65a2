#pragma once

#include <memory>
#include <optional>
#include <whilst/query.hpp>

#include "adapters/connectors/file/file_merge.hpp"
#include "adapters/connectors/file/file_rules.hpp"
#include "adapters/connectors/file/skipping.hpp"
#include "adapters/connectors/file/source_notices.hpp"
#include "adapters/connectors/file/source_survey.hpp"
#include "adapters/io/read_ahead.hpp"
#include "adapters/job/description.hpp"
#include "adapters/job/places.hpp"

namespace whilst {

struct SourceContext {
  const Extensions* extensions;
  Notify notify;
  /// Whether the script reads the column "$file".
  bool names_files;
  std::function<void(std::uint64_t bytes)> on_read{};
  /// Then late and bad records are by default left out, and the first record is not waited for.
  bool is_served = false;
  /// How much of a file's text may be held at once.
  std::size_t most_held = SIZE_MAX;
  /// Whether there is one more column, the last, with a copy of each record.
  bool has_copy_column = false;
  /// What has been put before a relative place, and so is no part of "$file".
  std::string added_folder{};
  /// If the declared columns were inferred from an earlier version of the file: from how many
  /// records.
  std::optional<std::size_t> inferred_from{};
};

/// An input that is a file, a glob or a pipe. It is read twice: a survey finds its times and
/// columns, which the query is then planned on, and after that its records are sent. Nothing here
/// waits, unless it says so.
class FileSource {
 public:
  enum class Outcome : std::uint8_t { sent, blocked, ended };

  struct Sending {
    std::size_t batch_size;
    /// Whether rejects need their original text.
    bool keep_text = false;
    bool is_recorded = false;
    Skipping skipping{0};
    /// If not, the end of the file only closes the producer.
    bool ends_input = true;
  };

  /// Checks the options. An input with no place can be planned, and not run.
  FileSource(sql::Declaration declared, SourceContext context);
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() = default;

  const sql::Declaration& declared() const { return declared_; }
  const std::string& name() const { return declared_.name.text; }
  /// These two are complete once it has been added to a query.
  Schema schema() const;
  const InputOptions& options() const { return options_; }
  /// As messages name it.
  const std::string& place() const { return options_.source; }
  const std::vector<std::string>& files() const { return files_; }
  /// Of the first file, once it has been surveyed.
  const std::optional<std::vector<std::string>>& header() const { return survey_.header(); }
  /// Whether the survey found neither a record nor a header.
  bool is_blank() const { return findings().is_blank(); }
  bool is_pipe() const { return survey_.is_pipe(); }
  int descriptor() const { return survey_.file()->file().descriptor(); }
  /// For any thread: how many bytes of a served pipe were not UTF-8.
  std::uint64_t replaced_bytes() const { return replaced_bytes_; }
  /// Whether its CTI moves only when its records say so.
  bool is_manual() const;

  void open() { survey_.open(); }
  /// Surveys what has arrived. Returns whether that is all that it wants.
  bool survey() { return survey_.go_on(); }
  /// Whether the survey could stop here, if a pipe pauses.
  bool survey_would_do() const;
  /// Takes in what a pipe has ready, so that its writer can get on with another.
  void read_ahead() { survey_.file()->read(); }
  bool pipe_ended() { return survey_.file()->ended(); }

  sql::BoundInput add_to(Query& query);
  /// Tells of each column that is a STRING though it mostly holds numbers, if `matters` to the
  /// user.
  void warn_of_strays(const SourceNotices::ColumnTest& matters) const;

  /// For a recording. It reads the files once more, for their conventions.
  record::InputDescription describe() const;

  void start(const InputUse& use, DecoderTarget target, const Sending& sending);
  void start(const InputUse& use, BatchProducer producer, const Sending& sending);
  /// Whether it is regular files, and reading them runs no user code.
  bool may_use_other_threads() const;
  /// After `start`: from now on another thread decodes. The calls that it causes stay on this one.
  void decode_ahead();
  /// Sends a batch, or the events up to a CTI or a bad record.
  Outcome send_more();
  /// The same, but it waits so long for a pipe. False once it has ended.
  bool send_more_or_wait(std::chrono::milliseconds longest);
  BatchProducer& producer() { return *producer_; }
  Time cti() const { return producer_->current_cti(); }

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
  void remark_on(const RecordFile& file);
  void check_header(const std::string& file, std::span<const std::string> names);
  void end_file(const RecordFile& file);
  Decoder::Options decoding() const;
  void pass_on(Entry::Body body, std::string copies);
  const TextRecord* next_record();
  Outcome decode_more();
  void finish();

  sql::Declaration declared_;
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
  InputUse use_;
  ReadAhead ahead_;  // Last, so that it stops first.
};

}  // namespace whilst
