#pragma once

#include <whilst/pattern.hpp>

namespace whilst {

/// A variable of a pattern, by its position.
using Label = std::uint32_t;
/// A bit for each.
using LabelSet = std::uint64_t;
inline constexpr std::size_t kMostLabels = 63;
/// That of an event which an absence passed over, or which is in no match.
inline constexpr Label kNoLabel = kMostLabels;
inline constexpr LabelSet kAllLabels = (LabelSet{1} << kMostLabels) - 1;

inline bool has_label(LabelSet set, Label label) { return (set >> label & 1) != 0; }

/// A pattern as the instructions of a nondeterministic automaton.
class PatternProgram {
 public:
  /// Where a thread waits for the next event: an instruction that takes one, or one of these two.
  using Place = std::uint32_t;
  static constexpr Place kAccept = UINT32_MAX;
  /// It accepts if no more events come in time.
  static constexpr Place kAcceptAtEnd = kAccept - 1;

  enum class Code : std::uint8_t { take, pass, split, jump, enter, repeat, beginning, end, accept };
  struct Instruction {
    Code code;
    /// `take` needs an event that satisfies its condition, and `pass` one that does not.
    Label label = 0;
    bool is_excluded = false;
    /// The preferred way on, and the other. `repeat` takes the second if its loop took no event.
    Place first = 0;
    Place second = 0;
    /// For `enter` and `repeat`: how many such loops are around theirs.
    std::uint32_t depth = 0;
  };

  /// Throws QueryError if the pattern is too large, or has an absence where it would mean nothing.
  explicit PatternProgram(const pattern::RowPattern& pattern);

  /// As the pattern first spells them.
  const std::vector<std::string>& variables() const { return variables_; }
  /// The pattern as SQL has it.
  const std::string& text() const { return text_; }
  bool has(Code code) const;
  const Instruction& operator[](Place place) const { return instructions_[place]; }

  /// The places that a thread reaches from there without taking an event, by preference. Those
  /// after kAccept are left out, since they can never win.
  std::vector<Place> places_from(Place start, bool is_at_beginning) const;

 private:
  Place here() const { return static_cast<Place>(instructions_.size()); }
  Place add(Instruction instruction);
  Label label_of(const std::string& name);
  void compile(const pattern::RowPattern& pattern);
  void compile_choice(std::span<const pattern::RowPattern> parts);
  void compile_permutation(std::span<const pattern::RowPattern> parts);
  void compile_repetition(const pattern::RowPattern& pattern);
  void compile_absence(const pattern::RowPattern& whole, std::size_t position);
  void set_split(Place split, bool is_reluctant);

  std::vector<Instruction> instructions_;
  std::vector<std::string> variables_;
  std::string text_;
  // While it compiles.
  std::uint32_t loops_ = 0;
  bool is_excluded_ = false;
};

}  // namespace whilst
