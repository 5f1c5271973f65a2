#include "adapters/formats/values/conventions.hpp"

#include <fmt/core.h>

#include <set>
#include <whilst/clock.hpp>

#include "adapters/formats/records/wire_fields.hpp"
#include "adapters/formats/values/spellings.hpp"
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
    has_points_ |= text.find('.') != std::string_view::npos;
  }

  std::optional<Mark> mark() const {
    if (fits_point_ == fits_comma_) return std::nullopt;
    return fits_point_ ? Mark::point : Mark::comma;
  }

  bool has_points() const { return has_points_; }

 private:
  bool has_points_ = false;
  bool fits_point_ = true;
  bool fits_comma_ = true;
};

Mark mark_for_want_of_evidence(char delimiter) {
  if (delimiter == ',') return Mark::usual;
  return delimiter == ';' ? Mark::doubtful : Mark::unknown;
}

/// Works out the years of one file's times that have none.
class YearEvidence {
 public:
  explicit YearEvidence(Time written_at) : written_at_(written_at) {}

  /// The time is in kLeapYear.
  void see(Time time) {
    const int year = latest_year_of(time, written_at_);
    if (!latest_) own_ = {year, true};
    own_.ascend &= own_.first + ascending_.years_to(time, true) == year;
    latest_ = std::max(latest_, std::optional(std::pair(nearest_.years_to(time, false), time)));
  }

  std::optional<Conventions::Years> years() const {
    if (!latest_) return std::nullopt;
    if (own_.ascend) return own_;
    return Conventions::Years{latest_year_of(latest_->second, written_at_) - latest_->first};
  }

 private:
  Time written_at_;
  Conventions::Years own_;
  YearCounter ascending_;
  YearCounter nearest_;
  std::optional<std::pair<int, Time>> latest_;
};

}  // namespace

Time Conventions::system_time() { return to_time(whilst::now()); }

Conventions::Conventions(Clock clock, std::string_view saved) : clock_(std::move(clock)) {
  if (Unpacker in(saved); !in.is_done()) in(marks_, dates_);
}

Conventions::Marks Conventions::find_marks(const std::string& file) const {
  // Enough to show that a column is one of numbers.
  constexpr std::size_t kLeastRecords = 1000;
  FieldMap fields(true);
  std::vector<MarkEvidence> columns;
  Marks marks;
  std::size_t records = 0;
  const auto see = [&](const TextRecord& record, std::optional<char> delimiter) {
    marks.delimiter = delimiter.value_or('\0');
    if (!record.problem.empty()) return true;
    columns.resize(record.cells.size());
    for (std::size_t slot = 0; slot < columns.size(); ++slot) columns[slot].see(record.cells[slot]);
    return ++records % kLeastRecords != 0 ||
           std::ranges::none_of(columns,
                                [](const MarkEvidence& c) { return c.mark().has_value(); });
  };
  if (files_.scan) files_.scan(file, fields, see);

  std::set<Mark> shown;
  bool has_both_marks = false;
  for (std::size_t slot = 0; slot < columns.size(); ++slot) {
    const std::string name = lower_case(fields.names()[slot]);
    const std::optional<Mark> mark = columns[slot].mark();
    if (!mark || std::ranges::count(files_.text_fields, name, lower_case) > 0) continue;
    shown.insert(marks.of_fields[name] = *mark);
    has_both_marks |= columns[slot].has_points();
  }
  // Between commas, one that had to be quoted may as well part a list, as in "4,5".
  const bool may_be_list = marks.delimiter == ',' && shown.contains(Mark::comma);
  if (may_be_list && shown.size() == 1 && !has_both_marks) {
    marks.of_file = Mark::doubtful;
  } else if (shown.size() == 1 || may_be_list) {
    marks = {marks.delimiter, *shown.begin()};
  } else {
    marks.of_file = mark_for_want_of_evidence(marks.delimiter);
  }
  return marks;
}

const Conventions::Marks& Conventions::marks_of(const std::string& file) {
  const auto known = marks_.find(file);
  return known != marks_.end() ? known->second : marks_[file] = find_marks(file);
}

/// Nothing unless those that have one agree.
std::optional<Mark> Conventions::mark_of_files_with(char delimiter) {
  std::set<Mark> shown;
  for (const std::string& file : files_.names) marks_of(file);
  for (const auto& [file, marks] : marks_) {
    if (marks.is_settled() && marks.delimiter == delimiter) shown.insert(marks.of_file);
  }
  return shown.size() == 1 ? std::optional(*shown.begin()) : std::nullopt;
}

Mark Conventions::mark_of(const std::string& file, const std::string& field) {
  const std::scoped_lock lock(mutex_);
  const Marks& own = marks_of(file);
  if (const auto found = own.of_fields.find(lower_case(field)); found != own.of_fields.end())
    return found->second;
  if (own.is_settled() || !own.of_fields.empty()) return own.of_file;
  const auto [shared, is_new] = shared_marks_.try_emplace(own.delimiter);
  if (is_new) shared->second = mark_of_files_with(own.delimiter);
  return shared->second.value_or(own.of_file);
}

void Conventions::find_dates(const std::string& file, const std::string& field,
                             const TimeSpelling& spelling, Dates& dates) const {
  FieldMap fields = wire_field_map(false);
  const std::size_t slot = fields.add(field);
  YearEvidence years(files_.written_at(file));
  std::optional<Time> last;
  std::int64_t steps_back = 0;  // Less the steps on.
  files_.scan(file, fields, [&](const TextRecord& record, std::optional<char> /*delimiter*/) {
    if (!record.problem.empty()) return true;
    const std::string_view text = trim(record.cells[slot].text);
    const SpeltTime spelt = spelling.parse(text);
    std::string& at =
        spelt.shows == DayOrder::day_first ? dates.day_first_at : dates.month_first_at;
    if (spelt.shows != DayOrder::unknown && at.empty())
      at = fmt::format("{}{}", file.empty() ? "line " : printable(file) + ':', record.line);
    const Parsed time = spelt.time.has_value()
                            ? spelt.time
                            : spelling.parse(text, {DayOrder::day_first, true, kLeapYear}).time;
    if (!time.has_value()) return true;
    if (spelt.lacks == SpeltTime::Lack::year) years.see(time.value);
    if (last && time.value != last) steps_back += time.value < last ? 1 : -1;
    last = time.value;
    return true;
  });
  if (const std::optional<Years> found = years.years()) dates.years[file] = *found;
  if (steps_back > 0) dates.descending.insert(file);
}

const Conventions::Dates& Conventions::dates_of(const std::string& field,
                                                const TimeSpelling& spelling) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = dates_.try_emplace(lower_case(field));
  if (!is_new) return entry->second;
  for (const std::string& file : files_.names) find_dates(file, field, spelling, entry->second);
  return entry->second;
}

void Conventions::revise(const TimeSpelling& spelling) {
  shared_marks_.clear();
  for (auto& [file, marks] : marks_) marks = find_marks(file);
  for (const auto& [field, outdated] : std::exchange(dates_, {})) dates_of(field, spelling);
}

bool Conventions::is_in_doubt() const {
  return std::ranges::any_of(marks_, [](const auto& file) { return !file.second.is_settled(); }) ||
         std::ranges::any_of(dates_, [](const auto& field) {
           const Dates& dates = field.second;
           return dates.day_first_at.empty() && dates.month_first_at.empty() && dates.years.empty();
         });
}

std::string Conventions::save(std::span<const std::string> time_fields,
                              const TimeSpelling& spelling) {
  for (const std::string& file : files_.names) marks_of(file);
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
