#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "adapters/formats/records/record_parser.hpp"
#include "adapters/formats/values/time_spelling.hpp"

namespace whilst {

/// Answers what a single value leaves open, such as the decimal mark or the order of day and month,
/// from the input's other values. It looks through them only when it is first asked, so a file with
/// no such value costs nothing. A file's name is empty where the input has just one.
class Conventions {
 public:
  enum class Mark : std::uint8_t {
    point,
    comma,
    usual,     ///< Nothing settles it, and the format nearly always has a point.
    unknown,   ///< Nothing settles it.
    doubtful,  ///< Nothing settles it, and a comma is as likely as a point.
  };

  /// Of a field's times that have no year, in one file.
  struct Years {
    int first = 0;
    /// Whether they all fit, in ascending order, into the year up to the file's date.
    bool ascend = false;

    auto fields() { return std::tie(first, ascend); }
  };

  /// Of one field, in all the files.
  struct Dates {
    /// Where each order was first met, as "line 3" or "a.csv:3". Empty if it never was.
    std::string day_first_at;
    std::string month_first_at;
    std::map<std::string, Years> years;  // By file.
    /// The files in which most steps go back in time.
    std::set<std::string> descending;

    bool has_both_orders() const { return !day_first_at.empty() && !month_first_at.empty(); }
    auto fields() { return std::tie(day_first_at, month_first_at, years, descending); }
  };

  struct Files {
    using See = std::function<bool(const TextRecord&, std::optional<char> delimiter)>;

    std::vector<std::string> names;
    /// Those that are declared to be text say nothing of numbers.
    std::vector<std::string> text_fields;
    /// Shows `see` the file's records, or those of a pipe's sample, until it returns false. They
    /// have the last of `fields`, even if it is computed.
    std::function<void(const std::string& file, FieldMap& fields, const See& see)> scan;
    std::function<Time(const std::string& file)> written_at;
  };

  using Clock = std::function<Time()>;
  static Time system_time();

  explicit Conventions(Files files) : files_(std::move(files)) {}
  /// For senders, where there is nothing to look through.
  explicit Conventions(Clock clock) : clock_(std::move(clock)), is_of_senders_(true) {}
  /// For a recording of files. It knows only what `saved` says, which may be nothing.
  Conventions(Clock clock, std::string_view saved);

  /// Any thread may call these two.
  Mark mark_of(const std::string& file, const std::string& field);
  const Dates& dates_of(const std::string& field, const TimeSpelling& spelling);
  /// Whether records come from many senders, so that none says anything of the next.
  bool is_of_senders() const { return is_of_senders_; }
  Time now() const { return clock_(); }

  /// For a pipe, whose sample has grown: looks again for every answer that has been asked for.
  void revise(const TimeSpelling& spelling);
  bool has_been_asked() const { return !marks_.empty() || !dates_.empty(); }
  /// Whether more records might settle one of those.
  bool is_in_doubt() const;

  /// The decimal marks, and the dates of these fields.
  std::string save(std::span<const std::string> time_fields, const TimeSpelling& spelling);

 private:
  struct Marks {
    char delimiter = ',';
    Mark of_file = Mark::usual;
    /// Those of the columns that settle their own, where that does not settle the file's.
    std::map<std::string, Mark> of_fields{};

    bool is_settled() const { return of_file <= Mark::comma; }
    auto fields() { return std::tie(delimiter, of_file, of_fields); }
  };

  const Marks& marks_of(const std::string& file);
  Marks find_marks(const std::string& file) const;
  std::optional<Mark> mark_of_files_with(char delimiter);
  void find_dates(const std::string& file, const std::string& field, const TimeSpelling& spelling,
                  Dates& dates) const;

  Files files_;
  std::recursive_mutex mutex_;
  Clock clock_ = system_time;
  bool is_of_senders_ = false;
  std::map<std::string, Marks> marks_;                // By file.
  std::map<std::string, Dates> dates_;                // By field, in lower case.
  std::map<char, std::optional<Mark>> shared_marks_;  // By delimiter.
};

/// The last year in which a time of kLeapYear is not after `now`, give or take a time zone.
int latest_year_of(Time time, Time now);

}  // namespace whilst
