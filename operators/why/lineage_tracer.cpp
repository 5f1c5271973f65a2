#include "operators/why/lineage_tracer.hpp"

#include <fmt/format.h>

#include "engine/data/order.hpp"
#include "engine/plan/explain.hpp"
#include "engine/plan/view_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst::why {
namespace {

std::string identity(const Event& event, Span span) {
  return fmt::format("event {} {} {} {} {}", event.start, event.end, span.first, span.last,
                     key_of(event.values, members(ColumnSet(event.values.size(), true))));
}

std::string identity(const Question& question) {
  const auto [starts, ends] = question.when;
  return fmt::format("question {} {} {} {} {} {} {}", starts.first, starts.last, ends.first,
                     ends.last, question.only_lost, signature(conjunction(question.terms)),
                     signature(conjunction(question.later)));
}

}  // namespace

LineageTracer::LineageTracer(const PlannedQuery& plan, const Trace& trace, const Wording& wording,
                             std::size_t limit)
    : trace_(trace), wording_(wording), limit_(limit) {
  for (const NodePtr& root : plan.roots) {
    if (root->as<ViewNode>() != nullptr) view_names_.emplace(root->inputs()[0].get(), title(*root));
  }
}

Findings LineageTracer::sources(const PlanNode& node, const Event& event, Span span) {
  const auto [known, is_new] = answers_.try_emplace({&node, identity(event, span)});
  if (is_new) known->second = under_name(node, find_sources(node, event, span));
  return known->second;
}

Findings LineageTracer::stops(const PlanNode& node, const Question& question) {
  if (are_impossible(question.terms) || question.when.starts.empty()) return {};
  if (question.only_lost && !trace_.has_left_out_any()) return {};
  const auto [known, is_new] = answers_.try_emplace({&node, identity(question)});
  if (!is_new) return known->second;
  Findings findings = best_of(find_stops(node, question));
  if (findings.empty() && !question.only_lost &&
      find(node, question.terms, question.when).empty()) {
    findings =
        remark(fmt::format("{} has no row{}{}", title(node), where(node.schema(), question.terms),
                           wording_.bounds(question.when)));
  }
  return known->second = under_name(node, findings);
}

Batch LineageTracer::find(const PlanNode& node, const Terms& terms, Bounds bounds) const {
  return satisfying(within(trace_.of(node).events(), bounds), terms);
}

Findings LineageTracer::each(const PlanNode& node, const Batch& rows,
                             const std::function<Findings(const Event&)>& explain) {
  const Batch sorted = sort_fully(rows);
  Findings findings;
  RowIndex row = 0;
  for (std::size_t count = 0; row < sorted.size() && count < limit_; ++count) {
    Event event = event_at(node, sorted, row);
    for (++row; row < sorted.size() && event.equals(event_at(node, sorted, row)); ++row)
      ++event.copies;
    findings = std::move(findings) + explain(event);
  }
  if (!findings.empty()) findings = std::move(findings) + and_more(sorted.size() - row, "more row");
  return notebook_.merged(findings);
}

Findings LineageTracer::sources_of_all(const PlanNode& node, const Batch& rows, Span span) {
  return each(node, rows,
              [&](const Event& event) { return sources(node, event, event.during(span)); });
}

Findings LineageTracer::step(std::string text, const Findings& grounds) {
  if (grounds.empty()) return {};
  return {notebook_.note(std::move(text), grounds, false)};
}

Findings LineageTracer::lead(std::string text, const Findings& grounds) {
  return {notebook_.note(std::move(text), grounds, true)};
}

Findings LineageTracer::remark(std::string text) {
  return {notebook_.note(std::move(text), {}, false)};
}

Findings LineageTracer::and_more(std::size_t count, std::string_view noun) {
  if (count == 0) return {};
  return lead(fmt::format("… and {}; --limit shows more", count_of(count, noun)));
}

Findings LineageTracer::under_name(const PlanNode& node, const Findings& findings) {
  const auto name = view_names_.find(&node);
  return name == view_names_.end() ? notebook_.merged(findings) : step(name->second, findings);
}

Findings LineageTracer::under_title(const PlanNode& node, const Findings& findings) {
  return node.lookback().is_implied ? findings : step(title(node), findings);
}

std::vector<std::size_t> columns_passed_on(const PlanNode& node) {
  const bool merges = node.lookback().kind == Lookback::Kind::merges;
  const std::size_t width = node.inputs()[0]->schema().size();
  std::vector<std::size_t> positions(node.schema().size(), kDropped);
  for (std::size_t column = 0; column < positions.size(); ++column) {
    if (merges || column < width) positions[column] = merges ? node.filterable_as(column) : column;
  }
  return positions;
}

}  // namespace whilst::why
