#pragma once

#include "adapters/connectors/file/record_file.hpp"
#include "adapters/formats/computed_time.hpp"
#include "adapters/formats/inference.hpp"
#include "adapters/job/connector.hpp"

namespace whilst {

/// The first reading of an input's files, or of the start of its pipe. It never waits.
class SourceInference {
 public:
  /// What it refers to must outlive it.
  struct Options {
    std::span<const std::string> files;
    const RecordFile::Setup* setup;
    AddedFields* added;
    TimeOptions times;
    std::optional<Schema> declared_columns;
    /// Told of each file that it has read to the end.
    std::function<void(const RecordFile&)> on_end;
    std::optional<Sampling> sampling;
  };

  explicit SourceInference(Options options);
  SourceInference(const SourceInference&) = delete;
  SourceInference& operator=(const SourceInference&) = delete;
  ~SourceInference() = default;

  void open();
  /// Looks at what has arrived. Returns whether that is all that it wants.
  bool go_on();
  /// Call last.
  void finish();

  const Inference& findings() const { return inference_; }
  const std::shared_ptr<Conventions>& conventions() const { return conventions_; }
  /// Of the first file.
  const std::optional<std::vector<std::string>>& header() const { return header_; }
  /// Whether the findings are those of the whole input, or are taken for them.
  bool has_seen_all() const { return has_seen_all_ || is_provisional_; }
  /// Whether they are those of a sample, which the rest of the files has yet to bear out.
  bool is_provisional() const { return is_provisional_; }
  /// The one that it has read last. Null if there is none.
  RecordFile* file() const { return file_.get(); }
  bool is_pipe() const { return file_ && file_->file().is_pipe(); }

 private:
  Conventions::Files files_to_scan();
  void scan(const std::string& file, FieldMap& fields, const Conventions::Files::See& see);
  /// For a pipe: shows `see` the records that have arrived.
  void scan_sample(FieldMap& fields,
                   const std::function<bool(TextRecord&, const RecordParser&)>& see);
  void see_sample_again();
  bool open_next_file();
  bool knows_enough() const;
  bool has_sample() const;
  void see(const TextRecord& record);
  bool see_block();
  bool is_complete();
  bool is_in_doubt();

  Options options_;
  std::shared_ptr<Conventions> conventions_;
  Inference inference_;
  std::size_t files_opened_ = 0;
  std::unique_ptr<RecordFile> file_;
  std::optional<std::vector<std::string>> header_;
  bool has_seen_all_ = false;
  bool is_provisional_ = false;
  RecordBlock block_;
  std::size_t records_ = 0;
  /// Of a pipe: how many records there were when the conventions were last revised, and its text
  /// once inference has finished.
  std::size_t records_at_revision_ = 0;
  std::optional<std::string> sample_;
};

}  // namespace whilst
