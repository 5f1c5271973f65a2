#pragma once

#include <map>
#include <set>
#include <whilst/producer.hpp>

namespace whilst::serve {

/// A row of a file, with the lifetime that the file gives it.
struct ListedRow {
  Time start;
  Time end;
  Record values;
};

/// By a key that is the same for the same row in another version of the file.
using Listing = std::map<std::string, ListedRow>;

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
  struct Entry {
    ListedRow row;
    Stage stage;
  };

  Producer<Record> producer_;
  std::map<std::string, Entry> entries_;
  /// When each entry that is not over has its next edge.
  std::set<std::pair<Time, Entry*>> due_;
  Time now_ = kAlways;
};

}  // namespace whilst::serve
