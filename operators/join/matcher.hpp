#pragma once

#include <optional>

#include "engine/state/sweep_schedule.hpp"
#include "operators/join/open_pairs.hpp"

namespace whilst {

/// The core of the joins that look at pairs: it holds both sides' live events, and reports when
/// each matching pair begins and ends.
class Matcher {
 public:
  Matcher(JoinLayout layout, OperatorContext context);

  const KeyedRows& left() const { return sides_[kLeft]; }

  /// Returns the open pairs of earlier steps that end within this one.
  EndedPairs begin_step(const Step& step);
  /// About one batch of the pairs that begin within the step.
  Pairs next_pairs();
  bool step_done() const { return index_.step_done(); }
  /// The values of the layout's outputs.
  std::vector<Column> outputs(const Pairs& pairs) const;

  /// If this sweeps, it returns the left rows that are still there.
  std::optional<Buffer<RowIndex>> end_step();

  /// Returns the left rows that it saves, and their table.
  std::pair<Buffer<RowIndex>, SavedTable&> save(SavedState& state) const;
  void restore(const SavedState& state, Time reached);

  std::size_t bytes() const;
  bool has_had_hot_key() const { return index_.has_had_hot_key(); }

 private:
  std::size_t row_bytes() const {
    return sides_[kLeft].bytes() + sides_[kRight].bytes() + open_pairs_.bytes();
  }
  void check_residual(Pairs& pairs) const;
  void open_uncertain(Pairs& pairs);

  JoinLayout layout_;
  OperatorContext context_;

  KeyTable keys_;
  JoinSides sides_;
  LiveIndex index_;
  OpenPairs open_pairs_;
  SweepSchedule sweeps_;
  Time until_ = kAlways;
};

}  // namespace whilst
