#include "operators/pattern/automaton.hpp"

namespace whilst {
namespace {

constexpr std::size_t kBytesPerState = 96;

}  // namespace

Automaton::Automaton(const MatchSpec& spec)
    : program_(spec.program),
      registers_(spec),
      width_(registers_.initial().size() + 1),
      remembers_(spec.remembers()),
      questions_(spec.conditions.size()) {
  for (Label label = 0; label < spec.conditions.size(); ++label)
    with_questions_ |= LabelSet{is_true(spec.conditions[label].rest) ? 0U : 1U} << label;
  state_of({});
  for (const bool is_first : {false, true}) {
    const bool accepts = add_threads(program_->places_from(0, is_first), registers_.initial(), 0);
    starts_.at(is_first ? 1 : 0) = finish_move(0, accepts);
  }
}

Automaton::State Automaton::state_of(const Threads& threads) {
  const auto [entry, is_new] = numbers_.try_emplace(threads, static_cast<State>(states_.size()));
  if (is_new) {
    states_.push_back(&entry->first);
    if (!remembers_) common_moves_.resize(states_.size() * kCommonSets, {kUnknown, false, 0});
    bytes_ += kBytesPerState + threads.size() * sizeof(threads[0]);
  }
  return entry->second;
}

const std::vector<Automaton::Place>& Automaton::places_after(Place place) {
  const auto [entry, is_new] = places_after_.try_emplace(place);
  if (is_new) entry->second = program_->places_from(place + 1, false);
  return entry->second;
}

bool Automaton::add_threads(std::span<const Place> places, std::span<const std::int64_t> registers,
                            std::size_t parent) {
  const std::size_t of_registers = boost::hash_range(registers.begin(), registers.end());
  for (const Place place : places) {
    if (place != PatternProgram::kAccept) {
      // A thread whose hash is another's stays, which only costs time.
      const auto [same, is_new] = added_.try_emplace(of_registers + place, next_.size());
      if (!is_new && std::cmp_equal(next_[same->second], place) &&
          std::ranges::equal(registers, std::span(next_).subspan(same->second + 1, width_ - 1)))
        continue;
      next_.push_back(place);
      next_.insert(next_.end(), registers.begin(), registers.end());
    }
    parents_.push_back(static_cast<std::uint32_t>(parent));
  }
  return !places.empty() && places.back() == PatternProgram::kAccept;
}

Automaton::Move Automaton::finish_move(std::size_t parents, bool accepts) {
  const Move move{next_.empty() ? kDead : state_of(next_), accepts,
                  static_cast<std::uint32_t>(parents)};
  bytes_ += sizeof(Move);
  next_.clear();
  added_.clear();
  return move;
}

void Automaton::ask(State from, const PatternRows& rows, RowIndex row) {
  for (std::size_t thread = 0; thread < threads(from); ++thread) {
    if (place(from, thread) == PatternProgram::kAcceptAtEnd) continue;
    const Label label = (*program_)[place(from, thread)].label;
    if (!has_label(rows.labels[row] & with_questions_, label)) continue;
    std::vector<std::int64_t>& asked = questions_[label].threads;
    const auto own = std::span(*states_[from]).subspan(thread * width_, width_);
    asked.insert(asked.end(), own.begin(), own.end());
    std::span(asked).last(width_)[0] = LabelledRow::of(row, label);
    registers_.take(std::span(asked).last(width_ - 1), rows.columns, row, label);
  }
}

void Automaton::answer(const PatternRows& rows, Faults& faults) {
  for (Label label = 0; label < questions_.size(); ++label) {
    auto& [asked, answers, next] = questions_[label];
    if (asked.empty()) continue;
    answers.assign(asked.size() / width_, false);
    next = 0;
    Faults own;
    for (const RowIndex passed : registers_.passing(label, asked, rows.columns, own))
      answers[passed] = true;
    for (Fault& fault : own)
      faults.push_back({LabelledRow::row(asked[fault.row * width_]), std::move(fault.reason)});
    asked.clear();
  }
}

bool Automaton::holds(Label label, LabelSet labels) {
  if (!has_label(labels, label)) return false;
  return !has_label(with_questions_, label) || questions_[label].answers[questions_[label].next++];
}

Automaton::Move Automaton::find_move(State from, const PatternRows& rows, RowIndex row) {
  if (remembers_) return work_out(from, rows, row);
  const LabelSet labels = rows.labels[row] & kAllLabels;
  if (const auto known = moves_.find({from, labels}); known != moves_.end()) return known->second;
  const Move move = work_out(from, rows, row);
  (labels < kCommonSets ? common_moves_[from * kCommonSets + labels] : moves_[{from, labels}]) =
      move;
  return move;
}

Automaton::Move Automaton::work_out(State from, const PatternRows& rows, RowIndex row) {
  const std::size_t parents = parents_.size();
  bool accepts = false;
  std::vector<std::int64_t> registers;
  for (std::size_t thread = 0; thread < threads(from); ++thread) {
    const Place at = place(from, thread);
    if (at == PatternProgram::kAcceptAtEnd) continue;
    const PatternProgram::Instruction& step = (*program_)[at];
    const bool takes = step.code == PatternProgram::Code::take;
    // Each answer must be used up, even after a thread has accepted.
    if (holds(step.label, rows.labels[row]) != takes || accepts) continue;
    const auto own = std::span(*states_[from]).subspan(thread * width_ + 1, width_ - 1);
    registers.assign(own.begin(), own.end());
    if (takes) registers_.take(registers, rows.columns, row, step.label);
    accepts = add_threads(places_after(at), registers, thread);
  }
  return finish_move(parents, accepts);
}

std::optional<std::size_t> Automaton::ending_thread(State state) const {
  for (std::size_t thread = 0; thread < threads(state); ++thread) {
    if (place(state, thread) == PatternProgram::kAcceptAtEnd) return thread;
  }
  return std::nullopt;
}

Automaton::State Automaton::adopt(const Automaton& other, State state, Rows numbers) {
  Threads threads = *other.states_[state];
  for (std::size_t at = 0; at < threads.size() && !numbers.empty(); at += width_)
    registers_.renumber(std::span(threads).subspan(at + 1), numbers);
  return state_of(threads);
}

}  // namespace whilst
