#include "adapters/formats/cell_reader.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "engine/text/date_spellings.hpp"
#include "engine/text/decimals.hpp"
#include "engine/text/json.hpp"
#include "engine/text/parse_word.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Status = Parsed::Status;

Parsed in_range(WideTime time) {
  if (time > kForever) return {Status::too_large};
  return time < kAlways ? Parsed{Status::too_small}
                        : Parsed{Status::exact, static_cast<Time>(time)};
}

std::optional<std::int64_t> value_of(Parsed parsed) {
  return parsed.has_value() ? std::optional(parsed.value) : std::nullopt;
}

Parsed parse_ticks(std::string_view text) {
  if (const std::optional<std::int64_t> ticks = parse_integer(text)) return {Status::exact, *ticks};
  const Parsed other = parse_scaled(text, 1);
  return other.has_value() ? Parsed() : other;
}

/// "1h30m", or "1:30:00" as a spreadsheet has it.
std::optional<std::int64_t> parse_spelt_length(std::string_view text) {
  static const RE2 clock(R"(^(-?\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$)");
  std::string spelt(text);
  RE2::Replace(&spelt, clock, R"(\1h\2m\3s)");
  return parse_duration(spelt);
}

/// Whether it is a number with this decimal mark, and its thousands grouped by anything else.
bool is_written_with(std::string_view text, char mark) {
  static const RE2 with_point(
      R"([-+]?(\d*|[1-9]\d{0,2}([,' \x{A0}\x{202F}]\d{3})+)(\.\d+)?([eE][-+]?\d+)?)");
  static const RE2 with_comma(
      R"([-+]?(\d*|[1-9]\d{0,2}([.' \x{A0}\x{202F}]\d{3})+)(,\d+)?([eE][-+]?\d+)?)");
  return RE2::FullMatch({text.data(), text.size()}, mark == '.' ? with_point : with_comma);
}

/// JSON says what sort of value it holds, and a number is no BOOL there.
bool may_hold(Type type, Cell::Kind kind) {
  if (kind == Cell::Kind::boolean) return type == Type::boolean;
  if (kind == Cell::Kind::number) return type != Type::boolean;
  return kind != Cell::Kind::nested;
}

std::optional<std::int64_t> read_unit(Settings& settings) {
  const Setting* setting = settings.find("unit");
  if (setting == nullptr) return std::nullopt;
  if (same_name(setting->value, "ticks")) return 0;
  if (const auto unit = parse_unit(setting->value)) return unit;
  setting->value_at.fail("`unit` must be d, h, m, s, ms, us, ns or ticks, not " +
                         quote(setting->value));
}

std::optional<std::string> read_time_format(Settings& settings) {
  static const RE2 has_year("%E?4?[YyFDcsx]");
  const Setting* setting = settings.find("time_format");
  if (setting == nullptr || same_name(setting->value, "iso")) return std::nullopt;
  if (parse_unit(setting->value))
    setting->value_at.fail("the `time_format` of an input is a pattern; for numbers, set `unit`");
  if (!RE2::PartialMatch(setting->value, has_year)) {
    setting->value_at.fail(
        "`time_format` is a pattern with a year in it, such as '%d/%m/%Y %H:%M'; if the times have "
        "none, put one before them, as in time = '2026 ' || stamp");
  }
  setting->value_at.blame([&] { return TimeZone().parse("", setting->value); });
  return setting->value;
}

}  // namespace

bool needs_decimal_mark(std::string_view text) {
  return text.find(',') != std::string_view::npos &&
         (is_written_with(text, ',') || is_written_with(text, '.'));
}

std::optional<TimeZone> read_time_zone(Settings& settings) {
  const Setting* setting = settings.find("time_zone");
  if (setting == nullptr) return std::nullopt;
  return setting->value_at.blame([&] { return TimeZone(setting->value); });
}

CellReader::CellReader(Settings& settings)
    : unit_(read_unit(settings)),
      time_format_(read_time_format(settings)),
      zone_(read_time_zone(settings)),
      decimal_mark_(settings.choice<char>("decimal_mark", {{".", '.'}, {",", ','}})) {}

std::string_view CellReader::number(const Cell& cell) const {
  const std::string_view text = trim(cell.text);
  if (!decimal_mark_ || cell.kind != Cell::Kind::text) return text;
  if (!is_written_with(text, *decimal_mark_))
    return text.find_first_of(".,") == std::string_view::npos ? text : "";
  number_.clear();
  for (const char c : text) {
    if (c == *decimal_mark_) number_ += '.';
    if (is_digit(c) || c == '-' || c == '+' || c == 'e' || c == 'E') number_ += c;
  }
  return number_;
}

Parsed CellReader::local_time(WideTime time, std::string_view text) const {
  const Parsed parsed = in_range(time);
  if (zone_ && repeated_time_.empty() && zone_->is_repeated(parsed.value)) repeated_time_ = text;
  return parsed;
}

Parsed CellReader::iso_timestamp(std::string_view text) const {
  bool has_offset = false;
  const Parsed time = parse_timestamp(text, has_offset);
  return zone_ && time.has_value() && !has_offset ? local_time(zone_->from_clock(time.value), text)
                                                  : time;
}

Parsed CellReader::timestamp(std::string_view text) const {
  if (time_format_) {
    const std::optional<WideTime> time = zone_.value_or(TimeZone()).parse(text, *time_format_);
    if (!time) return iso_timestamp(text);
    return time_format_->find_first_of("zs") == std::string::npos ? local_time(*time, text)
                                                                  : in_range(*time);
  }
  const Parsed time = iso_timestamp(text);
  return time.status == Status::invalid ? iso_timestamp(respell_time(text).iso) : time;
}

bool CellReader::is_plainly_timestamp(std::string_view text) const {
  return (time_format_ ? timestamp(text) : parse_timestamp(text)).has_value();
}

Parsed CellReader::time_of_text(const Cell& cell, TimeKind kind) const {
  if (kind == TimeKind::ticks) return parse_ticks(number(cell));
  const Parsed count = unit_of_numbers() != 0 ? parse_scaled(number(cell), *unit_) : Parsed();
  return count.status == Status::invalid ? timestamp(trim(cell.text)) : count;
}

Parsed CellReader::length(const Cell& cell, TimeKind kind) const {
  if (kind == TimeKind::ticks) return parse_ticks(number(cell));
  const Parsed count = parse_scaled(number(cell), unit_.value_or(kSecond));
  if (count.status != Status::invalid) return count;
  const std::optional<std::int64_t> spelt = parse_spelt_length(trim(cell.text));
  return spelt ? Parsed{Status::exact, *spelt} : Parsed();
}

TimeKind CellReader::kind_of_time(const Cell& cell) const {
  if (parse_scaled(number(cell), 1).status != Status::invalid) return TimeKind::ticks;
  return timestamp(trim(cell.text)).status != Status::invalid ? TimeKind::calendar : TimeKind::any;
}

std::optional<std::int64_t> CellReader::word(const Cell& cell, Type type) const {
  if (!may_hold(type, cell.kind)) return std::nullopt;
  if (type == Type::timestamp) return value_of(time(cell, TimeKind::calendar));
  const std::optional<std::int64_t> word = parse_word(number(cell), type);
  return word || type != Type::duration ? word : parse_spelt_length(trim(cell.text));
}

bool CellReader::encode(const Cell& cell, Type type, std::string& bytes) const {
  if (type == Type::json) {
    if (cell.kind != Cell::Kind::string) return canonicalize_json(cell.text, bytes).empty();
    bytes = json_string(cell.text);
    return true;
  }
  if (type == Type::uuid) {
    const std::optional<Uuid> id = Uuid::parse(trim(cell.text));
    if (id) bytes = id->to_string();
    return id.has_value();
  }
  const std::optional<Decimal> amount = parse_decimal(number(cell), type, Rounding::refuse);
  if (amount) bytes.assign(decimal_bytes(amount->units()).data(), sizeof(Decimal::Units));
  return amount.has_value();
}

bool CellReader::read_text(const Cell& cell, Type type, CellValue& value) const {
  if (type == Type::string) {
    value.is_null = cell.is_null();
    value.text = cell.text;
    return cell.kind != Cell::Kind::text || is_utf8(cell.text);
  }
  value.is_null = cell.is_blank();
  if (value.is_null) return true;
  if (holds_text(type)) {
    const bool fits = encode(cell, type, value.storage);
    value.text = value.storage;
    value.is_null = type == Type::json && value.text == "null";
    return fits;
  }
  const std::optional<std::int64_t> found = word(cell, type);
  value.word = found.value_or(0);
  return found.has_value();
}

std::string CellReader::why_not(const Cell& cell, Type type) const {
  if (!is_utf8(cell.text)) return fmt::format("is {}", kNotUtf8);
  std::string more;
  if (type == Type::json) {
    std::string ignored;
    more = fmt::format(": it {}", canonicalize_json(cell.text, ignored));
  } else if (type == Type::timestamp) {
    more = ": it " + why_no_timestamp(trim(cell.text));
  } else if (is_decimal(type) && Decimal::parse(number(cell))) {
    more = ": it has too many digits";
  } else if (!decimal_mark_ && cell.kind == Cell::Kind::text &&
             needs_decimal_mark(trim(cell.text))) {
    more = "; set `decimal_mark` to ',' or '.' to say what the comma means";
  }
  return fmt::format("is {}, which does not fit its type, {}{}", quote(cell.text), type_name(type),
                     more);
}

std::string CellReader::why_no_timestamp(std::string_view text) const {
  if (timestamp(text).status != Status::invalid) return "is outside the years 1678 to 2261";
  if (std::ranges::none_of(text, is_digit))
    return "is not a time; if it means no value in delimited text, set `null` to it";
  if (time_format_)
    return fmt::format("does not match the `time_format`, {}", quote(*time_format_));
  if (parse_scaled(text, 1).status != Status::invalid) {
    return unit_.value_or(0) != 0 ? "is outside the years 1678 to 2261; is `unit` right?"
                                  : "is a number among calendar times; if it counts from 1970, set "
                                    "`unit`, such as 's'";
  }
  if (needs_decimal_mark(text) && !decimal_mark_)
    return "has a comma; set `decimal_mark` to ',' or '.' to say what that means";
  const RespeltTime respelt = respell_time(text);
  if (respelt.is_ambiguous)
    return "can mean more than one day; set `time_format` to say which, such as '%d/%m/%Y' or "
           "'%m/%d/%y %H:%M'";
  if (!respelt.iso.empty()) return "is not a date and time that exists";
  return "is neither a number nor a time with its year, such as 2026-01-31T08:00:00Z; for another "
         "spelling, set `time_format`";
}

std::string CellReader::why_no_time(const Cell& cell, TimeKind kind) const {
  const TimeKind own = kind_of_time(cell);
  std::string why = why_no_timestamp(own == TimeKind::ticks ? number(cell) : trim(cell.text));
  if (kind == TimeKind::ticks && own == TimeKind::calendar) {
    why = "is a calendar time among plain numbers; if those count from 1970, set `unit`";
  } else if (kind == TimeKind::ticks && own == TimeKind::ticks) {
    why = time(cell, kind).status != Status::invalid
              ? "is outside the range of 64 bits"
              : "is not a whole number of ticks; if it counts from 1970, set `unit`, such as 's'";
  }
  return fmt::format("is {}, which {}", quote(trim(cell.text)), why);
}

}  // namespace whilst
