#include "operators/pattern/program.hpp"

#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using pattern::RowPattern;
using PatternKind = RowPattern::Kind;

constexpr std::size_t kMostInstructions = 20'000;

bool can_be_empty(const RowPattern& pattern) {
  if (pattern.kind == PatternKind::variable) return false;
  if (pattern.kind == PatternKind::choice) return std::ranges::any_of(pattern.parts, can_be_empty);
  return (pattern.kind == PatternKind::repetition && pattern.least == 0) ||
         std::ranges::all_of(pattern.parts, can_be_empty);
}

std::string quantifier_of(const RowPattern& pattern) {
  const auto [least, most] = std::pair(pattern.least, pattern.most);
  if (most == RowPattern::kAny) {
    if (least > 1) return fmt::format("{{{},}}", least);
    return least == 0 ? "*" : "+";
  }
  if (least == most) return fmt::format("{{{}}}", least);
  return least == 0 && most == 1 ? "?" : fmt::format("{{{},{}}}", least, most);
}

std::string pattern_text(const RowPattern& pattern) {
  std::vector<std::string> parts;
  std::ranges::transform(pattern.parts, std::back_inserter(parts), pattern_text);
  switch (pattern.kind) {
    case PatternKind::sequence: return fmt::format("({})", fmt::join(parts, " "));
    case PatternKind::variable: return pattern.name;
    case PatternKind::choice: return fmt::format("({})", fmt::join(parts, " | "));
    case PatternKind::permutation: return fmt::format("PERMUTE({})", fmt::join(parts, ", "));
    case PatternKind::exclusion: return fmt::format("{{- {} -}}", parts.at(0));
    case PatternKind::absence: return "NOT " + pattern.name;
    case PatternKind::beginning: return "^";
    case PatternKind::end: return "$";
    case PatternKind::repetition: break;
  }
  const bool is_nested = pattern.parts.at(0).kind == PatternKind::repetition;
  return (is_nested ? '(' + parts[0] + ')' : parts[0]) + quantifier_of(pattern) +
         (pattern.is_reluctant ? "?" : "");
}

[[noreturn]] void refuse_size() {
  throw QueryError(fmt::format(
      "with its counts and PERMUTE written out, the pattern has more than {} steps; a long run is "
      "better counted in DEFINE, as in count(a.*) <= n",
      kMostInstructions));
}

}  // namespace

PatternProgram::PatternProgram(const RowPattern& pattern) {
  const RowPattern whole = pattern.kind == PatternKind::sequence
                               ? pattern
                               : RowPattern{PatternKind::sequence, {pattern}};
  text_ = pattern_text(whole);
  for (std::size_t i = 0; i < whole.parts.size(); ++i) {
    whole.parts[i].kind == PatternKind::absence ? compile_absence(whole, i)
                                                : compile(whole.parts[i]);
  }
  add({Code::accept});
}

bool PatternProgram::has(Code code) const {
  return std::ranges::count(instructions_, code, &Instruction::code) > 0;
}

PatternProgram::Place PatternProgram::add(Instruction instruction) {
  if (instructions_.size() == kMostInstructions) refuse_size();
  instructions_.push_back(instruction);
  return here() - 1;
}

Label PatternProgram::label_of(const std::string& name) {
  const auto known = std::ranges::find_if(
      variables_, [&](const std::string& each) { return same_name(each, name); });
  const auto label = static_cast<Label>(known - variables_.begin());
  if (label == kMostLabels)
    throw QueryError(fmt::format("a pattern can have at most {} variables", kMostLabels));
  if (known == variables_.end()) variables_.push_back(name);
  return label;
}

void PatternProgram::compile(const RowPattern& pattern) {
  switch (pattern.kind) {
    case PatternKind::variable: add({Code::take, label_of(pattern.name), is_excluded_}); return;
    case PatternKind::choice: compile_choice(pattern.parts); return;
    case PatternKind::permutation: compile_permutation(pattern.parts); return;
    case PatternKind::repetition: compile_repetition(pattern); return;
    case PatternKind::beginning: add({Code::beginning}); return;
    case PatternKind::end: add({Code::end}); return;
    case PatternKind::absence:
      throw QueryError("NOT can stand only in the pattern's outermost sequence");
    case PatternKind::sequence:
    case PatternKind::exclusion: break;
  }
  const bool was_excluded = is_excluded_;
  is_excluded_ |= pattern.kind == PatternKind::exclusion;
  // So that the limit also bounds the repetitions of nothing.
  if (pattern.parts.empty()) add({.code = Code::jump, .first = here() + 1});
  for (const RowPattern& part : pattern.parts) compile(part);
  is_excluded_ = was_excluded;
}

void PatternProgram::compile_choice(std::span<const RowPattern> parts) {
  std::vector<Place> exits;
  for (const RowPattern& part : parts) {
    const bool is_last = &part == &parts.back();
    const Place split = is_last ? 0 : add({Code::split});
    compile(part);
    if (is_last) break;
    exits.push_back(add({Code::jump}));
    set_split(split, false);
  }
  for (const Place exit : exits) instructions_[exit].first = here();
}

/// The orders are preferred as a dictionary would list them.
void PatternProgram::compile_permutation(std::span<const RowPattern> parts) {
  constexpr std::size_t kMostParts = 6;
  if (parts.size() > kMostParts)
    throw QueryError(fmt::format("PERMUTE takes at most {} parts", kMostParts));
  std::vector<std::size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<RowPattern> orders;
  for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
    RowPattern& sequence = orders.emplace_back();
    for (const std::size_t part : order) sequence.parts.push_back(parts[part]);
  }
  compile_choice(orders);
}

/// Its ways are the next instruction, and the one that is added next.
void PatternProgram::set_split(Place split, bool is_reluctant) {
  instructions_[split].first = is_reluctant ? here() : split + 1;
  instructions_[split].second = is_reluctant ? split + 1 : here();
}

void PatternProgram::compile_repetition(const RowPattern& pattern) {
  const RowPattern& body = pattern.parts.at(0);
  if (pattern.least > pattern.most)
    throw QueryError(fmt::format("{} has its bounds the wrong way round", quantifier_of(pattern)));
  if (pattern.most == 0) {
    // Its variables can still be defined and read.
    const Place jump = add({Code::jump});
    compile(body);
    instructions_[jump].first = here();
  }
  for (std::size_t count = 0; count < pattern.least; ++count) compile(body);
  std::vector<Place> splits;
  if (pattern.most == RowPattern::kAny) {
    splits.push_back(add({Code::split}));
    add({.code = Code::enter, .depth = loops_++});
    compile(body);
    add({.code = Code::repeat, .first = splits[0], .second = here() + 1, .depth = --loops_});
  } else {
    for (std::size_t count = pattern.least; count < pattern.most; ++count) {
      splits.push_back(add({Code::split}));
      compile(body);
    }
  }
  for (const Place split : splits) set_split(split, pattern.is_reluctant);
}

void PatternProgram::compile_absence(const RowPattern& whole, std::size_t position) {
  const std::span<const RowPattern> after = std::span(whole.parts).subspan(position + 1);
  const std::string& name = whole.parts[position].name;
  if (std::ranges::all_of(std::span(whole.parts).first(position), can_be_empty))
    throw QueryError(fmt::format("some event must come before NOT {}", name));
  if (!after.empty() && (after[0].kind == PatternKind::absence || can_be_empty(after[0]))) {
    throw QueryError(fmt::format(
        "NOT {} must end the pattern, or be followed by a part that takes an event; to rule out "
        "two things, define one variable with OR",
        name));
  }
  const Place split = add({Code::split});
  add({Code::pass, label_of(name), true});
  add({.code = Code::jump, .first = split});
  set_split(split, true);
  if (after.empty()) add({Code::end});
}

std::vector<PatternProgram::Place> PatternProgram::places_from(Place start,
                                                               bool is_at_beginning) const {
  constexpr std::uint32_t kNoLoop = UINT32_MAX;
  struct Way {
    Place place;
    /// The depth of the outermost loop whose round has taken no event.
    std::uint32_t empty_from = kNoLoop;
    bool is_at_end = false;

    auto operator<=>(const Way&) const = default;
  };
  std::vector<Place> places;
  std::set<Way> seen;
  for (std::vector<Way> ways = {{start}}; !ways.empty();) {
    auto [place, empty_from, is_at_end] = ways.back();
    const bool is_new = seen.insert(ways.back()).second;
    ways.pop_back();
    if (!is_new) continue;
    const Instruction& step = instructions_[place];
    const auto go = [&](Place to, std::uint32_t empty, bool at_end) {
      ways.push_back({to, empty, at_end});
    };
    switch (step.code) {
      case Code::take:
      case Code::pass:
        if (!is_at_end) places.push_back(place);
        break;
      case Code::split: go(step.second, empty_from, is_at_end); [[fallthrough]];
      case Code::jump: go(step.first, empty_from, is_at_end); break;
      case Code::enter: go(place + 1, std::min(empty_from, step.depth), is_at_end); break;
      case Code::repeat:
        go(empty_from > step.depth ? step.first : step.second,
           empty_from == step.depth ? kNoLoop : empty_from, is_at_end);
        break;
      case Code::beginning:
        if (is_at_beginning) go(place + 1, empty_from, is_at_end);
        break;
      case Code::end: go(place + 1, empty_from, true); break;
      case Code::accept:
        places.push_back(is_at_end ? kAcceptAtEnd : kAccept);
        if (!is_at_end) ways.clear();
    }
  }
  return places;
}

}  // namespace whilst
