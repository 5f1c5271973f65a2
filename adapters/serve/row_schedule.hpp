#pragma once

#include <map>
#include <whilst/producer.hpp>

namespace whilst::serve {

/// A row of a file, with the lifetime that the file gives it.
struct ListedRow {
  /// The same for the same row in another version of the file, and for no other row.
  std::string key;
  Time start;
  Time end;
  Record values;
};

using Listing = std::vector<ListedRow>;

/// Turns the versions of a file into a stream. A row may be gone before it is due or over, so each
/// enters as two edges, when their times have come.
class RowSchedule {
 public:
  explicit RowSchedule(Producer<Record> producer) : producer_(std::move(producer)) {}

  /// Rows that have gone end at `now`, and new ones start no earlier.
  void replace(Listing listing, Time now);
  /// Sends the edges before `now`, and a CTI. Time that goes back stands still.
  void advance(Time now);
  bool is_full() const { return producer_.is_full(); }

 private:
  enum class Stage : std::uint8_t { coming, open, over };
  /// When a row has its next edge, and then its place among all rows in the order they were seen.
  using Due = std::pair<Time, std::uint64_t>;
  struct Entry {
    ListedRow row;
    Stage stage;
    Due due;
  };

  void add(ListedRow row);

  Producer<Record> producer_;
  std::map<std::string, Entry> entries_;
  /// Those that are not over.
  std::map<Due, Entry*> due_;
  std::uint64_t rows_seen_ = 0;
  Time now_ = kAlways;
};

}  // namespace whilst::serve
