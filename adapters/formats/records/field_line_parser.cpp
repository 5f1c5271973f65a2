#include "adapters/formats/records/field_line_parser.hpp"

#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

bool FieldLineParser::parse(TextRecord& record) {
  do {
    if (!take_line(record)) return false;
  } while (has_comments() && trim(record.text).starts_with('#'));
  record_ = &record;
  kept_.clear();
  record.cells.assign(fields().names().size(), Cell());
  record.problem = is_utf8(record.text) ? std::string(read_line(trim(record.text)))
                                        : "the line is " + std::string(kNotUtf8);
  return true;
}

void FieldLineParser::put(std::string_view name, Cell cell) {
  // No data may pass for a field of the wire format.
  const std::size_t slot = name.starts_with('$') ? FieldMap::kUnwanted : fields().find(name).slot;
  if (slot == FieldMap::kUnwanted) return;
  record_->cells.resize(fields().names().size());
  if (record_->cells[slot].kind == Cell::Kind::missing) record_->cells[slot] = cell;
}

void FieldLineParser::put_text(std::string_view name, std::string_view text) {
  put(name, {text.empty() ? Cell::Kind::no_value : Cell::Kind::string, text});
}

void FieldLineParser::put_time(Time time) {
  put_text("time", keep(written(write_timestamp, time)));
}

void FieldLineParser::put_arrival(Time time, std::string line_with_time) {
  put_time(time);
  record_->text = keep(std::move(line_with_time));
}

void add_member(std::string& object, std::string_view name, const Cell& value) {
  object += object.empty() ? '{' : ',';
  append_json_string(object, name);
  object += ':';
  const bool is_bare =
      value.kind == Cell::Kind::boolean ||
      (value.kind != Cell::Kind::string && !value.quoted && is_json_number(value.text));
  if (is_bare) {
    object += value.text;
  } else {
    append_json_string(object, value.text);
  }
}

}  // namespace whilst
