#pragma once

#include <optional>
#include <string>
#include <vector>
#include <whilst/plan.hpp>
#include <whilst/producer.hpp>

#include "adapters/formats/decoder_target.hpp"
#include "adapters/formats/record_copy.hpp"
#include "adapters/formats/values/field_readers.hpp"
#include "adapters/formats/values/type_guess.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/text/numbers.hpp"

namespace whilst {

/// The types were inferred from a sample, and the whole input has others.
class SampleMisled : public RunError {
 public:
  SampleMisled() : RunError("the rest of a file has other columns than its start") {}
};

/// Turns records into typed events and CTIs, and sends them to an input in their order.
class Decoder {
 public:
  struct Options {
    TimeLayout times;
    TimeOptions time_options;
    std::shared_ptr<Conventions> conventions;
    /// The columns that are not read are neither converted nor checked.
    InputUse use;
    /// Whether events carry their original text, for the report if they are rejected later.
    bool keep_text = false;
    bool is_inferred = false;
    /// How many records the columns were inferred from, if that was not all of them.
    std::optional<std::size_t> inferred_from{};
    /// By column, if the types stand for those of the whole input until a value shows otherwise.
    /// That throws SampleMisled.
    std::vector<TypeGuess> guesses{};
    Copying copying = Copying::none;
    /// Whether each copy is the value of the last column, a STRING. The target then gets none.
    bool copies_into_column = false;
    /// If set, every column is decoded, for a later query. A bad value is then null, unless this
    /// says that its column is read.
    std::function<bool(const std::string& column)> is_read{};
  };

  Decoder(Options options, DecoderTarget target);
  /// One for later records of the same file, which any other thread may use.
  std::unique_ptr<Decoder> fork(DecoderTarget target) const;
  /// Whether the records so far bear on how the next is read. If a fork's do, its work is void.
  bool depends_on_order() const { return readers_.depend_on_order(); }
  /// Takes over what a fork has counted and met since the last call.
  void join(Decoder& fork);
  const DecoderTarget& target() const { return target_; }

  /// For the parser whose records are given to `add`.
  FieldMap& fields() { return fields_; }

  /// Collects an event. A CTI or a bad record is sent at once, after the events before it; the
  /// result says whether that happened.
  bool add(const TextRecord& record);
  /// Sends the block as one batch, after the events before it. It first cuts the block short at any
  /// record that needs a closer look, or that does not start before `until`. False if too little is
  /// left.
  bool add(RecordBlock& block, std::string_view file = {}, Time until = kForever);
  bool takes_blocks() const {
    return options_.copying != Copying::fields && !options_.copies_into_column;
  }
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

  /// Nothing may be unsent.
  void keep_text(bool keeps) { options_.keep_text = keeps; }
  std::size_t unsent() const { return events_.size(); }
  void send();

  /// Once a file has ended: what the user should know of how its values were read.
  std::vector<std::string> take_doubts(std::string_view file);
  /// How many events have had no start, and so are live since always.
  std::size_t null_starts() const { return null_starts_; }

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
  EventBatch take_events();
  const CellReader& reader(std::size_t slot) { return readers_.of(slot, fields_.names()); }
  bool has_points() const { return options_.time_options.shape == InputShape::point; }
  bool is_also_event(const TextRecord& control) const;
  bool has_times() const { return options_.times.kind != TimeKind::timeless; }

  // decode_block.cpp. Each cuts the block short at an unusual value.
  EventBatch read_block(RecordBlock& block, Time until);
  EventBatch read_lifetimes(RecordBlock& block);
  const TimeSlots* choose_time_slots(RecordBlock& block) const;
  Array<Time> read_starts(RecordBlock& block, std::size_t slot);
  Array<Time> read_ends(RecordBlock& block, TimeSlots slots, const Array<Time>& starts);
  Column read_column(RecordBlock& block, const ColumnSlot& column);
  void add_origins(const RecordBlock& block, std::string_view file, EventBatch& events) const;

  void check_guess(const Cell& cell, const ColumnSlot& column) {
    if (options_.guesses.empty()) return;
    if (!options_.guesses[column.column].would_hold(cell, reader(column.slot)))
      throw SampleMisled();
  }
  bool read_value(const Cell& cell, Type type, const CellReader& cells, CellValue& value) const {
    return cells.read(cell, type, value) &&
           (!options_.inferred_from || (cell.has_integer && type == Type::integer) ||
            TypeGuess::would_keep(cell, type, cells));
  }
  void collect(const TextRecord& record, Lifetime lifetime);

  // These return nothing for a bad record, and leave the reason in `problem_`.
  bool add_event(const TextRecord& record);
  std::optional<EventKind> read_kind(const Cell& cell);
  std::optional<Lifetime> read_lifetime(const std::vector<Cell>& cells);
  std::optional<Lifetime> read_from_zero(EventKind kind, const std::vector<Cell>& cells);
  std::optional<Time> read_time(const Cell& cell, std::size_t slot, Role role,
                                Time not_before = kAlways);
  std::optional<Time> read_end(const Cell& cell, TimeSlots slots, Time start);
  void refuse_value(const Cell& cell, const ColumnSlot& column);
  std::nullopt_t refuse_timeless();
  std::nullopt_t refuse(std::string reason);

  Options options_;
  DecoderTarget target_;
  FieldReaders readers_;
  /// For `progress_of`, so that each of the two sees a record once.
  FieldReaders scouts_;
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
  /// Of the record that has just been refused, where some readings can do without them.
  std::vector<std::size_t> bad_columns_;
  Lifetime lifetime_of_bad_{};
  std::string copies_;
  std::string problem_;
  std::size_t null_starts_ = 0;
  std::uint64_t rejected_ = 0;
  Time last_cti_ = kAlways;
  std::size_t names_joined_ = 0;
};

}  // namespace whilst
