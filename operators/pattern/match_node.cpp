#include "operators/pattern/match_node.hpp"

#include <fmt/ranges.h>

#include "engine/plan/input_node.hpp"
#include "engine/plan/rewrite.hpp"
#include "operators/common/recent_rows.hpp"

namespace whilst {
namespace {

Schema match_schema(const Schema& input, const MatchSpec& spec) {
  Schema schema = pick(input, spec.key);
  for (const MatchTerm& term : spec.measures) schema.push_back({term.name, term.type});
  return schema;
}

bool term_can_fail(const MatchTerm& term) {
  return (term.call.function != nullptr && term.call.can_overflow()) ||
         std::ranges::any_of(term.values, [](const Expr& value) { return value.node().can_fail; });
}

bool follows_clock(const NodePtr& node) {
  const auto* input = node->as<InputNode>();
  return input != nullptr && input->spec().is_held_to_clock() && input->spec().follows_clock();
}

std::string skip_text(const MatchSpec& spec) {
  if (spec.skip == pattern::Skip::past_last_row) return "";
  if (spec.skip == pattern::Skip::to_next_row) return ", skip to next row";
  std::vector<std::string> names;
  for (Label label = 0; label < spec.conditions.size(); ++label) {
    if (has_label(spec.skip_to, label)) names.push_back(spec.program->variables()[label]);
  }
  return fmt::format(", skip to {} {}", spec.skip == pattern::Skip::to_first ? "first" : "last",
                     fmt::join(names, " or "));
}

}  // namespace

MatchNode::MatchNode(const NodePtr& input, MatchSpec spec)
    : PlanNode(match_schema(input->schema(), spec), {input}, spec.kind_of_within),
      spec_(std::move(spec)) {}

std::string MatchNode::meaning() const {
  constexpr std::array kRows = {"", ", all rows", ", all rows but empty matches",
                                ", all rows and the unmatched"};
  std::string text =
      fmt::format("{}{}{}{}{}{}", spec_.program->text(), describe_within(spec_.within, time_kind()),
                  column_list(", by ", inputs()[0]->schema(), spec_.key), skip_text(spec_),
                  kRows.at(static_cast<std::size_t>(spec_.rows)),
                  spec_.shows_timeouts ? ", with timeouts" : "");
  for (Label label = 0; label < spec_.conditions.size(); ++label) {
    if (const std::string& condition = spec_.conditions[label].text; !condition.empty())
      text += fmt::format("; {} AS {}", spec_.program->variables()[label], condition);
  }
  return text;
}

std::string MatchNode::unshown_meaning() const {
  std::string text = column_list(" ties ", inputs()[0]->schema(), spec_.ties);
  for (const auto* terms : {&spec_.remembered, &spec_.measures}) {
    for (const MatchTerm& term : *terms) text += fmt::format(" {} {}", term.name, term.labels);
  }
  return text;
}

std::string MatchNode::signature() const {
  std::string text =
      fmt::format("{} {} {} {}", meaning(), unshown_meaning(), spec_.key, spec_.ties);
  for (const MatchCondition& condition : spec_.conditions)
    text += fmt::format(" {} {}", condition.column, whilst::signature(condition.rest));
  for (const auto* terms : {&spec_.remembered, &spec_.measures}) {
    for (const MatchTerm& term : *terms) {
      text += whilst::signature(term.call);
      for (const Expr& value : term.values) text += whilst::signature(value);
    }
  }
  return text;
}

Properties MatchNode::gives(std::span<const Properties> /*inputs*/) const {
  std::vector<std::size_t> positions(inputs()[0]->schema().size(), kDropped);
  for (std::size_t i = 0; i < spec_.key.size(); ++i) positions[spec_.key[i]] = i;
  const bool gives_rows = spec_.rows != pattern::RowsPerMatch::one;
  return {.distribution = needs(0).distribution.moved(positions),
          .lifetimes = gives_rows ? Lifetimes::points : Lifetimes::unknown};
}

Partitioning MatchNode::partitioning() const {
  if (spec_.key.empty()) return Partitioning::no_key;
  return runs_user_code() ? Partitioning::user_code : Partitioning::by_key;
}

bool MatchNode::can_fail() const {
  return spec_.remembers() || spec_.skip > pattern::Skip::to_next_row ||
         std::ranges::any_of(spec_.measures, term_can_fail);
}

bool MatchNode::is_repeatable() const {
  const auto is_plain = [](const MatchTerm& term) {
    return std::ranges::all_of(term.values, is_pure);
  };
  return std::ranges::all_of(spec_.measures, is_plain);
}

bool MatchNode::runs_user_code() const {
  return !is_repeatable() || std::ranges::any_of(spec_.measures, [](const MatchTerm& term) {
    return term.call.function != nullptr && term.call.function->is_user_code;
  });
}

std::string_view MatchNode::memory_advice() const {
  return "it holds the events of each attempt that is under way, so add or shorten WITHIN";
}

std::optional<Warning> MatchNode::warning(std::span<const Properties> /*inputs*/) const {
  if (spec_.within != kForever) return std::nullopt;
  return Warning{
      Warning::Kind::growing_state,
      "a pattern with no WITHIN holds an attempt's events, and holds back the CTI, until "
      "an event ends it; write PATTERN (…) WITHIN d"};
}

/// Where a match begins depends on those before it.
Lookback MatchNode::lookback() const {
  const auto sources = [](Bounds match) { return Bounds{match.span()}; };
  return {.kind = Lookback::Kind::merges, .sources = sources, .is_unbounded = true};
}

MatchSpec MatchNode::pruned(ColumnSet& wanted) const {
  MatchSpec spec = spec_;
  spec.measures.clear();
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const MatchTerm* term = i < spec.key.size() ? nullptr : &spec_.measures[i - spec.key.size()];
    if (term == nullptr || term_can_fail(*term)) wanted[i] = true;
    if (term != nullptr && wanted[i]) spec.measures.push_back(*term);
  }
  return spec;
}

std::vector<ColumnSet> MatchNode::reads(const ColumnSet& wanted) const {
  ColumnSet kept = wanted;
  ColumnSet read = pruned(kept).stored_columns(inputs()[0]->schema().size());
  mark(spec_.key, read);
  mark(spec_.ties, read);
  for (const MatchCondition& condition : spec_.conditions) {
    if (condition.column != kDropped) read[condition.column] = true;
  }
  return {read};
}

Rebuilt MatchNode::rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const {
  const std::vector<std::size_t>& positions = inputs[0].positions;
  ColumnSet kept = wanted;
  MatchSpec spec = pruned(kept);
  spec.key = moved(spec.key, positions);
  spec.ties = moved(spec.ties, positions);
  for (MatchCondition& condition : spec.conditions) {
    if (condition.column != kDropped) condition.column = positions[condition.column];
  }
  std::vector<std::size_t> after_label = {0};
  for (const std::size_t position : positions) after_label.push_back(position + 1);
  for (auto* terms : {&spec.remembered, &spec.measures}) {
    for (MatchTerm& term : *terms) {
      for (Expr& value : term.values) value = move_columns(value, after_label);
    }
  }
  return {std::make_shared<MatchNode>(inputs[0].node, std::move(spec)), packed_positions(kept)};
}

std::unique_ptr<Operator> MatchNode::make_operator(const OperatorContext& context) const {
  MatchSpec spec = spec_;
  spec.heeds_downtimes = spec.within != kForever &&
                         std::ranges::any_of(in_order(inputs()), follows_clock) &&
                         (spec.shows_timeouts || spec.program->has(PatternProgram::Code::end));
  return make_match(spec, inputs()[0]->schema(), context);
}

}  // namespace whilst
