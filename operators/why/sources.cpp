// What made a row that is there.

#include <fmt/format.h>

#include "engine/data/order.hpp"
#include "engine/plan/explain.hpp"
#include "engine/text/wording.hpp"
#include "operators/aggregate/aggregate_node.hpp"
#include "operators/basic/union.hpp"
#include "operators/over/over_node.hpp"
#include "operators/pattern/match_node.hpp"
#include "operators/why/lineage_tracer.hpp"

namespace whilst::why {
namespace {

/// That a row of the node's input has the key of one that the node passed on.
Terms key_terms(const PlanNode& node, const Event& event) {
  std::vector<std::size_t> key(node.inputs()[0]->schema().size(), kDropped);
  const Needs needs = node.needs(0);
  for (const std::size_t column : needs.distribution.key) key[column] = column;
  return have_values(key, event.values);
}

}  // namespace

Findings LineageTracer::find_sources(const PlanNode& node, const Event& event, Span span) {
  if (const auto* input = node.as<InputNode>()) return records(*input, event);
  if (const auto* project = node.as<ProjectNode>()) return projected_from(*project, event, span);
  if (const auto* join = node.as<JoinNode>()) return joined_from(*join, event, span);
  if (const auto* match = node.as<MatchNode>()) return matched_from(*match, event);
  if (node.as<UnionNode>() != nullptr) {
    const Terms same = have_values(event.values.size(), event.values);
    Findings findings;
    for (const NodePtr& input : node.inputs()) {
      const Batch rows = find(*input, same, Bounds::exactly(event.start, event.end));
      findings = std::move(findings) + sources_of_all(*input, rows, span);
    }
    return findings;
  }
  const Lookback::Kind kind = node.lookback().kind;
  if (kind == Lookback::Kind::nothing)
    return lead(fmt::format("{}: {}", node.kind(), wording_.event(node, event)));
  if (kind == Lookback::Kind::follows) return follows_from(node, event);
  return kind == Lookback::Kind::merges ? merged_from(node, event, span)
                                        : changed_from(node, event, span);
}

Findings LineageTracer::records(const InputNode& input, const Event& event) {
  const InputSpec& spec = input.spec();
  if (spec.name == kObservedInput) return lead("observed: " + wording_.event(input, event));
  const Batch rows = find(input, have_values(event.values.size(), event.values),
                          Bounds::exactly(event.start, event.end));
  Findings findings;
  for (RowIndex row = 0; row < std::min(rows.size(), limit_); ++row) {
    findings = std::move(findings) +
               lead(record_line(Tap::origin(rows, row), spec.options.source, spec.name));
  }
  return findings + and_more(rows.size() - findings.size(), "more record");
}

Findings LineageTracer::projected_from(const ProjectNode& project, const Event& event, Span span) {
  const PlanNode& input = *project.inputs()[0];
  Terms same;
  std::vector<std::string> computed;
  for (const Row::Item& item : project.items()) {
    same.push_back(has_value(item.value, event.values[same.size()]));
    if (is_column(item.value) || is_literal(item.value)) continue;
    const std::string sql = to_sql(item.value, input.schema());
    computed.push_back(printable(sql == item.name ? sql : sql + " AS " + item.name));
  }
  Findings findings =
      sources_of_all(input, find(input, same, Bounds::exactly(event.start, event.end)), span);
  if (computed.empty()) return findings;
  return step(fmt::format("project {}", fmt::join(computed, ", ")), findings);
}

Findings LineageTracer::changed_from(const PlanNode& node, const Event& event, Span span) {
  const PlanNode& input = *node.inputs()[0];
  const Lookback back = node.lookback();
  const Bounds bounds = back.sources(Bounds::exactly(event.start, event.end));
  const Span needed = back.held_for > 0 ? span.moved(-back.held_for, 0)
                                        : back.sources(Bounds::live_in(span)).span();
  const auto explain = [&](const Event& source) {
    const Findings own = sources(
        input, source, bounds.ends == Span() ? Span::at(source.start) : source.during(needed));
    const auto* over = node.as<OverNode>();
    return over == nullptr ? own : own + read_over(*over, source, event.during(span).first);
  };
  const Batch rows = find(input, have_values(input.schema().size(), event.values), bounds);
  Findings findings = each(input, rows, explain);
  if (back.latest > 0) findings = std::move(findings) + lagged_event(node, event);
  if (back.kind == Lookback::Kind::replaces) {
    const Bounds since{{event.start, event.during(span).last}};
    findings = std::move(findings) +
               step("not replaced by", lost_before(node, key_terms(node, event), since));
  }
  return under_title(node, findings);
}

/// Those with the key that start by then, in the order in which the node takes them.
Batch LineageTracer::latest_events(const PlanNode& node, const Terms& key, Time start) const {
  return sort_ties(sort_fully(find(*node.inputs()[0], key, {{kAlways, start}})),
                   node.needs(0).ties);
}

Findings LineageTracer::lagged_event(const PlanNode& node, const Event& event) {
  const PlanNode& input = *node.inputs()[0];
  Event own = event;
  own.values.resize(input.schema().size());
  const Terms key = key_terms(node, event);
  const Batch rows = latest_events(node, key, event.start);

  // Copies of the event cannot be told apart, so it may be any of them.
  const auto is_own = [&](RowIndex row) { return own.equals(event_at(input, rows, row)); };
  const Buffer<RowIndex> copies = rows_where(rows.size(), is_own);
  const std::size_t distance = node.lookback().latest - 1;
  const std::size_t first_copy = copies.empty() ? 0 : copies[0];
  const std::size_t past = copies.empty() ? 0 : copies[copies.size() - 1];
  const std::size_t first = first_copy - std::min(first_copy, distance);
  const Bounds since{{first_copy < distance ? kAlways : rows.starts[first], event.start}};
  const Findings lost = step("not counted", lost_before(node, key, since));
  if (past < distance) return remark("no row so far back") + lost;
  return step(past - first == 1 ? "the earlier row" : "the earlier rows",
              sources_of_all(input, rows.slice(first, past - first), Span::at(kAlways))) +
         lost;
}

Findings LineageTracer::read_over(const OverNode& over, const Event& own, Time at) {
  const PlanNode& input = *over.inputs()[0];
  const bool is_at_instant = over.spec().mode == OverSpec::Mode::instants;
  const Terms key = key_terms(over, own);
  const Bounds together =
      is_at_instant ? Bounds::live_in(Span::at(at)) : Bounds{over.reach(0, Span::at(own.start))};
  const Batch rows = find(input, key, together);
  // Copies of the event cannot be told apart, so it may be any of them.
  const Buffer<RowIndex> copies =
      rows_where(rows.size(), [&](RowIndex row) { return own.equals(event_at(input, rows, row)); });
  const Batch read = over.rows_read(rows, copies);
  const bool ranks = std::ranges::all_of(over.spec().calls, &OverCall::is_rank);
  return step(fmt::format("{} {}", ranks ? "it comes after" : "it reads",
                          count_of(read.size(), "other row")),
              sources_of_all(input, read, Span::at(is_at_instant ? at : kAlways))) +
         step("not counted", lost_before(over, key, together));
}

/// The records that inputs left out, and that would have reached the node as such rows.
Findings LineageTracer::lost_before(const PlanNode& node, const Terms& key, Bounds bounds) {
  return stops(*node.inputs()[0], {.terms = key, .when = bounds, .only_lost = true});
}

Findings LineageTracer::merged_from(const PlanNode& node, const Event& event, Span span) {
  if (const auto* aggregate = node.as<AggregateNode>())
    return aggregated_from(*aggregate, event, span);
  const PlanNode& input = *node.inputs()[0];
  const Terms key = have_values(columns_passed_on(node), event.values);
  return under_title(node, sources_of_all(input, find(input, key, Bounds::live_in(span)), span));
}

Findings LineageTracer::follows_from(const PlanNode& node, const Event& event) {
  const Terms key = key_terms(node, event);
  const Batch before = latest_events(node, key, event.start);
  const Batch last = before.empty() ? before : before.slice(before.size() - 1, 1);
  return under_title(node, step("the last before it is",
                                sources_of_all(*node.inputs()[0], last, Span::at(kAlways))) +
                               step("not counted", lost_before(node, key, {event.life()})));
}

Findings LineageTracer::aggregated_from(const AggregateNode& aggregate, const Event& event,
                                        Span span) {
  const Terms key = have_values(columns_passed_on(aggregate), event.values);
  Bounds counted = Bounds::live_in(aggregate.window().starts ? event.life() : event.during(span));
  Batch rows;
  if (const std::size_t latest = aggregate.lookback().latest; latest > 0) {
    rows = latest_events(aggregate, key, event.start);
    if (rows.size() > latest) rows = rows.slice(rows.size() - latest, latest);
    counted = {{rows.size() < latest ? kAlways : rows.starts[0], event.during(span).last}};
  } else {
    rows = find(*aggregate.inputs()[0], key, Bounds::live_in(event.life()));
  }
  if (rows.empty() && aggregate.always_answers()) {
    const std::string title = "aggregate of no rows: " + wording_.event(aggregate, event);
    const Findings lost = lost_before(aggregate, key, Bounds::live_in(event.life()));
    return step(title, lost.empty() ? lead("its input has none") : lost);
  }
  return step(
      fmt::format("aggregate of {} over {}: {}", count_of(rows.size(), "row"),
                  printable(aggregate.window().description), wording_.event(aggregate, event)),
      members_of(aggregate, event, rows, span) +
          step("not counted", lost_before(aggregate, key, counted)));
}

/// Those that decide a minimum or a maximum come first, so that the limit does not hide them.
Findings LineageTracer::members_of(const AggregateNode& aggregate, const Event& event,
                                   const Batch& rows, Span span) {
  const PlanNode& input = *aggregate.inputs()[0];
  Findings findings;
  Batch others = rows;
  std::size_t column = event.values.size() - aggregate.calls().size();
  for (const AggregateCall& call : aggregate.calls()) {
    const std::string& name = aggregate.schema()[column].name;
    const Value& result = event.values[column++];
    const std::string_view function = call.function->signature.name;
    if ((function != "min" && function != "max") || result.is_null()) continue;
    const Terms decides = have_values(call.columns, {result});
    findings = std::move(findings) + step(printable(name) + " is that of",
                                          sources_of_all(input, satisfying(rows, decides), span));
    others = failing(others, decides);
  }
  return findings + sources_of_all(input, others, span);
}

}  // namespace whilst::why
