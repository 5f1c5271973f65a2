#pragma once

#include "adapters/connectors/file/file_merge.hpp"
#include "adapters/connectors/file/split_reader.hpp"
#include "adapters/job/connector.hpp"

namespace whilst {

/// One pass through an input's files or its pipe, from their records to a decoder's target. It
/// takes each stretch in the quickest way that suits it: as splits, as blocks, or a record at a
/// time.
class FilePass {
 public:
  /// What it refers to must outlive the reader.
  struct Options {
    std::span<const std::string> files;
    const RecordFile::Setup* setup;
    /// If there is just one, it may be open already. It is then rewound.
    RecordFile* only_file;
    const AddedFields& added;
    Decoder::Options decoding;
    /// Its `on_end` is told of a single file too.
    FileMerge::Options merging;
    std::size_t batch_size;
    /// Other threads, or null.
    Executor* pool;
  };

  FilePass(Options options, DecoderTarget target);
  FilePass(const FilePass&) = delete;
  FilePass& operator=(const FilePass&) = delete;
  ~FilePass() = default;

  /// Sends a split, a batch, or the events up to a CTI or a bad record. It does not wait.
  PulledSource::Outcome send_more();
  Decoder& decoder() { return decoder_; }

 private:
  RecordFile* current_file() const { return merge_ ? merge_->current() : options_.only_file; }
  Time until() const { return merge_ ? merge_->until() : kForever; }
  bool send_split();
  bool send_block();
  bool send_records();

  Options options_;
  Decoder decoder_;
  AddedFields added_;
  std::optional<RecordFile> own_file_;
  std::optional<FileMerge> merge_;
  RecordBlock block_;
  /// How many steps it has taken in one file since it last had splits, and how many it must.
  std::size_t steady_steps_ = 0;
  std::size_t patience_ = 2;
  std::size_t splits_sent_ = 0;
  std::unique_ptr<SplitReader> splits_;
};

}  // namespace whilst
