#pragma once

#include <map>
#include <set>

#include "engine/runtime/entry.hpp"

namespace whilst::serve {

/// A row of a file, with the lifetime that the file gives it.
struct ListedRow {
  /// The same for the same row in another version of the file, and for no other row.
  std::string key;
  Time start;
  Time end;
  Record values;
  /// For a recording.
  std::string copy{};
};

using Listing = std::vector<ListedRow>;

/// What a query has taken in of a file's rows, by their keys, so that a restart can go on from
/// there.
struct TakenRows {
  /// Each start and planned end.
  std::map<std::string, std::pair<Time, Time>> open;
  /// Those that have ended since the last CTI.
  std::set<std::string> just_ended;
  /// The start of each row that was listed at the last checkpoint.
  std::map<std::string, Time> listed;
  Time cti = kAlways;

  void see(const Entry& entry);
  auto fields() { return std::tie(open, just_ended, listed, cti); }
};

/// Turns the versions of a file into a stream. A row may be gone before it is due or over, so each
/// enters as two edges, when their times have come.
class RowSchedule {
 public:
  /// The first listing is compared with the rows that were `taken` before.
  RowSchedule(BatchProducer producer, Listing listing, TakenRows taken, Time now);

  /// Rows that have gone end at `now`, and new ones start no earlier.
  void replace(Listing listing, Time now);
  /// Sends the edges before `now`, and a CTI. Time that goes back stands still.
  void advance(Time now);
  bool is_full() const { return producer_.is_full(); }
  /// How many rows were over when they were first seen, and so never entered.
  std::uint64_t expired() const { return expired_; }
  /// For TakenRows.
  std::map<std::string, Time> listed() const;

 private:
  enum class Stage : std::uint8_t { coming, open, over };
  /// When a row has its next edge, and then its place among all rows in the order they were seen.
  using Due = std::pair<Time, std::uint64_t>;
  struct Scheduled {
    ListedRow row;
    Stage stage;
    Due due;
  };

  void resume(ListedRow row, TakenRows& taken);
  void add_new(ListedRow row);
  void add(ListedRow row, Stage stage);
  void add_due_edges();
  void add_edge(EventKind kind, const ListedRow& row, Time end);
  void send();

  BatchProducer producer_;
  std::map<std::string, Scheduled> rows_;
  /// Those that are not over.
  std::map<Due, Scheduled*> due_;
  std::uint64_t rows_seen_ = 0;
  std::uint64_t expired_ = 0;
  Time now_;

  EventBuilder edges_;
  ColumnBuilder ids_{Type::string};
  std::string copies_;
};

}  // namespace whilst::serve
