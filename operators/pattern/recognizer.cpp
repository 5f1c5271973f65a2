#include "operators/pattern/recognizer.hpp"

#include <fmt/core.h>

#include <ranges>

namespace whilst {

template <class Visit>
void Recognizer::Sequence::for_each_leader(Visit visit) {
  for (Count at = newest; at >= front;) {
    const Count older = (*this)[at].older;
    visit(at);
    at = older == 0 ? -1 : at - older;
  }
}

Recognizer::Recognizer(const MatchSpec& spec, std::size_t batch_size,
                       std::function<void(const Matches&)> deliver)
    : spec_(spec),
      within_(spec.within),
      batch_size_(batch_size),
      deliver_(std::move(deliver)),
      gives_early_(spec.skip == pattern::Skip::to_next_row && !spec.numbers_matches() &&
                   spec.rows != pattern::RowsPerMatch::all_and_unmatched),
      automaton_(spec) {}

void Recognizer::look_at(PatternRows rows, std::size_t groups) {
  rows_ = rows;
  sequences_.resize(groups);
  starts_.grow(groups);
}

void Recognizer::take(RowIndex first, Rows groups) {
  constexpr RowIndex kAhead = 8;
  for (RowIndex row = first; row < groups.size();) {
    if (automaton_.bytes() > most_automaton_bytes_) forget_states({});
    if (spec_.remembers()) {
      row = take_round(row, groups);
      continue;
    }
    if (row + 2 * kAhead < groups.size()) {
      __builtin_prefetch(&sequences_[groups[row + 2 * kAhead]]);
      __builtin_prefetch(sequences_[groups[row + kAhead]].attempts.data());
    }
    note_arrival(groups[row], row);
    if (!changes_nothing(sequences_[groups[row]], row)) {
      begin_attempt(sequences_[groups[row]], row);
      move_attempts(groups[row], row);
    }
    ++row;
  }
}

/// Rows of different keys, whose conditions are evaluated together. Returns where they end.
RowIndex Recognizer::take_round(RowIndex first, Rows groups) {
  asked_.resize(sequences_.size());
  const std::uint64_t round = ++round_;
  RowIndex last = first;
  // Concluding an attempt asks questions of its own, so that comes first.
  for (; last < groups.size() && last - first < batch_size_; ++last) {
    if (std::exchange(asked_[groups[last]], round) == round) break;
    note_arrival(groups[last], last);
  }
  for (RowIndex row = first; row < last; ++row) ask(groups[row], row);
  automaton_.answer(rows_, faults_);
  std::vector<std::pair<Group, Count>> ended;
  for (RowIndex row = first; row < last; ++row) {
    move_attempts(groups[row], row);
    for (const Count leader : ended_) ended.emplace_back(groups[row], leader);
    ended_.clear();
  }
  for (const auto& [group, leader] : ended) give_early(group, leader);
  for (RowIndex row = first; row < last; ++row) conclude_by(groups[row], rows_.starts[row]);
  return last;
}

void Recognizer::note_arrival(Group group, RowIndex row) {
  if (is_restoring_) return;
  Sequence& sequence = sequences_[group];
  const Time start = rows_.starts[row];
  if (deadline(sequence.oldest_start) <= start) conclude_by(group, start);
  if (sequence.last_start == kAlways || deadline(sequence.last_start) <= start) {
    rows_.labels[row] |= PatternRows::kIsFirst;
    sequence.matches = 0;
  }
  sequence.last_start = start;
}

/// Whether no attempt is under way, and the row's own would fail at once.
bool Recognizer::changes_nothing(const Sequence& sequence, RowIndex row) {
  if (!sequence.attempts.empty() || spec_.rows == pattern::RowsPerMatch::all_and_unmatched)
    return false;
  const Automaton::Move start = automaton_.start(rows_.labels[row]);
  const Automaton::Move first = automaton_.move(start.next, rows_, row);
  return first.next == Automaton::kDead && !first.accepts && !start.accepts;
}

void Recognizer::begin_attempt(Sequence& sequence, RowIndex row) {
  const Automaton::Move start = automaton_.start(rows_.labels[row]);
  const Count at = sequence.size();
  sequence.attempts.push_back({row, start.next, start.accepts ? 0 : kNoMatch,
                               sequence.newest < sequence.front ? 0 : at - sequence.newest});
  sequence.newest = at;
  ++attempts_;
}

void Recognizer::ask(Group group, RowIndex row) {
  Sequence& sequence = sequences_[group];
  if (spec_.skip == pattern::Skip::past_last_row && sequence.front < sequence.size()) {
    // Those that began within the oldest one's match will be skipped, whatever they find.
    const Count leader = leader_of(sequence, sequence.front);
    const Count past = sequence.front + sequence[sequence.front].length;
    sequence.for_each_leader([&](Count at) {
      if (at < past && at != leader) sequence[at].state = Automaton::kDead;
    });
  }
  std::size_t threads = 0;
  sequence.for_each_leader([&](Count at) { threads += automaton_.threads(sequence[at].state); });
  if (threads > kMostThreads) {
    faults_.push_back(
        {row,
         fmt::format("one key has more than {} ways to match the pattern under way, which differ "
                     "in what DEFINE reads of them; add or shorten WITHIN, partition further, "
                     "or make the first variable more particular",
                     kMostThreads)});
    drop(group, sequence.size() - sequence.front);
  }
  begin_attempt(sequence, row);
  sequence.for_each_leader([&](Count at) { automaton_.ask(sequence[at].state, rows_, row); });
}

void Recognizer::move_attempts(Group group, RowIndex row) {
  Sequence& sequence = sequences_[group];
  ++round_;
  Count newest = -1;
  Count previous = -1;
  sequence.for_each_leader([&](Count at) {
    Attempt& attempt = sequence[at];
    const Automaton::Move move = automaton_.move(attempt.state, rows_, row);
    attempt.state = move.next;
    attempt.older = 0;
    if (move.accepts) attempt.length = sequence.size() - at;
    if (move.next == Automaton::kDead) {
      if (gives_early_) ended_.push_back(at);
    } else if (!merge(sequence, at)) {
      (previous < 0 ? newest : sequence[previous].older) = previous < 0 ? at : previous - at;
      previous = at;
    }
  });
  sequence.newest = newest;
  if (spec_.remembers()) return;
  for (const Count leader : ended_) give_early(group, leader);
  ended_.clear();
  conclude_by(group, rows_.starts[row]);
}

/// Into a newer one in the same state, if there is one.
bool Recognizer::merge(Sequence& sequence, Count at) {
  Attempt& attempt = sequence[at];
  if (seen_.size() <= attempt.state) seen_.resize(automaton_.states());
  Seen& seen = seen_[attempt.state];
  if (std::exchange(seen.round, round_) != round_) {
    seen.at = at;
    return false;
  }
  attempt.newer = seen.at - at;
  attempt.merged_at = sequence.size() - at;
  sequence[seen.at].oldest = std::max(sequence[seen.at].oldest, attempt.newer + attempt.oldest);
  return true;
}

/// It also brings the attempt's length up to date. Of the matches that another has found, those
/// count that ended after the two were merged.
Recognizer::Count Recognizer::shorten_path(Sequence& sequence, Count at) {
  for (; sequence[at].newer != 0; at += sequence[at].newer) path_.push_back(at);
  for (Count next = at; !path_.empty(); path_.pop_back()) {
    Attempt& member = sequence[path_.back()];
    const Attempt& later = sequence[next];
    if (later.length != kNoMatch && member.newer + later.length > member.merged_at)
      member.length = member.newer + later.length;
    if (next != at) member.merged_at = member.newer + later.merged_at;
    next = path_.back();
    member.newer = at - next;
  }
  return at;
}

void Recognizer::give_early(Group group, Count leader) {
  Sequence& sequence = sequences_[group];
  for (Count at = std::max(sequence.front, leader - sequence[leader].oldest); at <= leader; ++at) {
    if (leader_of(sequence, at) != leader) continue;
    conclude(group, at);
    sequence[at].is_given = true;
  }
}

void Recognizer::conclude_by(Group group, Time time) {
  Sequence& sequence = sequences_[group];
  Time start = kForever;
  while (sequence.front < sequence.size()) {
    const Count leader = leader_of(sequence, sequence.front);
    if (sequence[leader].state != Automaton::kDead) {
      start = rows_.starts[sequence[sequence.front].row];
      if (deadline(start) > time) break;
      start = kForever;
    }
    drop(group, conclude(group, sequence.front));
  }
  if (std::exchange(sequence.oldest_start, start) != start) starts_.set(group, start);
}

void Recognizer::drop(Group group, Count count) {
  Sequence& sequence = sequences_[group];
  sequence.front += count;
  sequence.covered = std::max(sequence.covered - count, 0);
  attempts_ -= static_cast<std::size_t>(count);
  if (2 * sequence.front < sequence.size()) return;
  sequence.attempts.erase(sequence.attempts.begin(), sequence.attempts.begin() + sequence.front);
  sequence.newest = std::max(sequence.newest - std::exchange(sequence.front, 0), -1);
}

/// For an attempt that is over, or whose time is up. Returns how far on the next one begins.
Recognizer::Count Recognizer::conclude(Group group, Count at) {
  Sequence& sequence = sequences_[group];
  const State state = sequence[leader_of(sequence, at)].state;
  const Attempt attempt = sequence[at];
  if (attempt.is_given || is_restoring_) return 1;
  if (state != Automaton::kDead) {
    if (const std::optional<std::size_t> thread = automaton_.ending_thread(state))
      return give(group, at, sequence.size() - at, thread, false);
  }
  if (attempt.length != kNoMatch) return give(group, at, attempt.length, std::nullopt, false);
  if (state != Automaton::kDead && spec_.shows_timeouts)
    return give(group, at, sequence.size() - at, 0, true);
  if (spec_.rows == pattern::RowsPerMatch::all_and_unmatched && sequence.covered == 0)
    matches_.list.push_back({group, attempt.row, 0, 0, rows_.starts[attempt.row] + 1, 0, false});
  return 1;
}

/// `thread` is one that is left after so many rows. Without it, the one that accepted there.
Recognizer::Count Recognizer::give(Group group, Count at, Count length,
                                   std::optional<std::size_t> thread, bool has_timed_out) {
  Sequence& sequence = sequences_[group];
  const RowIndex row = sequence[at].row;
  const std::size_t first = matches_.rows.size();
  own_rows_.clear();
  for (Count i = at; i < at + length; ++i) own_rows_.push_back(sequence[i].row);
  if (length > 0) {
    run_alone(own_rows_);
    add_labels(own_rows_, thread.value_or(automaton_.threads(moves_.back().next)));
  }
  const std::span rows = std::span(matches_.rows).subspan(first);
  const Time last = rows_.starts[rows.empty() ? row : LabelledRow::row(rows.back())];
  const Time end = thread && within_ != kForever ? deadline(rows_.starts[row]) : last + 1;
  const Count skipped = has_timed_out ? 1 : rows_to_skip(rows, row);
  if (skipped == 0) return 1;
  matches_.list.push_back({group, row, static_cast<std::uint32_t>(first),
                           static_cast<std::uint32_t>(rows.size()), end,
                           has_timed_out ? 0 : ++sequence.matches, has_timed_out});
  sequence.covered = std::max(sequence.covered, static_cast<Count>(rows.size()));
  if (matches_.rows.size() >= batch_size_) deliver();
  return skipped;
}

/// 0 if the standard makes it an error.
Recognizer::Count Recognizer::rows_to_skip(std::span<const std::int64_t> rows, RowIndex first) {
  if (rows.empty() || spec_.skip == pattern::Skip::to_next_row) return 1;
  if (spec_.skip == pattern::Skip::past_last_row) return static_cast<Count>(rows.size());
  std::optional<std::size_t> target;
  for (std::size_t i = 0; i < rows.size() && (!target || spec_.skip == pattern::Skip::to_last);
       ++i) {
    if (has_label(spec_.skip_to, LabelledRow::label(rows[i]))) target = i;
  }
  if (target.value_or(0) == 0) {
    faults_.push_back(
        {first, target ? "AFTER MATCH SKIP leads back to the match's first row"
                       : "AFTER MATCH SKIP names a variable that has no row in the match"});
  }
  return static_cast<Count>(target.value_or(0));
}

/// Sets `moves_` to the start, and then one for each row for as long as any thread is left.
void Recognizer::run_alone(Rows rows) {
  moves_.assign(1, automaton_.start(rows_.labels[rows[0]]));
  for (const RowIndex row : rows) {
    const State state = moves_.back().next;
    if (state == Automaton::kDead) break;
    if (spec_.remembers()) {
      Faults known;
      automaton_.ask(state, rows_, row);
      automaton_.answer(rows_, known);
    }
    moves_.push_back(automaton_.move(state, rows_, row));
  }
}

/// Follows a thread back through `moves_`. The rows that it passed over last are no part of it.
void Recognizer::add_labels(Rows rows, std::size_t thread) {
  const std::size_t first = matches_.rows.size();
  for (std::size_t i = rows.size(); i-- > 0;) {
    thread = automaton_.parent(moves_[i + 1], thread);
    const auto& step = (*spec_.program)[automaton_.place(moves_[i].next, thread)];
    const bool is_passed = step.code == PatternProgram::Code::pass;
    if (is_passed && matches_.rows.size() == first) continue;
    if (matches_.rows.size() == first) {
      matches_.rows.resize(first + i + 1);
      matches_.is_excluded.resize(first + i + 1);
    }
    matches_.rows[first + i] = LabelledRow::of(rows[i], is_passed ? kNoLabel : step.label);
    matches_.is_excluded[first + i] = step.is_excluded;
  }
}

void Recognizer::deliver() {
  if (!matches_.list.empty()) deliver_(matches_);
  matches_.list.clear();
  matches_.rows.clear();
  matches_.is_excluded.clear();
}

void Recognizer::advance(Time time) {
  if (within_ != kForever || time == kForever) {
    const Time limit = time == kForever ? kForever : add_clamped(time, 1 - within_);
    for (const Group group : starts_.take_before(limit)) {
      sequences_[group].oldest_start = kForever;
      conclude_by(group, time);
    }
  }
  deliver();
}

Recognizer::Progress Recognizer::try_alone(Rows rows) {
  const Time end = deadline(rows_.starts[rows[0]]);
  rows = rows.first(static_cast<std::size_t>(
      std::ranges::partition_point(rows, [&](RowIndex row) { return rows_.starts[row] < end; }) -
      rows.begin()));
  run_alone(rows);
  Progress progress;
  progress.has_matched = std::ranges::any_of(moves_, &Automaton::Move::accepts) ||
                         automaton_.ending_thread(moves_.back().next);
  if (moves_.size() > 1 && moves_.back().next == Automaton::kDead) moves_.pop_back();
  const State state = moves_.back().next;
  for (std::size_t thread = 0; thread < automaton_.threads(state); ++thread) {
    if (automaton_.place(state, thread) == PatternProgram::kAcceptAtEnd) continue;
    const auto& step = (*spec_.program)[automaton_.place(state, thread)];
    (step.code == PatternProgram::Code::take ? progress.wanted : progress.unwanted) |=
        LabelSet{1} << step.label;
  }
  add_labels(rows.first(moves_.size() - 1), 0);
  progress.taken = std::exchange(matches_, {}).rows;
  for (std::size_t i = progress.taken.size(); i + 1 < moves_.size(); ++i)
    progress.taken.push_back(LabelledRow::of(rows[i], kNoLabel));
  return progress;
}

Buffer<RowIndex> Recognizer::held_rows() const {
  Buffer<std::uint8_t> is_held(rows_.starts.size(), 0);
  for (const Sequence& sequence : sequences_) {
    for (const Attempt& attempt : sequence.attempts | std::views::drop(sequence.front))
      is_held[attempt.row] = 1;
  }
  return rows_where(is_held.size(), [&](RowIndex row) { return is_held[row] != 0; });
}

Buffer<Group> Recognizer::needed_groups(Time time) const {
  // A key that has been heard of lately is likely to come again.
  const bool keeps_keys = spec_.keeps_keys() || within_ != kForever;
  return rows_where(sequences_.size(), [&](Group group) {
    const Sequence& sequence = sequences_[group];
    return sequence.front < sequence.size() ||
           (keeps_keys && sequence.last_start != kAlways && deadline(sequence.last_start) > time);
  });
}

void Recognizer::renumber(Rows numbers, Rows groups) {
  retain(sequences_, groups);
  starts_.retain(groups);
  if (spec_.remembers()) forget_states(numbers);
  for (Sequence& sequence : sequences_) {
    for (Attempt& attempt : sequence.attempts | std::views::drop(sequence.front))
      attempt.row = numbers[attempt.row];
    constexpr std::size_t kFewAttempts = 8;
    if (sequence.attempts.capacity() > 4 * sequence.attempts.size() + kFewAttempts)
      sequence.attempts.shrink_to_fit();
  }
}

/// Goes on with a new automaton, which has only the states that attempts are in.
void Recognizer::forget_states(Rows numbers) {
  Automaton fresh(spec_);
  for (Sequence& sequence : sequences_) {
    sequence.for_each_leader([&](Count at) {
      sequence[at].state = fresh.adopt(automaton_, sequence[at].state, numbers);
    });
  }
  automaton_ = std::move(fresh);
  seen_.clear();
  most_automaton_bytes_ =
      2 * automaton_.bytes() + sequences_.size() * sizeof(Sequence) + kSpareAutomatonBytes;
}

std::size_t Recognizer::bytes() const {
  return sequences_.size() * sizeof(Sequence) + attempts_ * sizeof(Attempt) + starts_.bytes() +
         automaton_.bytes();
}

void Recognizer::save(Rows groups, SavedTable& table) const {
  table.set_numbers("covered", groups, [&](Group group) { return sequences_[group].covered; });
  table.set_numbers("matches", groups, [&](Group group) { return sequences_[group].matches; });
  table.set_numbers("last start", groups,
                    [&](Group group) { return sequences_[group].last_start; });
}

void Recognizer::restore(const SavedTable& table, Rows groups_of_rows) {
  is_restoring_ = true;
  take(0, groups_of_rows);
  is_restoring_ = false;
  faults_.clear();
  const auto covered = table.numbers<Count>("covered");
  const auto matches = table.numbers("matches");
  const auto last_starts = table.numbers("last start");
  for (Group group = 0; group < table.size(); ++group) {
    sequences_[group].covered = covered[group];
    sequences_[group].matches = matches[group];
    sequences_[group].last_start = last_starts[group];
  }
}

}  // namespace whilst
