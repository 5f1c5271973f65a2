#pragma once

#include <optional>
#include <string>
#include <vector>
#include <whilst/producer.hpp>

#include "adapters/formats/decoder_target.hpp"
#include "adapters/formats/record_copy.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/text/numbers.hpp"

namespace whilst {

/// Turns records into typed events and CTIs, and sends them to an input in their order.
class Decoder {
 public:
  struct Options {
    TimeLayout times;
    CellReader cells;
    /// Whether each event is a point, whatever its end.
    bool points = false;
    Schema schema;
    /// The other columns are neither converted nor checked.
    std::vector<bool> reads;
    /// Whether events carry their original text, for the report if they are rejected later.
    bool keep_text = false;
    /// How many records the columns were inferred from, unless they were declared.
    std::optional<std::size_t> inferred_from;
    Copying copying = Copying::none;
    /// Whether each copy is the value of the last column, a STRING. The target then gets none.
    bool copies_into_column = false;
  };

  /// Times that were read as infinite, and may not have been meant so.
  struct InfiniteTimes {
    std::size_t null_starts = 0;
    /// Past the range, and not in the year 9999.
    std::size_t far_ends = 0;
  };

  Decoder(Options options, DecoderTarget target);

  /// For the parser whose records are given to `add`.
  FieldMap& fields() { return fields_; }

  /// Collects an event. A CTI or a bad record is sent at once, after the events before it; the
  /// result says whether that happened.
  bool add(const TextRecord& record);
  /// Sends the block as one batch, unless one of its records needs a closer look. Nothing may be
  /// unsent.
  bool add(const RecordBlock& block);
  /// How far the record shows its file to have come: its CTI, its start, or an end edge's end.
  /// Nothing if it is bad.
  std::optional<Time> progress_of(const TextRecord& record);

  /// Sends what has been collected, and then this as a bad record.
  void reject(std::int64_t line, std::string reason, std::string_view text,
              std::string_view file = {});
  /// How many bad records have been sent.
  std::uint64_t rejected() const { return rejected_; }

  Time last_cti() const { return last_cti_; }
  /// The first column that is read, if the event has none of them.
  std::optional<std::string> column_if_all_missing(const TextRecord& record) const;
  TimeKind time_kind() const { return options_.times.kind; }

  std::size_t unsent() const { return events_.size(); }
  void send();

  const CellReader& cells() const { return options_.cells; }
  const InfiniteTimes& infinite_times() const { return infinite_times_; }

 private:
  struct TimeSlots {
    std::size_t start;
    std::size_t end;
    bool end_is_length;
  };
  struct ColumnSlot {
    std::size_t column;
    std::size_t slot;
    Type type;
  };
  struct Lifetime {
    EventKind kind;
    Time start;
    Time end;
  };
  enum class Role : std::uint8_t { start, end };

  void add_copy(const TextRecord& record);
  void reject(const TextRecord& record);
  bool is_also_event(const TextRecord& control) const;
  bool has_times() const { return options_.times.kind != TimeKind::timeless; }

  // decode_block.cpp. These return nothing if any value is unusual.
  std::optional<EventBatch> read_lifetimes(const RecordBlock& block) const;
  std::optional<Array<Time>> read_times(const RecordBlock::Field& field, std::size_t rows,
                                        Role role) const;
  std::optional<Column> read_column(const RecordBlock::Field* field, std::size_t rows,
                                    Type type) const;

  // These return nothing for a bad record, and leave the reason in `problem_`.
  bool add_event(const TextRecord& record);
  std::optional<EventKind> read_kind(const Cell& cell);
  std::optional<Lifetime> read_lifetime(const std::vector<Cell>& cells);
  std::optional<Lifetime> read_from_zero(EventKind kind, const std::vector<Cell>& cells);
  std::optional<Time> read_time(const std::vector<Cell>& cells, std::size_t slot, Role role);
  std::optional<Time> read_odd_time(const std::vector<Cell>& cells, std::size_t slot, Role role);
  std::optional<Time> read_end(const std::vector<Cell>& cells, TimeSlots slots, Time start);
  void refuse_value(const Cell& cell, const ColumnSlot& column);
  std::nullopt_t refuse_timeless();
  std::nullopt_t refuse(std::string reason);

  Options options_;
  DecoderTarget target_;
  FieldMap fields_ = wire_field_map(false);
  std::vector<TimeSlots> time_slots_;
  std::size_t length_slot_ = FieldMap::kUnwanted;
  std::vector<ColumnSlot> columns_;

  EventBuilder events_;
  ColumnBuilder edge_ids_{Type::string};  // Empty until the first id.
  ColumnBuilder texts_{Type::string};
  ColumnBuilder files_{Type::string};
  Buffer<std::int64_t> lines_;
  std::vector<CellValue> values_;
  std::string copies_;
  std::string problem_;
  InfiniteTimes infinite_times_;
  std::uint64_t rejected_ = 0;
  Time last_cti_ = kAlways;
};

}  // namespace whilst
