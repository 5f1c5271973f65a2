#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>
#include <whilst/events.hpp>
#include <whilst/options.hpp>

#include "adapters/formats/records/record_parser.hpp"
#include "engine/time/calendar.hpp"

namespace whilst {

/// The fields of an output's records, and how their times are written.
struct RecordLayout {
  Schema columns;
  TimeKind time_kind = TimeKind::timeless;
  Shape shape = Shape::interval;
  /// The nanoseconds in one of a numeric time. Without it, times are ISO 8601.
  std::optional<std::int64_t> time_unit{};
  /// The output's name, where several share a place.
  std::optional<std::string> label{};
  bool ctis = false;
  /// ISO 8601 times then have its offset.
  std::optional<TimeZone> zone{};

  /// The fields that come before the columns.
  std::vector<std::string> leading_names() const;
  std::vector<std::string> names() const;
  /// One for each of `names`. An infinite time is null.
  std::vector<Column> fields(const EventBatch& events) const;
  Column times(const Array<Time>& values) const;

  /// Writes a value that is neither null nor text, in at most kMaxScalarText bytes.
  char* write_scalar(char* out, const Column& column, std::size_t row) const;
  /// Any value, fit for a terminal.
  std::string text_for_people(const Column& column, std::size_t row) const;
};

inline bool is_written_as_text(Type type) { return holds_text(type) && !is_decimal(type); }

/// Appends one output's records to a text, in one format.
class Encoder {
 public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  /// Before the first record.
  virtual void begin(Buffer<char>& /*text*/) {}
  virtual void write(const EventBatch& events, Buffer<char>& text) = 0;
  virtual void write_cti(Time cti, Buffer<char>& text) = 0;
  /// Writes whatever it has held back.
  virtual void flush(Buffer<char>& /*text*/) {}
  /// After the last record.
  virtual void finish(Buffer<char>& text) { flush(text); }
};

inline void append(Buffer<char>& text, std::string_view more) { text.append(more); }

}  // namespace whilst
