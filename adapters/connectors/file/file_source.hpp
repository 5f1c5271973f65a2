#pragma once

#include <memory>
#include <optional>
#include <whilst/query.hpp>

#include "adapters/connectors/file/file_input.hpp"
#include "adapters/connectors/file/file_pass.hpp"
#include "adapters/connectors/file/skipping.hpp"
#include "adapters/connectors/file/source_inference.hpp"
#include "adapters/connectors/file/source_notices.hpp"
#include "adapters/connectors/file/taken_files.hpp"
#include "adapters/job/connector.hpp"
#include "adapters/job/file_rules.hpp"
#include "engine/threads/channel.hpp"

namespace whilst {

/// An input that is a file, a glob or a pipe. Inference finds its times and columns, which the
/// query is then planned on, and after that its records are sent from the start. Nothing here
/// waits, unless it says so.
class FileSource : public FileInput {
 public:
  /// Checks the options. An input with no place can be planned, and not run.
  FileSource(sql::Declaration input, SourceContext context);

  Schema schema() const override;
  const InputOptions& options() const override { return options_; }
  const TimeLayout& times() const { return times_; }
  std::span<const std::string> files() const override { return files_; }
  /// Of the first file, once inference is over.
  const std::optional<std::vector<std::string>>& header() const override {
    return inference_.header();
  }
  /// Whether inference found neither a record nor a header.
  bool is_blank() const { return findings().is_blank(); }
  bool is_pipe() const { return inference_.is_pipe(); }
  bool may_block() const override { return is_pipe(); }
  int descriptor() const override { return inference_.file()->file().descriptor(); }
  bool is_manual() const override { return whilst::is_manual(options_); }

  void begin_inference() { inference_.open(); }
  /// Looks at what has arrived. Returns whether that is all that it wants.
  bool infer() { return inference_.go_on(); }
  /// Whether inference could stop here, if a pipe pauses.
  bool has_inferred_enough() const;
  /// Takes in what a pipe has ready, so that its writer can get on with another.
  void read_ahead() { inference_.file()->read(); }
  bool pipe_ended() { return inference_.file()->ended(); }

  /// Whether it is regular files, and reading them runs no user code.
  bool may_use_other_threads() const;

  sql::BoundInput add_to(Query& query) override;
  void remark_on(const QueryError& error) const override;
  /// It reads the files once more, for their conventions.
  record::InputDescription describe() const override;
  Checkpointed* state() override;
  void report(Report& report) override;

  std::size_t most_shares() const override;
  void set_share(FileShare share) override;
  void open(BatchProducer producer, const Sending& sending) override;
  void send_to(DecoderTarget target, const Sending& sending) override;
  BatchProducer& producer() override { return *producer_; }
  Outcome send_more() override;

  /// Whether its types are those of a sample, and it has yet to read all the rest.
  bool is_unconfirmed() const { return inference_.is_provisional() && !is_confirmed_; }
  /// Reads the files through for that alone, apart from what it is sending. It may throw
  /// SampleMisled.
  void confirm(Executor* pool);

 private:
  /// What one call of `decode_more` on another thread has to tell the rest of the program.
  struct Step {
    Outcome outcome;
    std::vector<Executor::Task> put_off;
  };

  /// Settles the options that depend on what the files are.
  SourceInference::Options fit_options_to_files();
  const Inference& findings() const { return inference_.findings(); }
  void check_time_fields() const;
  void check_has_field(const std::string& field, const Location& at) const;
  bool knows_all_fields() const { return inference_.has_seen_all() || header(); }
  void settle_times();
  void remark_on_layout();
  void tell_of_parsing(const RecordFile& file);
  /// Of each column that is a STRING though it mostly holds numbers, if it `matters` to the user.
  void warn_of_strays(const SourceNotices::ColumnTest& matters) const;
  void decode_ahead(Executor& pool);
  /// Does it at once, or when the step that is being decoded ahead is taken.
  void later(Executor::Task task) { decodes_ahead_ ? put_off_.push_back(std::move(task)) : task(); }
  void check_header(const std::string& file, std::span<const std::string> names);
  void end_file(const RecordFile& file);
  Decoder::Options decoding() const;
  FilePass::Options passing(Executor* pool) const;
  void check_new_fields(std::span<const std::string> met, std::size_t& checked) const;
  Outcome decode_more();
  void end_input();

  SourceContext context_;
  std::vector<std::string> files_;
  /// Those that it sends, if not all.
  std::vector<std::string> share_;
  InputOptions options_;
  bool files_share_cti_;
  TimeOptions time_options_;
  std::atomic<std::uint64_t> replaced_bytes_ = 0;
  RecordFile::Setup setup_;
  AddedFields added_;
  SourceNotices notices_;

  SourceInference inference_;
  TimeLayout times_;

  std::optional<BatchProducer> producer_;
  DecoderTarget target_;
  Sending sending_{0};
  bool has_ended_ = false;
  InputUse decoded_;
  std::optional<TakenFiles> taken_;
  Skipping skipping_{0};
  std::optional<FilePass> pass_;
  std::size_t fields_checked_ = 0;
  bool is_confirmed_ = false;
  /// For the tasks of `ahead_`, which may still run while that is being destroyed.
  bool decodes_ahead_ = false;
  std::vector<Executor::Task> put_off_;
  std::optional<Channel<Step>> ahead_;  // Last, so that it stops first.
};

/// Infers all the sources' columns, side by side, since one program may be writing several of the
/// pipes. A pipe's sample is cut short once it has been waited on for a second.
void infer_all(std::span<FileSource* const> sources, Executor* pool = nullptr);

}  // namespace whilst
