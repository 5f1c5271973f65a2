#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "operators/pattern/registers.hpp"

namespace whilst {

/// Takes the rows that a pattern reads, which it knows by their positions.
struct PatternRows {
  /// In the place of kNoLabel's: the row is the first of its key.
  static constexpr LabelSet kIsFirst = LabelSet{1} << kNoLabel;

  /// Those of the input. Any that no term reads may be empty.
  std::span<const Column> columns;
  std::span<const Time> starts;
  /// The variables whose conditions each row may satisfy, for all that the row alone shows.
  std::span<LabelSet> labels;
};

/// A pattern's program, made deterministic as far as events lead it. A *state* is a list of threads
/// in order of preference, each a place and its registers. Attempts in one state behave alike.
///
/// Unless conditions read registers, each move is worked out once and then looked up.
class Automaton {
 public:
  using Place = PatternProgram::Place;
  using State = std::uint32_t;
  /// It has no threads.
  static constexpr State kDead = 0;

  struct Move {
    State next;
    /// Whether a thread reached the pattern's end. Those that are left are preferred to it.
    bool accepts;
    /// Where `parent` looks.
    std::uint32_t parents;
  };

  explicit Automaton(const MatchSpec& spec);

  Move start(LabelSet labels) const { return starts_[labels >> kNoLabel]; }
  /// If conditions read registers, the moves must be those that `ask` was told of, in that order.
  Move move(State from, const PatternRows& rows, RowIndex row) {
    const LabelSet labels = rows.labels[row] & kAllLabels;
    if (labels < kCommonSets && !remembers_) {
      const Move& known = common_moves_[from * kCommonSets + labels];
      if (known.next != kUnknown) return known;
    }
    return find_move(from, rows, row);
  }
  /// Notes the conditions that a move depends on, so that `answer` can evaluate many at once.
  void ask(State from, const PatternRows& rows, RowIndex row);
  /// A condition that fails does not hold, and its row is added to `faults`.
  void answer(const PatternRows& rows, Faults& faults);

  std::size_t states() const { return states_.size(); }
  std::size_t threads(State state) const { return states_[state]->size() / width_; }
  Place place(State state, std::size_t thread) const {
    return static_cast<Place>((*states_[state])[thread * width_]);
  }
  /// The thread that accepts if no more events come.
  std::optional<std::size_t> ending_thread(State state) const;
  /// The thread of the earlier state that led to this one. The one that accepted comes last.
  std::size_t parent(const Move& move, std::size_t thread) const {
    return parents_[move.parents + thread];
  }

  /// Its own for a state of another automaton. Unless `numbers` is empty, the rows have moved so.
  State adopt(const Automaton& other, State state, Rows numbers);
  std::size_t bytes() const { return bytes_ + parents_.size() * sizeof(parents_[0]); }

 private:
  using Threads = std::vector<std::int64_t>;
  struct Questions {
    std::vector<std::int64_t> threads;
    std::vector<bool> answers;
    std::size_t next = 0;
  };

  /// The sets of the first few variables, whose moves are in a table.
  static constexpr LabelSet kCommonSets = 16;
  static constexpr State kUnknown = UINT32_MAX;

  Move find_move(State from, const PatternRows& rows, RowIndex row);
  State state_of(const Threads& threads);
  const std::vector<Place>& places_after(Place place);
  /// Adds a thread at each place, unless there is one. Returns whether one accepts.
  bool add_threads(std::span<const Place> places, std::span<const std::int64_t> registers,
                   std::size_t parent);
  Move finish_move(std::size_t parents, bool accepts);
  Move work_out(State from, const PatternRows& rows, RowIndex row);
  bool holds(Label label, LabelSet labels);

  std::shared_ptr<const PatternProgram> program_;
  Registers registers_;
  std::size_t width_;  // Of a thread.
  bool remembers_;
  LabelSet with_questions_ = 0;
  std::array<Move, 2> starts_{};
  std::unordered_map<Threads, State, boost::hash<Threads>> numbers_;
  std::vector<const Threads*> states_;
  std::vector<Move> common_moves_;
  boost::unordered_flat_map<std::pair<State, LabelSet>, Move> moves_;
  std::vector<std::uint32_t> parents_;
  std::unordered_map<Place, std::vector<Place>> places_after_;
  std::vector<Questions> questions_;  // By label.
  std::size_t bytes_ = 0;
  // Of the move at hand.
  Threads next_;
  boost::unordered_flat_map<std::size_t, std::size_t> added_;  // Positions in `next_`, by hash.
};

}  // namespace whilst
