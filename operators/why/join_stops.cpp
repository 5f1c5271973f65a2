// The rows that stopped at a join.

#include <fmt/core.h>

#include "engine/data/order.hpp"
#include "operators/why/lineage_tracer.hpp"

namespace whilst::why {
namespace {

/// Whether one of the events is live at each instant of the span.
bool cover(const Batch& events, Span span) {
  const Batch sorted = sort_by_start(events);
  Time uncovered = span.first;
  for (RowIndex row = 0; row < sorted.size() && sorted.starts[row] <= uncovered; ++row)
    uncovered = std::max(uncovered, sorted.ends[row]);
  return uncovered > span.last || uncovered == kForever;
}

Question on_side(const JoinNode& join, Port side, const Question& question) {
  return question.moved(columns_on_side(join, side), Bounds::live_in(question.when.span()));
}

}  // namespace

Findings LineageTracer::stops_at_join(const JoinNode& join, const Question& question) {
  if (&join.join_kind() == &kInnerJoin) return stops_at_inner(join, question);
  if (is_cut_by_first_match(join)) return stops_at_cut(join, question);
  const PlanNode& left = *join.inputs()[kLeft];
  const Question on_left = on_side(join, kLeft, question);
  const JoinNode* condition = semi_join_condition(join);
  if (condition == nullptr) return stops_at_anti(join, question) + stops(left, on_left);
  const Batch rows = find(left, on_left.terms, on_left.when);
  return without_partners(join, kLeft, rows,
                          {.when = on_left.when, .only_lost = question.only_lost}) +
         stops(left, on_left);
}

Findings LineageTracer::stops_at_inner(const JoinNode& join, const Question& question) {
  const std::array sides{on_side(join, kLeft, question), on_side(join, kRight, question)};
  const Question on_both = question.moved(join.spec().outputs, sides[kLeft].when);
  const auto rows_on = [&](Port side) {
    return find(*join.inputs()[side], sides[side].terms, sides[side].when);
  };
  // The candidates are those of the side that the question says more of.
  const Port first = sides[kRight].terms.size() > sides[kLeft].terms.size() ? kRight : kLeft;
  const Port second = 1 - first;
  Findings earlier = stops(*join.inputs()[first], sides[first]);
  if (const Batch rows = rows_on(first); !rows.empty())
    return without_partners(join, first, rows, on_both) + earlier;
  // The other side's rows are candidates only if the question picks them out as well.
  if (sides[second].terms.size() < sides[first].terms.size()) return earlier;
  const Findings unpaired = without_partners(join, second, rows_on(second), on_both);
  return unpaired.empty() ? earlier + stops(*join.inputs()[second], sides[second])
                          : unpaired + earlier;
}

Findings LineageTracer::without_partners(const JoinNode& join, Port side, const Batch& rows,
                                         const Question& on_both) {
  const JoinNode* semi = semi_join_condition(join);
  const JoinNode& condition = semi != nullptr ? *semi : join;
  const Pairing pairing(condition, side, find(*condition.inputs()[1 - side], {}, on_both.when));
  const auto asked_of = [&](const Event& event) {
    return on_both.with(Bounds::live_in(event.during(on_both.when.span())));
  };
  const auto lacks_partner = [&](const Event& event) {
    return pairing.partners(event, asked_of(event).when, on_both.terms).empty();
  };
  return each(pairing.own(), keep_if(pairing.own(), rows, lacks_partner), [&](const Event& event) {
    Findings lack = lack_of_partner(pairing, event, asked_of(event));
    if (on_both.only_lost) return lack;
    return lead(fmt::format("{}: no partner for {}", join_title(join),
                            wording_.event(pairing.own(), event)),
                sources(pairing.own(), event, asked_of(event).when.span()) + lack);
  });
}

Findings LineageTracer::stops_at_anti(const JoinNode& join, const Question& question) {
  if (question.only_lost) return {};
  const Question on_left = on_side(join, kLeft, question);
  const Span span = on_left.when.span();
  const Pairing pairing(join, kLeft, find(*join.inputs()[kRight], {}, on_left.when));
  const auto partners = [&](const Event& left) {
    return pairing.partners(left, Bounds::live_in(left.during(span)));
  };
  const auto is_suppressed = [&](const Event& left) {
    return cover(partners(left), left.during(span));
  };
  const Batch lefts = find(pairing.own(), on_left.terms, on_left.when);
  return each(pairing.own(), keep_if(pairing.own(), lefts, is_suppressed), [&](const Event& left) {
    return lead(
        fmt::format("{}: suppressed {}", join_title(join), wording_.event(pairing.own(), left)),
        sources(pairing.own(), left, left.during(span)) +
            step("suppressed by", sources_of_all(pairing.other(), partners(left), span)));
  });
}

Findings LineageTracer::stops_at_cut(const JoinNode& join, const Question& question) {
  const std::vector<std::size_t> of_left = columns_on_side(join, kLeft);
  const Question on_left =
      question.moved(of_left, {question.when.starts, {question.when.ends.first, kForever}});
  Findings earlier = stops(*join.inputs()[kLeft], on_left);
  if (question.only_lost) return earlier;

  const Pairing pairing(join, kLeft, find(*join.inputs()[kRight], {}, {}));
  const auto ends_otherwise = [&](const Event& left) {
    return !question.when.ends.has(end_after(first_matches(join, pairing, left), left));
  };
  const Batch lefts = within(find(pairing.own(), on_left.terms, on_left.when),
                             Bounds::live_in(question.when.span()));
  const auto explain = [&](const Event& left) {
    const Batch first = first_matches(join, pairing, left);
    return lead(
        fmt::format("{}: ends {} at {}", join_title(join), wording_.event(pairing.own(), left),
                    wording_.time(end_after(first, left))),
        sources(pairing.own(), left, left.during(question.when.span())) +
            step("ended by", sources_of_all(pairing.other(), first, Span::at(kAlways))));
  };
  return each(pairing.own(), keep_if(pairing.own(), lefts, ends_otherwise), explain) +
         mismatches(join, question, split(question.terms, of_left)) + earlier;
}

}  // namespace whilst::why
