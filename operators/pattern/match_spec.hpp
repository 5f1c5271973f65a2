#pragma once

#include "operators/aggregate/aggregator.hpp"
#include "operators/pattern/program.hpp"

namespace whilst {

/// One value that a condition or a measure takes from a match.
struct MatchTerm {
  enum class Kind : std::uint8_t { own, first, last, aggregate, number, timed_out };

  Kind kind;
  Type type;
  /// As `explain` shows it.
  std::string name{};
  /// The variables whose rows it reads.
  LabelSet labels = kAllLabels;
  std::size_t offset = 0;
  /// How many rows of the match it then goes on, whatever their variables.
  std::int64_t step = 0;
  bool is_final = false;
  /// Over a row's LabelledRow, and then its columns. In a condition, an aggregate's is a plain
  /// column.
  std::vector<Expr> values{};
  /// Its columns are not read.
  AggregateCall call{};
};

/// What an event must satisfy to be taken for a variable.
struct MatchCondition {
  /// A BOOL column for the part that reads only the event, or kDropped.
  std::size_t column = kDropped;
  /// The rest, over `MatchSpec::remembered`.
  Expr rest = true;
  /// All of it, for `explain` and `why`.
  std::string text{};
};

struct MatchSpec {
  std::shared_ptr<const PatternProgram> program;
  std::vector<std::size_t> key{};
  std::vector<std::size_t> ties{};
  /// By label.
  std::vector<MatchCondition> conditions{};
  std::vector<MatchTerm> remembered{};
  /// The node's columns, after those of the key.
  std::vector<MatchTerm> measures{};
  Time within = kForever;
  TimeKind kind_of_within = TimeKind::timeless;
  pattern::Skip skip = pattern::Skip::past_last_row;
  LabelSet skip_to = 0;
  pattern::RowsPerMatch rows = pattern::RowsPerMatch::one;
  bool shows_timeouts = false;
  /// Whether the clock can end an attempt with a result, so that a downtime could raise an alarm.
  bool heeds_downtimes = false;

  /// Whether conditions read more of an attempt than the event at hand.
  bool remembers() const { return !remembered.empty(); }
  bool numbers_matches() const;
  /// Whether a key matters once it has no attempt under way.
  bool keeps_keys() const {
    return numbers_matches() || program->has(PatternProgram::Code::beginning);
  }
  /// Those that the terms read.
  ColumnSet stored_columns(std::size_t width) const;
};

/// A row and its label, in one word.
struct LabelledRow {
  static constexpr std::int64_t kNone = -1;
  static constexpr unsigned kLabelBits = 8;

  static std::int64_t of(RowIndex row, Label label) {
    return std::int64_t{row} << kLabelBits | label;
  }
  static RowIndex row(std::int64_t word) { return static_cast<RowIndex>(word >> kLabelBits); }
  static Label label(std::int64_t word) { return static_cast<std::uint8_t>(word); }
};

/// One of a term's values, for each of the LabelledRows. It is null for kNone.
Column evaluate_at(const Expr& value, std::span<const Column> columns,
                   std::span<const std::int64_t> rows, Faults& faults);

}  // namespace whilst
