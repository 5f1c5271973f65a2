#include "adapters/formats/values/cell_reader.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "engine/text/decimals.hpp"
#include "engine/text/json.hpp"
#include "engine/text/parse_word.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Status = Parsed::Status;

constexpr Time kDayLength = 86'400 * kSecond;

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
  if (same_name(setting->value, "excel")) return kDayLength;
  if (const auto unit = parse_unit(setting->value)) return unit;
  setting->value_at.fail("`unit` must be d, h, m, s, ms, us, ns, excel or ticks, not " +
                         quote(setting->value));
}

/// A spreadsheet counts days from the end of 1899, and shows milliseconds at most.
std::string iso_of_serial_date(double days) {
  constexpr double kDaysTo1970 = 25'569;
  constexpr double kStartOf9999 = 2'958'101;
  if (days >= kStartOf9999) return "9999-12-31";
  const Parsed time = time_in_range(
      static_cast<WideTime>(std::round((std::max(days, 0.0) - kDaysTo1970) * 86'400'000)) *
      1'000'000);
  std::string text = time.has_value() ? written(write_timestamp, time.value) : "3000-01-01T00:00Z";
  text.pop_back();
  return text;
}

std::string advice_on_unit(std::string_view number) {
  const double count = parse_real(number).value_or(0);
  const bool may_be_serial = count > 20'000 && count < 80'000;
  return may_be_serial ? "if it is a spreadsheet's date, set `unit` to 'excel'"
                       : "if it counts from 1970, set `unit`, such as 's'";
}

}  // namespace

CellReader::CellReader(Settings& settings)
    : is_excel_(same_name(settings.text("unit").value_or(""), "excel")),
      unit_(read_unit(settings)),
      mark_(settings.choice<Mark>("decimal_mark", {{".", Mark::point}, {",", Mark::comma}})),
      is_mark_given_(mark_.has_value()),
      times_(settings) {}

CellReader CellReader::at(FieldPlace place) const {
  CellReader own = *this;
  own.place_ = std::move(place);
  return own;
}

CellReader::Mark CellReader::mark() const {
  if (!mark_ && place_.conventions != nullptr)
    mark_ = place_.conventions->mark_of(place_.file, place_.field);
  return mark_.value_or(Mark::usual);
}

std::string_view CellReader::number(const Cell& cell) const {
  const std::string_view text = trim(cell.text);
  if (cell.kind != Cell::Kind::text) return text;
  if (is_mark_given_) {
    if (respell_number(text, mark() == Mark::point ? '.' : ',', number_)) return number_;
    return text.find_first_of(".,") == std::string_view::npos ? text : "";
  }
  if (!may_depend_on_mark(text)) return text;
  // Most values need no closer look, once the mark is known.
  if (mark_ == Mark::comma && text.find(',') != std::string_view::npos &&
      respell_number(text, ',', number_))
    return number_;
  if (mark_ && mark_ != Mark::comma &&
      std::ranges::all_of(text, [](char c) { return is_digit(c) || c == '.'; }))
    return text;
  const NumberReadings readings(text);
  if (!readings.is_number()) return text;
  if (readings.with_comma && mark() == Mark::comma) {
    respell_number(text, ',', number_);
    return number_;
  }
  const bool has_comma = text.find(',') != std::string_view::npos;
  if (!readings.with_point || (has_comma && mark() != Mark::point)) return {};
  respell_number(text, '.', number_);
  return number_;
}

std::string_view CellReader::certain_number(const Cell& cell) const {
  const std::string_view plain = number(cell);
  const bool is_open =
      mark_ == Mark::doubtful || (mark_ == Mark::unknown && first_guessed_number_.empty());
  if (!is_open || plain.empty() || cell.kind != Cell::Kind::text ||
      !NumberReadings(trim(cell.text)).differ)
    return plain;
  if (mark_ == Mark::doubtful) return {};
  first_guessed_number_ = plain;
  return plain;
}

std::string CellReader::doubt() const {
  if (first_guessed_number_.empty()) return times_.doubt();
  return fmt::format(
      "no value says whether {} has a decimal point or grouped thousands; it is read with a point, "
      "unless you set `decimal_mark` to ','",
      quote(first_guessed_number_));
}

Parsed CellReader::time_of_count(std::string_view count, Time not_before) const {
  const Parsed time = parse_scaled(count, unit_.value_or(1));
  if (time.status == Status::invalid) return time;
  const double value = is_excel_ || !time.has_value() ? parse_real(count).value_or(0) : 0;
  if (is_excel_) return times_.read(iso_of_serial_date(value), place_, not_before);
  const double seconds = value * static_cast<double>(unit_.value_or(1)) / kSecond;
  if (seconds < kEpochOfLastYear) return time;
  // Any other number past the year 9999 is in another unit.
  const bool stands_for_never = seconds <= kEpochOfForever + 86'400 ||
                                parse_integer(count) == INT64_MAX ||
                                count.find_first_not_of('9') == std::string_view::npos;
  return stands_for_never ? Parsed{Status::exact, kForever} : Parsed();
}

Parsed CellReader::time_of_text(const Cell& cell, TimeKind kind, Time not_before) const {
  if (kind == TimeKind::ticks) return parse_ticks(certain_number(cell));
  if (is_excel_ || unit_of_epoch() != 0) {
    const Parsed count = time_of_count(certain_number(cell), not_before);
    if (count.status != Status::invalid) return count;
  }
  return times_.read(trim(cell.text), place_, not_before);
}

Parsed CellReader::length(const Cell& cell, TimeKind kind) const {
  if (kind == TimeKind::ticks) return parse_ticks(certain_number(cell));
  const Parsed count = parse_scaled(certain_number(cell), unit_.value_or(kSecond));
  if (count.status != Status::invalid) return count;
  const std::optional<std::int64_t> spelt = parse_spelt_length(trim(cell.text));
  return spelt ? Parsed{Status::exact, *spelt} : Parsed();
}

TimeKind CellReader::kind_of_time(const Cell& cell) const {
  if (parse_scaled(number(cell), 1).status != Status::invalid) return TimeKind::ticks;
  const SpeltTime spelt = times_.spelling().parse(trim(cell.text));
  const bool is_time = spelt.time.status != Status::invalid || spelt.lacks != SpeltTime::Lack::none;
  return is_time ? TimeKind::calendar : TimeKind::any;
}

std::optional<std::int64_t> CellReader::word(const Cell& cell, Type type) const {
  if (!may_hold(type, cell.kind)) return std::nullopt;
  if (type == Type::timestamp) return value_of(time(cell, TimeKind::calendar));
  if (type == Type::date) {
    const std::optional<Time> moment = word(cell, Type::timestamp);
    if (!moment || !times_.zone()) return moment ? date_of(*moment) : std::nullopt;
    return date_of(add_clamped(*moment, times_.zone()->clock_at(*moment).offset * kSecond));
  }
  const std::optional<std::int64_t> word = parse_word(certain_number(cell), type);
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
  const std::optional<Decimal> amount = parse_decimal(certain_number(cell), type, Rounding::refuse);
  if (amount) bytes.assign(decimal_bytes(amount->units()).data(), sizeof(Decimal::Units));
  return amount.has_value();
}

bool CellReader::read_text(const Cell& cell, Type type, CellValue& value) const {
  if (const std::optional<double> real =
          type == Type::real && is_plainly_spelt(cell) ? parse_real(cell.text) : std::nullopt) {
    value.is_null = false;
    value.word = std::bit_cast<std::int64_t>(*real);
    return true;
  }
  if (type == Type::string) {
    value.is_null = cell.is_null();
    value.text = cell.text;
    return cell.kind != Cell::Kind::text || is_utf8(cell.text);
  }
  value.is_null = type == Type::json ? cell.is_blank() : has_no_value(cell);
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
  } else if (type == Type::timestamp || type == Type::date) {
    more = ": it " + why_no_timestamp(cell);
  } else if (is_decimal(type) && Decimal::parse(certain_number(cell))) {
    more = ": it has too many digits";
  } else if (const std::string advice = advice_on_text(cell); !advice.empty()) {
    more = "; " + advice;
  }
  return fmt::format("is {}, which does not fit its type, {}{}", quote(cell.text), type_name(type),
                     more);
}

/// Empty unless it would be a number with another decimal mark, or begins a row of totals.
std::string CellReader::advice_on_text(const Cell& cell) const {
  if (is_total_word(cell.text)) return "to leave a row of totals out, set `skip_totals` to true";
  if (is_mark_given_ || cell.kind != Cell::Kind::text || !certain_number(cell).empty() ||
      !NumberReadings(trim(cell.text)).is_number())
    return {};
  if (mark() > Mark::comma)
    return "no other value settles the decimal mark, so set `decimal_mark` to ',' or '.'";
  return fmt::format("other values have a decimal {}; if they mislead, set `decimal_mark`",
                     mark() == Mark::comma ? "comma" : "point");
}

std::string CellReader::why_no_timestamp(const Cell& cell) const {
  const std::string_view text = trim(cell.text);
  if (const std::string advice = advice_on_text(cell); !advice.empty())
    return "is not a time; " + advice;
  if (std::ranges::none_of(text, is_digit))
    return "is not a time; if it means no value in delimited text, set `null` to it";
  if (!has_time_format() && parse_scaled(number(cell), 1).status != Status::invalid) {
    return unit_.value_or(0) != 0
               ? "is outside the years 1678 to 2261; is `unit` right?"
               : "is a number among calendar times; " + advice_on_unit(number(cell));
  }
  const std::string why = times_.why_not(text, place_);
  return !why.empty()
             ? why
             : "is neither a number nor a date and time, such as 2026-01-31T08:00:00Z; for "
               "another spelling, set `time_format`";
}

std::string CellReader::why_no_time(const Cell& cell, TimeKind kind) const {
  const TimeKind own = kind_of_time(cell);
  std::string why = why_no_timestamp(cell);
  if (kind == TimeKind::ticks && own == TimeKind::calendar) {
    why = "is a calendar time among plain numbers; if those count from 1970, set `unit`";
  } else if (kind == TimeKind::ticks && own == TimeKind::ticks && advice_on_text(cell).empty()) {
    why = time(cell, kind).status != Status::invalid
              ? "is outside the range of 64 bits"
              : "is not a whole number of ticks; " + advice_on_unit(number(cell));
  }
  return fmt::format("is {}, which {}", quote(trim(cell.text)), why);
}

}  // namespace whilst
