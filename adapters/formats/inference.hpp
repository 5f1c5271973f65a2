#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "adapters/formats/values/field_readers.hpp"
#include "adapters/formats/values/type_guess.hpp"
#include "adapters/formats/wire.hpp"

namespace whilst {

/// Looks at an input's records before the query is planned, to find its times and its columns.
class Inference {
 public:
  /// If `reads_times`, it puts to the conventions each question that decoding the times will.
  Inference(TimeOptions options, std::shared_ptr<Conventions> conventions, bool reads_times)
      : options_(std::move(options)),
        readers_(options_.cells, std::move(conventions)),
        reads_times_(reads_times) {}

  /// For the parser whose records are shown to `see`.
  FieldMap& fields() { return fields_; }
  void see(const TextRecord& record);
  /// The same for each of its records, up to an unusual one. False if they must be shown one by
  /// one.
  bool see(RecordBlock& block, std::string_view file);
  /// Lets go of what it has kept for the file that it has seen last.
  void end_file() { readers_.current().clear(); }
  /// Call last.
  void finish(const std::optional<std::vector<std::string>>& header);

  std::size_t events() const { return events_; }
  /// Whether a record so far is certain to be bad.
  bool saw_bad_record() const { return saw_bad_record_; }
  bool knows_kind_of_time() const { return times_ && times_->kind != TimeKind::any; }
  /// The option, if any, that names a time field which no record has had.
  const Setting* unseen_time_option() const;

  bool saw_only_points() const {
    return events_ > 0 && (!saw_interval_ || options_.shape == InputShape::point);
  }
  /// Whether there were intervals, and no record had a field for their end.
  bool lacks_ends() const;
  /// Whether any column that `matters` has had nothing but nulls, and words for null.
  bool has_untyped_column(const std::function<bool(const std::string&)>& matters) const;
  /// Whether every record's times have been in the same fields, and none has had another choice.
  bool has_uniform_times() const;
  bool is_empty() const { return empty_; }
  /// Whether there was neither an event nor a header to name the fields.
  bool is_blank() const { return blank_; }
  const TimeLayout& times() const { return times_.value(); }
  /// Every field but the times, in order of first appearance. Spellings that differ in letter case
  /// are one column, unless a record has both.
  Schema columns() const;
  /// Whether a well-formed record has had a field of that very spelling, or it is the wire
  /// format's.
  bool has_field(const std::string& name) const {
    const auto [slot, is_exact] = fields_.look_up(name);
    return is_exact && (slot < kWireFields.size() ||
                        (slot < slots_.size() && (slots_[slot].is_column || slots_[slot].is_time)));
  }
  /// By the columns' positions.
  std::vector<TypeGuess> guesses() const;
  /// Null if there is no such field.
  const TypeGuess* guess_of(std::string_view column) const;
  /// The fields that were taken for times, and all that there were.
  std::vector<std::string> time_fields() const;
  std::vector<std::string> all_fields() const;

 private:
  struct Slot {
    TypeGuess guess;
    /// The first slot whose name differs from this one's in letter case at most.
    std::size_t twin = 0;
    bool is_column = false;
    bool is_time = false;
    // Kept in the first of the twins.
    std::size_t last_record = 0;
    bool twins_meet = false;
  };
  struct TimeSlots {
    std::vector<std::size_t> start;
    std::vector<std::size_t> end;
  };

  /// With each twin's guess in the first.
  std::vector<Slot> merged_slots() const;
  void add_slots();
  bool is_like_its_first(const RecordBlock& block) const;
  void find_time_slots();
  /// The slots that the record has its start and its end in.
  std::pair<std::size_t, std::size_t> times_in(const std::vector<Cell>& cells);
  void see_event(const std::vector<Cell>& cells, std::int64_t line);
  void see_time(const std::vector<Cell>& cells, std::size_t slot);
  const CellReader& reader(std::size_t slot) { return readers_.of(slot, fields_.names()); }

  TimeOptions options_;
  FieldReaders readers_;
  bool reads_times_;
  FieldMap fields_ = wire_field_map(true);
  std::vector<Slot> slots_;
  std::unordered_map<std::string, std::size_t> first_spellings_;
  std::optional<TimeLayout> times_;
  std::vector<TimeSlots> time_slots_;
  TimeKind first_kind_ = TimeKind::any;
  std::size_t events_ = 0;
  bool saw_bad_record_ = false;
  bool saw_interval_ = false;
  bool empty_ = false;
  bool blank_ = false;
};

}  // namespace whilst
