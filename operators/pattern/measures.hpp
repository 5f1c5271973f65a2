#pragma once

#include "operators/pattern/recognizer.hpp"

namespace whilst {

/// Makes the results of matches: one for each, or for each of its rows.
class Measures {
 public:
  explicit Measures(const MatchSpec& spec);

  struct Results {
    /// With a column for each measure.
    Batch events{};
    /// For each result, its match.
    Buffer<RowIndex> matches;
    Faults faults{};
  };
  Results of(const Matches& matches, const PatternRows& rows);

 private:
  /// A result, and how many rows of its match it sees unless a measure is final.
  struct View {
    RowIndex match;
    std::uint32_t seen;
    std::int64_t own;
  };

  std::vector<View> views_of(const Matches& matches) const;
  static Column of_one_row(const MatchTerm& term, const Matches& matches,
                           std::span<const View> views, std::span<const Column> columns,
                           Faults& faults);
  static Column of_aggregate(const MatchTerm& term, Accumulator& accumulator,
                             const Matches& matches, std::span<const View> views,
                             std::span<const Column> columns, Faults& faults);

  std::vector<MatchTerm> terms_;
  pattern::RowsPerMatch rows_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;  // By term, or null.
};

}  // namespace whilst
