#include "adapters/formats/values/conventions.hpp"

#include <fmt/core.h>

#include <set>

#include "adapters/formats/values/spellings.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Mark = Conventions::Mark;

/// What one column says of the decimal mark. Only one that is all numbers says anything.
class MarkEvidence {
 public:
  void see(const Cell& cell) {
    if (cell.kind != Cell::Kind::text || (!fits_point_ && !fits_comma_)) return;
    const std::string_view text = trim(cell.text);
    if (std::ranges::all_of(text, is_digit) || is_null_word(text) || is_not_finite(text)) return;
    const NumberReadings readings(text);
    fits_point_ &= readings.with_point;
    fits_comma_ &= readings.with_comma;
  }

  std::optional<Mark> mark() const {
    if (fits_point_ == fits_comma_) return std::nullopt;
    return fits_point_ ? Mark::point : Mark::comma;
  }

 private:
  bool fits_point_ = true;
  bool fits_comma_ = true;
};

Mark mark_for_want_of_evidence(std::optional<char> delimiter) {
  if (delimiter == ',') return Mark::usual;
  return delimiter == ';' ? Mark::doubtful : Mark::unknown;
}

}  // namespace

Time Conventions::system_time() { return to_time(std::chrono::system_clock::now()); }

Conventions::Conventions(Clock clock, std::string_view saved) : clock_(std::move(clock)) {
  if (Unpacker in(saved); !in.is_done()) in(marks_, dates_);
}

Conventions::Marks Conventions::find_marks(const std::string& file) const {
  // Enough to show that a column is one of numbers.
  constexpr std::size_t kLeastRecords = 1000;
  FieldMap fields(true);
  std::vector<MarkEvidence> columns;
  std::optional<char> delimiter = ',';
  std::size_t records = 0;
  const auto see = [&](const TextRecord& record, const RecordParser& parser) {
    delimiter = parser.delimiter();
    if (!record.problem.empty()) return true;
    columns.resize(record.cells.size());
    for (std::size_t slot = 0; slot < columns.size(); ++slot) columns[slot].see(record.cells[slot]);
    return ++records % kLeastRecords != 0 ||
           std::ranges::none_of(columns,
                                [](const MarkEvidence& c) { return c.mark().has_value(); });
  };
  if (files_.scan) files_.scan(file, fields, see);

  Marks marks{mark_for_want_of_evidence(delimiter), {}};
  std::set<Mark> shown;
  for (std::size_t slot = 0; slot < columns.size(); ++slot) {
    if (const std::optional<Mark> mark = columns[slot].mark())
      shown.insert(marks.of_fields[lower_case(fields.names()[slot])] = *mark);
  }
  // Beside points, a comma that had to be quoted parts a list.
  if (shown.size() == 1 || (shown.size() == 2 && delimiter == ',')) return {*shown.begin(), {}};
  return marks;
}

const Conventions::Marks& Conventions::marks_of(const std::string& file) {
  const auto known = marks_.find(file);
  return known != marks_.end() ? known->second : marks_[file] = find_marks(file);
}

/// Nothing unless those that have one agree.
std::optional<Mark> Conventions::mark_of_other_files() {
  std::set<Mark> shown;
  for (const std::string& file : files_.names) marks_of(file);
  for (const auto& [file, marks] : marks_) {
    if (marks.is_settled()) shown.insert(marks.of_file);
  }
  return shown.size() == 1 ? std::optional(*shown.begin()) : std::nullopt;
}

Mark Conventions::mark_of(const std::string& file, const std::string& field) {
  const Marks& own = marks_of(file);
  if (const auto found = own.of_fields.find(lower_case(field)); found != own.of_fields.end())
    return found->second;
  if (own.is_settled() || !own.of_fields.empty()) return own.of_file;
  if (!shared_mark_) shared_mark_ = mark_of_other_files();
  return shared_mark_->value_or(own.of_file);
}

void Conventions::find_dates(const std::string& file, const std::string& field,
                             const TimeSpelling& spelling, Dates& dates) const {
  FieldMap fields = wire_field_map(false);
  const std::size_t slot = fields.add(field);
  YearCounter years;
  std::optional<std::pair<int, Time>> latest;
  files_.scan(file, fields, [&](const TextRecord& record, const RecordParser& /*parser*/) {
    if (!record.problem.empty()) return true;
    const std::string_view text = trim(record.cells[slot].text);
    const SpeltTime time = spelling.parse(text);
    std::string& at = time.shows == DayOrder::day_first ? dates.day_first_at : dates.month_first_at;
    if (time.shows != DayOrder::unknown && at.empty())
      at = fmt::format("{}{}", file.empty() ? "line " : printable(file) + ':', record.line);
    if (time.lacks != SpeltTime::Lack::year) return true;
    if (const Parsed yearless = spelling.parse(text, {.year = kLeapYear}).time;
        yearless.has_value())
      latest = std::max(latest,
                        std::optional(std::pair(years.years_to(yearless.value), yearless.value)));
    return true;
  });
  if (latest)
    dates.first_years[file] =
        latest_year_of(latest->second, files_.written_at(file)) - latest->first;
}

const Conventions::Dates& Conventions::dates_of(const std::string& field,
                                                const TimeSpelling& spelling) {
  const auto [entry, is_new] = dates_.try_emplace(lower_case(field));
  if (!is_new) return entry->second;
  for (const std::string& file : files_.names) find_dates(file, field, spelling, entry->second);
  return entry->second;
}

void Conventions::revise(const TimeSpelling& spelling) {
  shared_mark_.reset();
  for (auto& [file, marks] : marks_) marks = find_marks(file);
  for (const auto& [field, outdated] : std::exchange(dates_, {})) dates_of(field, spelling);
}

bool Conventions::is_in_doubt() const {
  return std::ranges::any_of(marks_, [](const auto& file) { return !file.second.is_settled(); }) ||
         std::ranges::any_of(dates_, [](const auto& field) {
           const Dates& dates = field.second;
           return dates.day_first_at.empty() && dates.month_first_at.empty() &&
                  dates.first_years.empty();
         });
}

std::string Conventions::save(std::span<const std::string> time_fields,
                              const TimeSpelling& spelling) {
  mark_of_other_files();
  for (const std::string& field : time_fields) dates_of(field, spelling);
  return pack(marks_, dates_);
}

int latest_year_of(Time time, Time now) {
  constexpr Time kSlack = Time{2} * 86'400 * kSecond;
  const cctz::civil_second limit = TimeZone().clock_at(now + kSlack).cs;
  const cctz::civil_second own = TimeZone().clock_at(time).cs;
  const bool is_later = std::pair(own.month(), own.day()) > std::pair(limit.month(), limit.day());
  return static_cast<int>(limit.year()) - (is_later ? 1 : 0);
}

}  // namespace whilst
