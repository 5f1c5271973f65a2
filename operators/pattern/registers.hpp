#pragma once

#include "operators/pattern/match_spec.hpp"

namespace whilst {

/// What a thread remembers of the rows that it has taken, as far as conditions read it. That is a
/// few words, so that threads which will behave alike are equal.
class Registers {
 public:
  using Words = std::span<std::int64_t>;

  explicit Registers(const MatchSpec& spec);

  /// Those of a thread that has taken nothing.
  const std::vector<std::int64_t>& initial() const { return initial_; }
  void take(Words words, std::span<const Column> columns, RowIndex row, Label label) const;
  /// For when the rows have moved.
  void renumber(Words words, Rows numbers) const;

  /// Which of some threads pass the rest of the label's condition, given the LabelledRow that each
  /// has just taken, followed by its registers.
  Buffer<RowIndex> passing(Label label, std::span<const std::int64_t> threads,
                           std::span<const Column> columns, Faults& faults) const;

 private:
  enum class Use : std::uint8_t { own, first, last, count, sum, least, greatest };
  struct Slot {
    MatchTerm term;
    Use use;
    std::size_t at;
  };

  Column read(const Slot& slot, std::span<const std::int64_t> threads,
              std::span<const Column> columns, Faults& faults) const;

  std::vector<Slot> slots_;
  std::vector<Expr> conditions_;  // By label.
  std::vector<std::int64_t> initial_;
  std::vector<std::size_t> rows_;  // The words that hold a LabelledRow.
};

}  // namespace whilst
