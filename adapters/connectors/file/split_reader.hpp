#pragma once

#include <map>

#include "adapters/connectors/file/record_file.hpp"
#include "adapters/formats/decoder.hpp"
#include "engine/threads/channel.hpp"

namespace whilst {

/// Decodes the next stretches of a regular file, its splits, on several threads at once.
///
/// Each split is read as if it began with a record, and as if the splits before it had taught the
/// reader nothing. Both are checked. Where one is not so, and at the end of the file, it stops, and
/// gives the text that it has not sent back to the file.
class SplitReader {
 public:
  /// What it refers to must outlive the reader, and be left alone until that has stopped.
  struct Options {
    Executor& pool;
    RecordFile& file;
    Decoder& decoder;
    const AddedFields& added;
    std::shared_ptr<Conventions> conventions;
    std::size_t batch_size;
    /// Only events that start before this may be sent.
    Time until;
    /// If not, it stops at a CTI or an edge.
    bool takes_any_record;
  };

  /// Null if the file cannot be split here.
  static std::unique_ptr<SplitReader> start(const Options& options);

  explicit SplitReader(const Options& options);
  /// Gives the decoder's target all of the next split. False once it has stopped.
  bool send_next();

 private:
  /// One stretch of text, and a reader for it. It is used again for later ones.
  struct Split {
    TextBuffer buffer;
    std::unique_ptr<Decoder> decoder;
    std::unique_ptr<RecordParser> parser;
    AddedFields added;

    /// Its place among the splits. With no text, it stands for the end.
    std::size_t number = 0;
    std::string_view text;
    std::int64_t first_line = 0;
    std::vector<std::pair<Entry::Body, std::string>> entries;
    bool is_sound = false;
  };

  void begin(Split& split);
  Split& await(std::size_t number);
  void send(Split& split);
  void stop();

  // On any thread.
  void read(Split& split);
  bool decode(Split& split) const;
  bool may_send(const Entry::Body& body) const;

  Options options_;
  std::deque<Split> splits_;
  std::map<std::size_t, Split*> done_;
  std::size_t next_sent_ = 0;

  std::mutex reading_;  // For the file, and these two.
  std::size_t next_read_ = 0;
  bool has_read_all_ = false;

  Channel<Split*> tasks_;  // Last, so that they end first.
};

}  // namespace whilst
