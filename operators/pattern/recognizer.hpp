#pragma once

#include "engine/state/due_times.hpp"
#include "operators/common/blind_periods.hpp"
#include "operators/pattern/automaton.hpp"

namespace whilst {

/// Matches that are final. An empty match, and a row that is in none, have no rows.
struct Matches {
  struct Match {
    Group group;
    /// Where it began.
    RowIndex row;
    /// Its part of `rows`.
    std::uint32_t first;
    std::uint32_t size;
    Time end;
    /// 0 for a row that is in no match, and for an attempt that timed out.
    std::int64_t number;
    bool has_timed_out;
  };

  std::vector<Match> list;
  /// LabelledRows.
  std::vector<std::int64_t> rows;
  std::vector<bool> is_excluded;
};

/// Finds the matches in each key's rows, as they come.
///
/// An attempt begins at every row, and all run side by side. Those that reach one state are merged
/// into the newest, so a row costs as much as there are different states. The oldest attempt is
/// concluded once it is over, and its rows' labels are then found by running it again alone.
class Recognizer {
 public:
  /// How many threads one key may have, where conditions read registers.
  static constexpr std::size_t kMostThreads = 10'000;

  /// `deliver` is called from within the other calls, with up to about `batch_size` rows.
  Recognizer(const MatchSpec& spec, std::size_t batch_size,
             std::function<void(const Matches&)> deliver);

  /// Call it whenever the rows have grown or moved.
  void look_at(PatternRows rows, std::size_t groups);
  /// The rows from `first` on, which are in order of start.
  void take(RowIndex first, Rows groups);
  /// No further row starts before `time`. All matches are then delivered.
  void advance(Time time);
  /// No attempt's time is up in these.
  BlindPeriods& blind_periods() { return blind_; }
  const BlindPeriods& blind_periods() const { return blind_; }
  /// Rows on which a condition or a skip has failed.
  Faults take_faults() { return std::exchange(faults_, {}); }
  /// Where the oldest attempt began.
  Time earliest_start() { return starts_.earliest(); }

  /// How far an attempt gets by itself.
  struct Progress {
    /// The LabelledRows of its most preferred thread.
    std::vector<std::int64_t> taken;
    /// The variables that it could take next, and those that must not come.
    LabelSet wanted = 0;
    LabelSet unwanted = 0;
    bool has_matched = false;
  };
  /// For `why`. It begins at the first of the rows, which are one key's.
  Progress try_alone(Rows rows);

  Buffer<RowIndex> held_rows() const;
  /// Those that have attempts, or must be remembered all the same.
  Buffer<Group> needed_groups(Time time) const;
  /// The rows have the new `numbers`, and only `groups` are left.
  void renumber(Rows numbers, Rows groups);
  std::size_t bytes() const;

  /// Only the rows and the keys' counts are saved. `restore` runs the attempts again.
  void save(Rows groups, SavedTable& table) const;
  void restore(const SavedTable& table, Rows groups_of_rows);

 private:
  using State = Automaton::State;
  using Count = std::int32_t;
  static constexpr Count kNoMatch = -1;
  /// Of states and moves that no attempt is in.
  static constexpr std::size_t kSpareAutomatonBytes = 1 << 20;

  /// One for each row that is held. A *leader* is one that has not been merged into another.
  struct Attempt {
    RowIndex row;
    /// Of a leader.
    State state;
    /// The rows in its best match so far.
    Count length;
    /// Of a leader: how far back the next one is that is under way, or 0, and its oldest member.
    Count older = 0;
    Count oldest = 0;
    /// How far ahead the one is that it was merged into, and how many rows it had taken by then.
    Count newer = 0;
    Count merged_at = 0;
    bool is_given = false;
  };

  struct Sequence {
    /// Those before `front` are over.
    std::vector<Attempt> attempts;
    Count front = 0;
    /// The newest leader, unless it is before `front`.
    Count newest = -1;
    /// How many rows from `front` on are in an earlier match.
    Count covered = 0;
    std::int64_t matches = 0;
    Time last_start = kAlways;
    /// That of the attempt at `front`, as `starts_` has it.
    Time oldest_start = kForever;

    Count size() const { return static_cast<Count>(attempts.size()); }
    Attempt& operator[](Count at) { return attempts[static_cast<std::size_t>(at)]; }
    template <class Visit>
    void for_each_leader(Visit visit);
  };

  struct Seen {
    std::uint64_t round = 0;
    Count at = 0;
  };

  Time deadline(Time start) const {
    return within_ == kForever ? kForever : blind_.put_off(add_clamped(start, within_));
  }
  void note_arrival(Group group, RowIndex row);
  bool changes_nothing(const Sequence& sequence, RowIndex row);
  void begin_attempt(Sequence& sequence, RowIndex row);
  RowIndex take_round(RowIndex first, Rows groups);
  void ask(Group group, RowIndex row);
  void move_attempts(Group group, RowIndex row);
  bool merge(Sequence& sequence, Count at);
  Count leader_of(Sequence& sequence, Count at) {
    return sequence[at].newer == 0 ? at : shorten_path(sequence, at);
  }
  Count shorten_path(Sequence& sequence, Count at);
  void give_early(Group group, Count leader);
  void conclude_by(Group group, Time time);
  Count conclude(Group group, Count at);
  Count give(Group group, Count at, Count length, std::optional<std::size_t> thread,
             bool has_timed_out);
  Count rows_to_skip(std::span<const std::int64_t> rows, RowIndex first);
  void run_alone(Rows rows);
  void add_labels(Rows rows, std::size_t thread);
  void drop(Group group, Count count);
  void deliver();
  void forget_states(Rows numbers);

  MatchSpec spec_;
  Time within_;
  BlindPeriods blind_;
  std::size_t batch_size_;
  std::function<void(const Matches&)> deliver_;
  /// Whether a match need not wait for the attempts before it.
  bool gives_early_;
  bool is_restoring_ = false;
  Automaton automaton_;
  std::size_t most_automaton_bytes_ = kSpareAutomatonBytes;
  PatternRows rows_;
  std::vector<Sequence> sequences_;  // By group.
  std::size_t attempts_ = 0;
  DueTimes starts_;                   // By group: that of its oldest attempt.
  std::vector<Seen> seen_;            // By state.
  std::vector<std::uint64_t> asked_;  // By group: its latest round.
  std::uint64_t round_ = 0;
  Matches matches_;
  Faults faults_;
  // Room for work.
  std::vector<Count> path_;
  std::vector<Count> ended_;
  std::vector<RowIndex> own_rows_;
  std::vector<Automaton::Move> moves_;
};

}  // namespace whilst
