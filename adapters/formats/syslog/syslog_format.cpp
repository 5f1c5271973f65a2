#include <algorithm>
#include <array>

#include "adapters/formats/format.hpp"
#include "adapters/formats/syslog/syslog_message.hpp"
#include "engine/text/utf8_mender.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

enum Part : std::uint8_t { kTime, kHost, kApp, kPid, kFacility, kSeverity, kMessage, kData, kId };
constexpr std::array<std::string_view, 9> kParts = {
    "time", "host", "app", "pid", "facility", "severity", "message", "data", "msgid"};

// As syslog.conf and `logger` name them.
constexpr std::array<std::string_view, 24> kFacilities = {
    "kern",   "user",   "mail",     "daemon", "auth",   "syslog", "lpr",    "news",
    "uucp",   "cron",   "authpriv", "ftp",    "ntp",    "audit",  "alert",  "clock",
    "local0", "local1", "local2",   "local3", "local4", "local5", "local6", "local7"};

class SyslogParser : public RecordParser {
 public:
  SyslogParser(TextBuffer& buffer, FieldMap& fields, const Schema& columns)
      : RecordParser(buffer, fields) {
    set_framing(Framing::messages);
    for (std::size_t part = 0; part < kParts.size(); ++part) {
      slots_[part] = fields.find(kParts[part]).slot;
      is_number_[part] = std::ranges::any_of(columns, [&](const Field& column) {
        return same_name(column.name, kParts[part]) && column.type == Type::integer;
      });
    }
  }

  std::uint64_t take_replaced_bytes() override { return mender_.take_count(); }

 private:
  bool parse(TextRecord& record) override {
    if (!take_line(record)) return false;
    const std::size_t last = record.text.find_last_not_of(std::string_view("\r\n\0", 3));
    record.text = mender_.mend(record.text.substr(0, last + 1), true);
    message_ = parse_syslog(record.text);
    // A line with no priority or time goes on from the one before.
    if (!message_.time.empty() || message_.priority) last_time_ = message_.time;
    record.cells.resize(fields().names().size());
    const std::array<Cell, kParts.size()> cells = {
        string_cell(last_time_),
        string_cell(message_.host),
        string_cell(message_.app),
        string_cell(message_.pid),
        code_cell(kFacility, kFacilities, message_.priority.value_or(0) / 8),
        code_cell(kSeverity, kSeverities, message_.priority.value_or(0) % 8),
        Cell{Cell::Kind::string, message_.text},
        message_.data.empty() ? Cell{Cell::Kind::no_value}
                              : Cell{Cell::Kind::nested, message_.data},
        string_cell(message_.id)};
    for (std::size_t part = 0; part < cells.size(); ++part) {
      if (slots_[part] != FieldMap::kUnwanted) record.cells[slots_[part]] = cells[part];
    }
    return true;
  }

  static Cell string_cell(std::string_view text) {
    return {text.empty() ? Cell::Kind::no_value : Cell::Kind::string, text};
  }

  Cell code_cell(Part part, std::span<const std::string_view> names, unsigned code) {
    if (!message_.priority) return {Cell::Kind::no_value};
    if (!is_number_[part]) return {Cell::Kind::string, names[code]};
    return {Cell::Kind::number, digits_[part] = std::to_string(code)};
  }

  std::array<std::size_t, kParts.size()> slots_{};
  std::array<bool, kParts.size()> is_number_{};
  std::array<std::string, kParts.size()> digits_;
  Utf8Mender mender_;
  SyslogMessage message_;
  std::string last_time_;
};

FormatReader read_syslog(sql::Declaration& declared, std::span<const std::string> /*files*/) {
  if (!declared.columns) {
    declared.columns.emplace();
    for (std::size_t part = kHost; part <= kData; ++part)
      declared.columns->push_back(
          {std::string(kParts[part]), part == kData ? Type::json : Type::string});
  }
  const std::vector<std::string> names(kParts.begin(), kParts.end());
  for (const Field& column : *declared.columns) {
    if (std::ranges::count(names, lower_case(column.name)) > 0) continue;
    declared.name.at.fail("a syslog message has no " + quote(column.name) +
                          suggest(column.name, names, "it has"));
  }
  return {.make_parser =
              [columns = *declared.columns](TextBuffer& buffer, FieldMap& fields) {
                return std::make_unique<SyslogParser>(buffer, fields, columns);
              },
          .framing = Framing::messages,
          .has_tokens = false,
          .defaults_to_arrival = true};
}

}  // namespace

Format syslog_format() { return {.name = "syslog", .read = read_syslog, .suits_any_place = true}; }

}  // namespace whilst
