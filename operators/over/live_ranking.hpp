#pragma once

#include "operators/over/row_order.hpp"

namespace whilst {

/// The live rows of one partition. Its leaders, which with no top are all, are kept in order. The
/// others wait in a heap, so that a row which never leads costs little.
class LiveRanking {
 public:
  struct Rules {
    const RowOrder& order;
    const std::optional<OverSpec::Top>& top;
    /// By row.
    Buffer<std::uint8_t>& is_live;
    /// If not, a row that is behind will never lead, and is taken to be live no more.
    bool can_rows_end;
  };

  bool empty() const { return live_ == 0; }
  /// As of the last `settle`.
  Rows leaders() const { return leaders_; }

  // These return whether the leaders may have changed. A row that is removed is no longer live.
  bool add(RowIndex row, const Rules& rules);
  bool remove(RowIndex row, const Rules& rules);
  void settle(const Rules& rules);

  /// Once it is settled: the rows have these new numbers, and those that have ended have none.
  /// The rules go by the new ones.
  void renumber(Rows numbers, const Rules& rules);

 private:
  void add_follower(RowIndex row, const Rules& rules);
  void rank_newcomers(const Rules& rules);
  void cut_leaders(const Rules& rules);
  void promote(const Rules& rules);
  void drop_ended_followers(const Rules& rules);

  std::vector<RowIndex> leaders_;
  std::vector<RowIndex> newcomers_;
  std::vector<RowIndex> followers_;  // With rows that have ended.
  std::size_t live_ = 0;
  bool is_full_ = false;
};

}  // namespace whilst
