#pragma once

#include <memory>
#include <optional>
#include <whilst/query.hpp>

#include "adapters/files/file_options.hpp"
#include "adapters/files/input_file.hpp"
#include "adapters/files/source_notices.hpp"
#include "adapters/formats/decoder.hpp"
#include "adapters/formats/survey.hpp"

namespace whilst {

/// An input that is a file or a pipe. It is read twice: a survey finds its times and columns, which
/// the query is then planned on, and after that its records are sent. Nothing here ever waits.
class FileSource {
 public:
  enum class Progress : std::uint8_t { sent, blocked, ended };

  /// Checks the options. An input with no place can be planned, and not run.
  FileSource(sql::Declaration declared, Notify notify);

  const std::string& name() const { return declared_.name.text; }
  bool has_place() const { return declared_.place.has_value(); }
  bool is_pipe() const { return file_ && file_->is_pipe(); }
  int descriptor() const { return file_->descriptor(); }
  /// Whether its CTI moves only when its records say so.
  bool is_manual() const;

  void open();

  /// Surveys what has arrived. Returns whether that is all that it wants.
  bool survey();
  /// Whether the survey could stop here, if a pipe pauses.
  bool survey_would_do() const;
  /// Takes in what a pipe has ready, so that its writer can get on with another.
  void read_ahead() { file_->read(); }
  bool pipe_ended() { return file_->buffer().ended(); }
  sql::BoundInput add_to(Query& query);
  /// Tells of each column that is a STRING though it mostly holds numbers, if `matters` to the
  /// user.
  void warn_of_strays(const SourceNotices::ColumnTest& matters) const;

  void start(const InputUse& use, BatchProducer producer, std::size_t batch_size, bool keep_text);
  /// Sends a batch, or the events up to a CTI or a bad record.
  Progress send_more();
  Time cti() const { return producer_->current_cti(); }

 private:
  void read_format_options();
  std::unique_ptr<RecordParser> make_parser(FieldMap& fields);
  bool next_record();
  bool survey_is_complete() const;
  void check_time_fields() const;
  Schema schema() const;
  bool knows_all_fields() const { return surveyed_all_ || (parser_ && parser_->header()); }
  void remark_on_layout() const;

  sql::Declaration declared_;
  Notify notify_;
  InputOptions options_;
  TimeOptions time_options_;
  TextFormat format_ = TextFormat::jsonl;
  CsvOptions csv_;

  std::optional<InputFile> file_;
  std::optional<SourceNotices> notices_;
  Survey survey_;
  bool surveyed_all_ = false;
  std::unique_ptr<RecordParser> parser_;
  TextRecord record_;
  std::optional<BatchProducer> producer_;
  std::optional<Decoder> decoder_;
  std::size_t batch_size_ = 0;
  InputUse use_;
};

}  // namespace whilst
