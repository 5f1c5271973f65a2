#pragma once

#include <map>
#include <queue>

#include "adapters/connectors/file/record_file.hpp"
#include "adapters/formats/decoder.hpp"

namespace whilst {

/// Gives the records of a glob's files in an order that lets each file have a CTI of its own: an
/// event that is on time in its file is on time here. A file is open only from its first turn to
/// its last.
class FileMerge {
 public:
  struct Options {
    /// Whether events move the CTI. If not, files are read one after another, up to their CTIs.
    bool by_time;
    /// Whether they have one CTI after all. Then each is read to its end, and `by_time` is false.
    bool share_cti;
    std::function<void(const RecordFile&)> on_end;
  };

  FileMerge(std::span<const std::string> files, const RecordFile::Setup& setup, Decoder& decoder,
            AddedFields& added, Options options);

  /// Null at the end. An explicit CTI comes out as the least of the unfinished files'.
  const TextRecord* next();
  /// The file of the last record, or null. Its next events are the next of all, if they start
  /// before `until`, and so may be taken from it directly.
  RecordFile* current() const { return current_ ? parts_[*current_].file.get() : nullptr; }
  Time until() const { return options_.by_time && !turns_.empty() ? turns_.top().first : kForever; }
  /// Whether the same holds of its CTIs and edges.
  bool takes_any_record() const { return options_.share_cti; }

 private:
  struct Part {
    std::string place;
    std::unique_ptr<RecordFile> file{};
    Time cti = kAlways;
  };
  using Turn = std::pair<Time, std::size_t>;

  /// Moves the part to its next record. False at its end.
  bool advance(std::size_t part);
  void queue(std::size_t part);
  /// Null until every unfinished file has had a CTI.
  const TextRecord* pass_cti(std::size_t part);

  const RecordFile::Setup& setup_;
  Decoder& decoder_;
  AddedFields& added_;
  Options options_;
  std::vector<Part> parts_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  std::optional<std::size_t> current_;
  /// Of each unfinished part, with the cell that it was read from.
  std::map<Turn, std::pair<Cell::Kind, std::string>> ctis_;
  TextRecord cti_record_;
};

}  // namespace whilst
