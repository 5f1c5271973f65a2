// What `journalctl -o json` writes.

#include "adapters/formats/format.hpp"
#include "adapters/formats/records/field_line_parser.hpp"
#include "adapters/formats/syslog/syslog_message.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/utf8_mender.hpp"

namespace whilst {
namespace {

class JournaldParser : public FieldLineParser {
 public:
  JournaldParser(TextBuffer& buffer, FieldMap& fields, std::vector<std::string> others)
      : FieldLineParser(buffer, fields), others_(std::move(others)) {}

 private:
  std::string_view read_line(std::string_view line) override {
    if (!canonicalize_json(line, entry_).empty() || !entry_.starts_with('{'))
      return "the line is no JSON object; use `journalctl -o json`";
    members_.clear();
    for (JsonItems items(entry_); items.next();)
      members_.emplace_back(items.key().substr(1, items.key().size() - 2), items.value());
    const Parsed time = parse_scaled(text_of("__REALTIME_TIMESTAMP"), 1000);
    if (!time.has_value()) return "the entry has no `__REALTIME_TIMESTAMP` in microseconds";
    put_time(time.value);
    put_text("host", text_of("_HOSTNAME"));
    const std::string_view app = text_of("SYSLOG_IDENTIFIER");
    put_text("app", app.empty() ? text_of("_COMM") : app);
    put_text("unit", text_of("_SYSTEMD_UNIT"));
    put_text("pid", text_of("_PID"));
    const auto priority = static_cast<std::size_t>(parse_integer(text_of("PRIORITY")).value_or(-1));
    put_text("severity", priority < kSeverities.size() ? kSeverities.at(priority) : "");
    put_text("message", text_of("MESSAGE"));
    put("fields", {Cell::Kind::nested, entry_});
    for (const std::string& name : others_) put_text(name, text_of(name));
    return {};
  }

  /// A value that is not printable is an array of bytes. Of a field that repeats, the first counts.
  std::string_view text_of(std::string_view name) {
    const auto found = std::ranges::find_if(
        members_, [&](const auto& member) { return same_name(member.first, name); });
    if (found == members_.end()) return {};
    std::string_view value = found->second;
    if (value.starts_with('[') && !is_digit(value[1])) value = json_element(value, 0);
    if (!value.starts_with('[')) return value == "null" ? "" : keep(json_unquoted(value));
    std::string bytes;
    for (JsonItems items(value); items.next();)
      bytes += static_cast<char>(parse_integer(items.value()).value_or('?'));
    return keep(std::string(mender_.mend(bytes, true)));
  }

  std::vector<std::string> others_;
  std::string entry_;
  std::vector<std::pair<std::string_view, std::string_view>> members_;
  Utf8Mender mender_;
};

FormatReader read_journald(sql::Declaration& declared, std::span<const std::string> files) {
  const std::vector<std::string> others = add_own_columns(declared, {{"host", Type::string},
                                                                     {"app", Type::string},
                                                                     {"unit", Type::string},
                                                                     {"pid", Type::integer},
                                                                     {"severity", Type::string},
                                                                     {"message", Type::string},
                                                                     {"fields", Type::json}});
  return line_reader(declared, files, [others](TextBuffer& buffer, FieldMap& fields) {
    return std::make_unique<JournaldParser>(buffer, fields, others);
  });
}

}  // namespace

Format journald_format() {
  return {.name = "journald", .read = read_journald, .suits_any_place = true, .usual_delay = "5s"};
}

}  // namespace whilst
