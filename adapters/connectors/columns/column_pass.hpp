#pragma once

#include "adapters/connectors/columns/schedule.hpp"
#include "adapters/connectors/file/added_fields.hpp"
#include "adapters/formats/decoder.hpp"
#include "engine/threads/channel.hpp"

namespace whilst {

/// One pass through a dataset, to a decoder's target. Columns go as they are where they can. Where
/// one needs converting or has a bad value, and for a recording, the decoder is given records.
class ColumnPass {
 public:
  /// What it refers to must outlive the pass.
  struct Options {
    const Dataset& dataset;
    const ColumnTimes& times;
    /// Of the parts. There may be none.
    std::span<const std::string> files;
    /// The fields that are needed.
    std::vector<bool> wanted;
    std::vector<Visit> visits;
    AddedFields added;
    Decoder::Options decoding;
    std::size_t batch_size;
    /// Other threads, which read groups ahead, or null.
    Executor* pool;
  };

  ColumnPass(Options options, DecoderTarget target);

  /// Sends a batch, and the CTI that this allows. False at the end.
  bool send_more();
  /// The share of the groups that have been begun.
  double progress() const {
    return static_cast<double>(next_visit_) /
           static_cast<double>(std::max<std::size_t>(options_.visits.size(), 1));
  }
  Decoder& decoder() { return decoder_; }

 private:
  /// A chunk that is ready to be sent.
  struct Piece {
    Chunk chunk;
    /// Empty if it must go as records.
    EventBatch events;
    /// For each batch, the CTI after it.
    std::vector<Time> ctis;
  };

  // These are for any thread.
  std::deque<Piece> read(const Visit& visit) const;
  /// These give no ends if the chunk must go as records.
  EventBatch lifetimes_of(const Chunk& chunk, std::string_view file) const;
  EventBatch with_columns(EventBatch events, const Chunk& chunk, std::string_view file) const;
  EventBatch decode_lifetimes(const Chunk& chunk, std::string_view file) const;

  bool begin_visit();
  void send_events(EventBatch events);
  void send_records(const Chunk& chunk, std::size_t count);
  std::string_view file_of(std::size_t part) const;
  /// As records have it.
  std::string_view shown(std::string_view file) const {
    return options_.files.size() > 1 ? file : "";
  }

  Options options_;
  DecoderTarget target_;
  Decoder decoder_;
  /// That of the decoder. The options' own stays as it is, for other threads to copy.
  AddedFields added_;
  bool may_send_columns_;
  std::vector<std::int64_t> rows_passed_;  // By part.
  std::size_t next_visit_ = 0;
  std::size_t next_asked_ = 0;
  std::size_t part_ = 0;
  std::deque<Piece> pieces_;
  std::size_t row_ = 0;  // In the first piece.
  Time cti_ = kAlways;
  std::optional<Channel<std::deque<Piece>>> ahead_;  // Last, so that it stops first.
};

}  // namespace whilst
