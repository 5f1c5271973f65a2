#pragma once

#include "engine/exec/trace.hpp"
#include "engine/plan/planner.hpp"
#include "operators/basic/filter.hpp"
#include "operators/basic/project.hpp"
#include "operators/why/findings.hpp"
#include "operators/why/pairing.hpp"
#include "operators/why/wording.hpp"

namespace whilst {
class AggregateNode;
class MatchNode;
class OverNode;
}  // namespace whilst

namespace whilst::why {

/// The rows that are missed at some node.
struct Question {
  Terms terms{};
  /// What else they would have to satisfy further on. A lost record that does not is not named.
  Terms later{};
  Bounds when{};
  /// Whether to look only for records that an input left out.
  bool only_lost = false;

  Question with(Bounds other) const { return {terms, later, other, only_lost}; }
  /// Over other columns, without the terms that read any which is dropped.
  Question moved(std::span<const std::size_t> positions, Bounds other) const {
    return {split(terms, positions).moved, split(later, positions).moved, other, only_lost};
  }
};

/// Follows rows through the trace of a run, from an output towards the inputs.
class LineageTracer {
 public:
  LineageTracer(const PlannedQuery& plan, const Trace& trace, const Wording& wording,
                std::size_t limit);

  /// What made the node give this event, as far as it is live during `span`.
  Findings sources(const PlanNode& node, const Event& event, Span span);
  /// The rows that might have become such rows of the node, and where each stopped. If there were
  /// none, the inputs that lacked them.
  Findings stops(const PlanNode& node, const Question& question);

  Batch find(const PlanNode& node, const Terms& terms, Bounds bounds) const;
  /// What `explain` says of each distinct event, in order of time and up to the limit.
  Findings each(const PlanNode& node, const Batch& rows,
                const std::function<Findings(const Event&)>& explain);
  /// A line, with what bears it out. Nothing if there are no grounds.
  Findings step(std::string text, const Findings& grounds);

 private:
  Findings lead(std::string text, const Findings& grounds = {});
  Findings remark(std::string text);
  Findings and_more(std::size_t count, std::string_view noun);
  Findings under_name(const PlanNode& node, const Findings& findings);
  Findings under_title(const PlanNode& node, const Findings& findings);
  Findings sources_of_all(const PlanNode& node, const Batch& rows, Span span);

  // sources.cpp
  Findings find_sources(const PlanNode& node, const Event& event, Span span);
  Findings records(const InputNode& input, const Event& event);
  Findings projected_from(const ProjectNode& project, const Event& event, Span span);
  Findings changed_from(const PlanNode& node, const Event& event, Span span);
  Findings follows_from(const PlanNode& node, const Event& event);
  Findings merged_from(const PlanNode& node, const Event& event, Span span);
  Findings aggregated_from(const AggregateNode& aggregate, const Event& event, Span span);
  Findings members_of(const AggregateNode& aggregate, const Event& event, const Batch& rows,
                      Span span);
  Findings lost_before(const PlanNode& node, const Terms& key, Bounds bounds);
  Batch latest_events(const PlanNode& node, const Terms& key, Time start) const;
  Findings lagged_event(const PlanNode& node, const Event& event);
  /// The other rows that a window function read for a row of its input, at that instant.
  Findings read_over(const OverNode& over, const Event& own, Time at);

  // stops.cpp
  Findings find_stops(const PlanNode& node, const Question& question);
  Findings stops_at_input(const InputNode& input, const Question& question);
  Findings lost_records(const InputNode& input, const std::function<bool(const LeftOut&)>& test);
  Findings stops_at_filter(const FilterNode& filter, const Question& question);
  Findings stops_at_project(const ProjectNode& project, const Question& question);
  Findings stops_at_change(const PlanNode& node, const Question& question);
  Findings too_young(const PlanNode& node, const Event& event, Span span);
  Findings stops_at_merge(const PlanNode& node, const Question& question);
  Findings without_result(const PlanNode& node, const Question& earlier, Span span);
  Findings stops_at_latest(const PlanNode& node, const Question& question);
  Findings replaced(const PlanNode& node, const Question& question, const Batch& current);
  Findings mismatches(const PlanNode& node, const Question& question, const SplitTerms& terms);

  // matches.cpp
  Findings matched_from(const MatchNode& node, const Event& event);
  Findings stops_at_match(const MatchNode& node, const Question& question);
  Findings best_attempt(const MatchNode& node, const Event& member, Span span);
  Findings labelled(const MatchNode& node, const Batch& events, std::span<const std::int64_t> rows);

  // join_sources.cpp
  Findings joined_from(const JoinNode& join, const Event& event, Span span);
  Findings pair_from(const JoinNode& join, const Event& event, Span span);
  Findings unmatched_from(const JoinNode& join, const Event& event, Span span);
  Findings matched_from(const JoinNode& join, const Event& event, Span span);
  Findings cut_from(const JoinNode& join, const Event& event, Span span);
  Findings lack_of_partner(const Pairing& pairing, const Event& event, const Question& on_both);

  // join_stops.cpp
  Findings stops_at_join(const JoinNode& join, const Question& question);
  Findings stops_at_inner(const JoinNode& join, const Question& question);
  Findings without_partners(const JoinNode& join, Port side, const Batch& rows,
                            const Question& on_both);
  Findings stops_at_anti(const JoinNode& join, const Question& question);
  Findings stops_at_cut(const JoinNode& join, const Question& question);

  const Trace& trace_;
  const Wording& wording_;
  std::size_t limit_;
  std::multimap<const PlanNode*, std::string> view_names_;
  Notebook notebook_;
  /// So that a node with several readers is asked each thing once.
  std::map<std::pair<const PlanNode*, std::string>, Findings> answers_;
};

/// For each column of a node with one input, the input's column that says the same of its sources,
/// or kDropped.
std::vector<std::size_t> columns_passed_on(const PlanNode& node);

}  // namespace whilst::why
