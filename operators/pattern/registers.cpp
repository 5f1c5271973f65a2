#include "operators/pattern/registers.hpp"

#include "engine/data/order.hpp"

namespace whilst {
namespace {

// The second word of a sum.
enum SumState : std::uint8_t { kNoValue, kHasValue, kOverflowed };

void add_to_sum(Registers::Words words, const Column& values, RowIndex row) {
  bool overflows = false;
  if (values.type() == Type::real) {
    words[0] = std::bit_cast<std::int64_t>(std::bit_cast<double>(words[0]) + values.real(row));
  } else {
    overflows = __builtin_add_overflow(words[0], values.integer(row), words.data());
  }
  words[1] = std::max<std::int64_t>(words[1], overflows ? kOverflowed : kHasValue);
}

}  // namespace

Registers::Registers(const MatchSpec& spec) {
  const auto add_rows = [&](std::size_t count) {
    for (; count > 0; --count) {
      rows_.push_back(initial_.size());
      initial_.push_back(LabelledRow::kNone);
    }
  };
  for (const MatchTerm& term : spec.remembered) {
    Slot& slot = slots_.emplace_back(Slot{term, Use::own, initial_.size()});
    if (term.kind == MatchTerm::Kind::first) {
      slot.use = Use::first;
      add_rows(1);
      initial_.push_back(static_cast<std::int64_t>(term.offset));  // The rows yet to pass.
    } else if (term.kind == MatchTerm::Kind::last) {
      slot.use = Use::last;
      add_rows(term.offset + 1);  // From the earliest.
    } else if (term.kind == MatchTerm::Kind::aggregate) {
      const std::string_view name = term.call.function->signature.name;
      if (name == "min" || name == "max") {
        slot.use = name == "min" ? Use::least : Use::greatest;
        add_rows(1);
      } else {
        slot.use = name == "sum" ? Use::sum : Use::count;
        initial_.resize(initial_.size() + (name == "sum" ? 2 : 1));
      }
    }
  }
  for (const MatchCondition& condition : spec.conditions) conditions_.push_back(condition.rest);
}

void Registers::take(Words words, std::span<const Column> columns, RowIndex row,
                     Label label) const {
  const std::int64_t taken = LabelledRow::of(row, label);
  for (const auto& [term, use, at] : slots_) {
    if (!has_label(term.labels, label)) continue;
    const Words own = words.subspan(at);
    if (use == Use::first && own[0] == LabelledRow::kNone && own[1]-- == 0) own[0] = taken;
    if (use == Use::last)
      *std::shift_left(own.begin(), own.begin() + std::ssize(own.first(term.offset + 1)), 1) =
          taken;
    if (use < Use::count) continue;
    const Column& values = columns[term.values[0].node().position - 1];
    if (values.is_null(row)) continue;
    if (use == Use::count) {
      ++own[0];
    } else if (use == Use::sum) {
      add_to_sum(own, values, row);
    } else if (own[0] == LabelledRow::kNone ||
               compare_values(values, row, values, LabelledRow::row(own[0])) ==
                   (use == Use::least ? std::strong_ordering::less
                                      : std::strong_ordering::greater)) {
      own[0] = taken;
    }
  }
}

void Registers::renumber(Words words, Rows numbers) const {
  for (const std::size_t at : rows_) {
    if (words[at] == LabelledRow::kNone) continue;
    words[at] =
        LabelledRow::of(numbers[LabelledRow::row(words[at])], LabelledRow::label(words[at]));
  }
}

Column Registers::read(const Slot& slot, std::span<const std::int64_t> threads,
                       std::span<const Column> columns, Faults& faults) const {
  const std::size_t width = initial_.size() + 1;
  const std::size_t at = slot.use == Use::own ? 0 : slot.at + 1;
  Buffer<std::int64_t> words(threads.size() / width);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = threads[i * width + at];
  if (slot.use == Use::count) return {Type::integer, words.share()};
  if (slot.use != Use::sum) return evaluate_at(slot.term.values[0], columns, words, faults);
  Buffer<std::uint8_t> nulls(words.size());
  for (RowIndex i = 0; i < words.size(); ++i) {
    const std::int64_t state = threads[i * width + at + 1];
    nulls[i] = state == kNoValue ? 1 : 0;
    if (state == kOverflowed) faults.push_back({i, "a sum is out of range"});
  }
  return {slot.term.type, words.share(), nulls.share()};
}

Buffer<RowIndex> Registers::passing(Label label, std::span<const std::int64_t> threads,
                                    std::span<const Column> columns, Faults& faults) const {
  ColumnSet is_read(slots_.size());
  mark_columns(conditions_[label], is_read);
  std::vector<Column> terms(slots_.size());
  for (const std::size_t i : members(is_read)) terms[i] = read(slots_[i], threads, columns, faults);
  const std::size_t count = threads.size() / (initial_.size() + 1);
  const Buffer<RowIndex> passed = select_rows(conditions_[label], terms, count, faults);
  return without_faults(passed, faults);
}

}  // namespace whilst
