#pragma once

#include <memory>
#include <whilst/extensions.hpp>

#include "adapters/files/file_options.hpp"
#include "adapters/files/output_file.hpp"
#include "adapters/formats/encoder.hpp"

namespace whilst {

/// An output that goes to a file or a pipe, which others may share.
class FileSink {
 public:
  /// Checks the options, and that every field of a record will have a name of its own.
  FileSink(sql::BoundOutput output, bool shares_place, const Extensions& extensions);

  const sql::Name& name() const { return output_.declaration.name; }
  const std::string& place() const { return place_; }
  const Stream<>& stream() const { return output_.relation.stream; }
  OutputOptions options() const { return options_; }

  /// Throws unless a reader can tell its records from those of `first`, which has the same place.
  void share_place_with(const FileSink& first);

  /// The subscriber may be made first, but not called.
  void open(OutputFile& file);
  Subscriber subscriber();
  void flush() { encoder_->flush(file_->text()); }
  void finish() { encoder_->finish(file_->text()); }

 private:
  void read_format_options(Settings& settings, const Extensions& extensions);
  bool is_delimited() const { return format_ == "csv" || format_ == "tsv"; }
  void check_names() const;

  sql::BoundOutput output_;
  std::string place_;
  OutputOptions options_;
  std::string format_;
  RecordLayout layout_;
  CsvStyle style_;
  std::unique_ptr<Encoder> encoder_;
  OutputFile* file_ = nullptr;
};

/// Where the output goes: standard output, unless it says otherwise.
std::string place_of(const sql::BoundOutput& output);

}  // namespace whilst
