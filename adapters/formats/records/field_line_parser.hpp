#pragma once

#include <deque>

#include "adapters/formats/records/record_parser.hpp"

namespace whilst {

/// For a format whose lines are taken apart into fields by name.
class FieldLineParser : public RecordParser {
 public:
  using RecordParser::RecordParser;

 protected:
  /// Calls `put` for each field. Returns why the line is malformed, or nothing.
  virtual std::string_view read_line(std::string_view line) = 0;
  virtual bool has_comments() const { return false; }

  /// Of two with one name, the first counts.
  void put(std::string_view name, Cell cell);
  /// Null if it is empty.
  void put_text(std::string_view name, std::string_view text);
  void put_time(Time time);
  /// For a line that has no time. `line_with_time` is what a recording keeps in its place.
  void put_arrival(Time time, std::string line_with_time);
  /// It lasts as long as the record.
  std::string_view keep(std::string text) { return kept_.emplace_back(std::move(text)); }

 private:
  bool parse(TextRecord& record) final;

  TextRecord* record_ = nullptr;
  std::deque<std::string> kept_;
};

/// Adds a member to an object that has yet to be closed. An empty text is a new one.
void add_member(std::string& object, std::string_view name, const Cell& value);
inline std::string closed(std::string object) {
  return object.empty() ? "{}" : std::move(object += '}');
}

}  // namespace whilst
