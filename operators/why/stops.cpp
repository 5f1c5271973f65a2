// Where the candidates for a missing row stopped.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "engine/data/order.hpp"
#include "engine/plan/explain.hpp"
#include "engine/text/wording.hpp"
#include "operators/basic/union.hpp"
#include "operators/over/over_node.hpp"
#include "operators/pattern/match_node.hpp"
#include "operators/why/lineage_tracer.hpp"

namespace whilst::why {
namespace {

bool has_word(std::string_view text, std::string_view word) {
  const auto is_within_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (std::size_t at = text.find(word); at != std::string_view::npos;
       at = text.find(word, at + 1)) {
    if (!is_within_word(at - 1) && !is_within_word(at + word.size())) return true;
  }
  return false;
}

/// A bad record has no values, but its text may have all that the terms ask for.
bool might_satisfy(std::string_view text, const Terms& terms) {
  return std::ranges::all_of(terms, [&](const Expr& term) {
    if (!is_call_of(term, "=") || !is_literal(term.node().args[1])) return true;
    const Value& value = term.node().args[1].node().value;
    if (value.type() == Type::string) return has_word(text, value.string());
    return value.type() != Type::integer || has_word(text, value.to_sql());
  });
}

/// Those rows of the node's input whose values begin none of its `results`.
Batch not_among(const PlanNode& node, const Batch& rows, const Batch& results) {
  const PlanNode& input = *node.inputs()[0];
  const std::vector<std::size_t> all = members(ColumnSet(input.schema().size(), true));
  std::set<std::string> given;
  for (RowIndex row = 0; row < results.size(); ++row)
    given.insert(key_of(event_at(node, results, row).values, all));
  return keep_if(input, rows,
                 [&](const Event& event) { return !given.contains(key_of(event.values, all)); });
}

Batch last_to_start(const Batch& rows) {
  return rows.empty() ? rows : within(rows, {Span::at(std::ranges::max(rows.starts))});
}

/// A span with no first or no last instant stands for its other one.
Span finite_part(Span span) {
  if (span.first == kAlways) return Span::at(span.last);
  return span.last == kForever ? Span::at(span.first) : span;
}

}  // namespace

Findings LineageTracer::find_stops(const PlanNode& node, const Question& question) {
  if (const auto* input = node.as<InputNode>()) return stops_at_input(*input, question);
  if (const auto* filter = node.as<FilterNode>()) return stops_at_filter(*filter, question);
  if (const auto* project = node.as<ProjectNode>()) return stops_at_project(*project, question);
  if (const auto* join = node.as<JoinNode>()) return stops_at_join(*join, question);
  if (const auto* match = node.as<MatchNode>()) return stops_at_match(*match, question);
  if (node.as<UnionNode>() != nullptr) {
    Findings findings;
    for (const NodePtr& input : node.inputs())
      findings = std::move(findings) + stops(*input, question);
    return findings;
  }
  switch (node.lookback().kind) {
    case Lookback::Kind::each: return stops_at_change(node, question);
    case Lookback::Kind::follows:
    case Lookback::Kind::merges: return under_title(node, stops_at_merge(node, question));
    case Lookback::Kind::replaces: return stops_at_latest(node, question);
    case Lookback::Kind::nothing: break;
  }
  return {};
}

Findings LineageTracer::stops_at_input(const InputNode& input, const Question& question) {
  const Terms all = question.terms + question.later;
  Findings lost = lost_records(input, [&](const LeftOut& record) {
    const Batch given = satisfying(within(record.event, question.when), all);
    if (given.empty()) return false;
    return record.moved_to == kForever || !question.when.admits(record.moved_to, given.ends[0]);
  });
  if (!lost.empty() || question.only_lost || !find(input, question.terms, question.when).empty())
    return lost;

  const InputSpec& spec = input.spec();
  const Findings bad = lost_records(input, [&](const LeftOut& record) {
    return record.fate == kSkippedAsBad && might_satisfy(record.origin.text, question.terms);
  });
  const std::string text = fmt::format("input {} has no record{}{}", quote(spec.name),
                                       where(input.schema(), question.terms),
                                       spec.is_table() ? "" : wording_.bounds(question.when));
  return bad.empty() ? remark(text) : step(text + ", unless it is a bad one", bad);
}

Findings LineageTracer::lost_records(const InputNode& input,
                                     const std::function<bool(const LeftOut&)>& test) {
  const InputSpec& spec = input.spec();
  Findings findings;
  std::size_t count = 0;
  for (const LeftOut& record : trace_.of(input).left_out()) {
    if (!test(record) || ++count > limit_) continue;
    findings = std::move(findings) +
               step(fmt::format("{}: {}", record.fate, printable(record.reason)),
                    lead(record_line(record.origin, spec.options.source, spec.name)));
  }
  return findings + and_more(count - findings.size(), "more record");
}

Findings LineageTracer::stops_at_filter(const FilterNode& filter, const Question& question) {
  const PlanNode& input = *filter.inputs()[0];
  const Terms terms = conjuncts(filter.predicate());
  Question earlier = question;
  earlier.later = question.later + terms;
  if (question.only_lost) return stops(input, earlier);
  const auto explain = [&](const Event& event) {
    return lead("filter " + first_failure(input, event, terms),
                sources(input, event, event.during(question.when.span())));
  };
  return each(input, failing(find(input, question.terms, question.when), terms), explain) +
         stops(input, earlier);
}

Findings LineageTracer::stops_at_project(const ProjectNode& project, const Question& question) {
  const PlanNode& input = *project.inputs()[0];
  const auto item = [&](const ExprNode& column) { return project.items().at(column.position); };
  const Question earlier{rewritten(question.terms, item), rewritten(question.later, item),
                         question.when, question.only_lost};
  if (question.only_lost || !project.can_fail()) return stops(input, earlier);

  const Batch rows = find(input, earlier.terms, question.when);
  Faults faults;
  for (const Row::Item& each_item : project.items()) {
    if (!rows.empty()) evaluate(each_item.value, rows.columns, rows.size(), faults);
  }
  without_faults({}, faults);
  Findings findings;
  for (const Fault& fault : std::span(faults).first(std::min(faults.size(), limit_))) {
    findings = std::move(findings) +
               lead(fmt::format("{}: {}", kSkippedAsBad, printable(fault.reason)),
                    sources_of_all(input, rows.slice(fault.row, 1), question.when.span()));
  }
  return findings + and_more(faults.size() - findings.size(), "more row") + stops(input, earlier);
}

/// The node's own rows that are as the question wants, but for the columns that it has added.
Findings LineageTracer::mismatches(const PlanNode& node, const Question& question,
                                   const SplitTerms& terms) {
  if (question.only_lost || terms.rest.empty()) return {};
  const auto explain = [&](const Event& event) {
    return lead(first_failure(node, event, terms.rest),
                find_sources(node, event, event.during(question.when.span())));
  };
  return each(node, failing(find(node, terms.movable, question.when), terms.rest), explain);
}

Findings LineageTracer::stops_at_change(const PlanNode& node, const Question& question) {
  const PlanNode& input = *node.inputs()[0];
  const Lookback back = node.lookback();
  const std::vector<std::size_t> passed = columns_passed_on(node);
  // What has not held for long enough is missed at the instant itself first.
  const Question earlier =
      question.moved(passed, back.held_for > 0 ? Bounds::live_in(question.when.span())
                                               : back.sources(question.when));
  Findings before = under_title(node, stops(input, earlier));
  if (question.only_lost) return before;

  const Span span = finite_part(earlier.when.span());
  const SplitTerms terms = split(question.terms, passed);
  const auto explain = [&](const Event& event) {
    if (back.held_for > 0) return too_young(node, event, span);
    if (const auto* over = node.as<OverNode>(); over != nullptr && over->spec().top) {
      return lead(fmt::format("{}: leaves out {}", title(node), wording_.event(input, event)),
                  sources(input, event, event.during(span)) +
                      read_over(*over, event, event.during(span).first));
    }
    return lead(
        fmt::format("{}: gives no such row for {}", title(node), wording_.event(input, event)),
        sources(input, event, event.during(span)));
  };
  const Batch given = find(node, terms.movable, Bounds::live_in(question.when.span()));
  Batch dropped = not_among(node, find(input, earlier.terms, Bounds::live_in(span)), given);
  if (dropped.empty() && given.empty() && before.empty())
    dropped = last_to_start(find(input, earlier.terms, earlier.when));
  return each(input, dropped, explain) + mismatches(node, question, terms) + before;
}

Findings LineageTracer::too_young(const PlanNode& node, const Event& event, Span span) {
  const PlanNode& input = *node.inputs()[0];
  const Question before{.terms = have_values(event.values.size(), event.values),
                        .when = Bounds::live_in(Span::at(event.start).moved(-1))};
  return lead(fmt::format("{}: held only since {}: {}", title(node), wording_.time(event.start),
                          values_of(input, event)),
              sources(input, event, event.during({kAlways, span.last})) +
                  step("not there just before", stops(input, before)));
}

Findings LineageTracer::stops_at_merge(const PlanNode& node, const Question& question) {
  const PlanNode& input = *node.inputs()[0];
  const std::vector<std::size_t> key = columns_passed_on(node);
  const SplitTerms terms = split(question.terms, key);
  const Span span = question.when.span();
  const Question earlier = question.moved(key, node.lookback().sources(Bounds::live_in(span)));
  const Batch rows = find(node, terms.movable, Bounds::live_in(span));
  if (rows.empty()) return without_result(node, earlier, span);
  // The sources of a row name the lost records of its own group.
  const bool has_key = std::ranges::count(key, kDropped) < std::ssize(key);
  const bool is_one_group = !has_key || (rows.size() == 1 && !terms.movable.empty());
  if (is_one_group && !question.only_lost) return mismatches(node, question, terms);

  // What the filters before it have left out is meant, but a lost record would have changed a row.
  Question lost = earlier;
  lost.only_lost = true;
  if (node.lookback().is_unbounded) {
    lost.when = Bounds::live_in(
        Span::of_lifetime(std::ranges::min(rows.starts), std::ranges::max(rows.ends)));
  }
  return mismatches(node, question, terms) + stops(input, lost);
}

/// For a node that merges, and has no row in the span. `earlier` is about its input.
Findings LineageTracer::without_result(const PlanNode& node, const Question& earlier, Span span) {
  if (earlier.when.starts.empty())
    return earlier.only_lost ? Findings() : remark("no window covers that time");
  const PlanNode& input = *node.inputs()[0];
  const Batch rows = earlier.only_lost ? Batch() : find(input, earlier.terms, earlier.when);
  if (rows.empty()) return stops(input, earlier);
  const std::string count = count_of(rows.size(), "row");
  if (trace_.of(node).cti() > span.last)
    return lead(fmt::format("the results of its {} are live at other times", count)) +
           stops(input, earlier);
  return lead(fmt::format("still open when the recording ends, with {}", count),
              sources_of_all(input, rows, span)) +
         stops(input, earlier);
}

Findings LineageTracer::stops_at_latest(const PlanNode& node, const Question& question) {
  const PlanNode& input = *node.inputs()[0];
  std::vector<std::size_t> key;
  for (std::size_t column = 0; column < node.schema().size(); ++column)
    key.push_back(node.filterable_as(column));
  const Batch current =
      find(node, split(question.terms, key).movable, Bounds::live_in(question.when.span()));
  const Question earlier = question.with(Lookback::by_start(question.when));
  Findings superseded = question.only_lost ? Findings() : replaced(node, question, current);
  if (superseded.empty() && satisfying(current, question.terms).empty())
    return under_title(node, stops(input, earlier));

  // A record that was lost before its key's current row came would have been replaced by now.
  Question lost = earlier;
  lost.only_lost = true;
  if (stops(input, lost).empty()) return superseded;
  const auto lost_since = [&](const Event& event) {
    return stops(input, {lost.terms + have_values(key, event.values),
                         lost.later,
                         {lost.when.starts.common({event.start, kForever})},
                         true});
  };
  const auto has_lost = [&](const Event& event) { return !lost_since(event).empty(); };
  // The sources of a row that is as wanted name its own.
  const Batch others = question.only_lost ? current : failing(current, question.terms);
  return superseded + under_title(node, each(node, keep_if(node, others, has_lost), lost_since));
}

/// For each key whose current row is not as wanted, the last one that was.
Findings LineageTracer::replaced(const PlanNode& node, const Question& question,
                                 const Batch& current) {
  const PlanNode& input = *node.inputs()[0];
  const std::vector<std::size_t> key = node.needs(0).distribution.key;
  const Batch others = failing(current, question.terms);
  if (others.empty()) return {};
  const Batch wanted =
      sort_by_start(find(input, question.terms, Lookback::by_start(question.when)));
  std::map<std::string, RowIndex> last_wanted;
  for (RowIndex row = 0; row < wanted.size(); ++row)
    last_wanted[key_of(event_at(input, wanted, row).values, key)] = row;

  const auto has_replaced = [&](const Event& event) {
    return last_wanted.contains(key_of(event.values, key));
  };
  const auto explain = [&](const Event& event) {
    const Event old = event_at(input, wanted, last_wanted.at(key_of(event.values, key)));
    const Batch own =
        find(input, have_values(event.values.size(), event.values), {Span::at(event.start)});
    return lead(fmt::format("{}: replaced {}", title(node), wording_.event(input, old)),
                sources(input, old, Span::at(old.start)) +
                    step("the latest is", sources_of_all(input, own, Span::at(event.start))));
  };
  return each(node, keep_if(node, others, has_replaced), explain);
}

}  // namespace whilst::why
