// What made a row of a join.

#include "operators/why/lineage_tracer.hpp"

namespace whilst::why {
namespace {

/// That a side has the values that the join's event has of it.
Terms values_on_side(const JoinNode& join, Port side, const Event& event) {
  return have_values(columns_on_side(join, side), event.values);
}

Bounds covering(const Event& event) { return {{kAlways, event.start}, {event.end, kForever}}; }

}  // namespace

Findings LineageTracer::joined_from(const JoinNode& join, const Event& event, Span span) {
  const auto from = [&] {
    if (&join.join_kind() == &kInnerJoin) return pair_from(join, event, span);
    if (is_cut_by_first_match(join)) return cut_from(join, event, span);
    return semi_join_condition(join) != nullptr ? matched_from(join, event, span)
                                                : unmatched_from(join, event, span);
  };
  return step(join_title(join), from());
}

Findings LineageTracer::pair_from(const JoinNode& join, const Event& event, Span span) {
  const auto find_on = [&](Port side) {
    return find(*join.inputs()[side], values_on_side(join, side, event), covering(event));
  };
  const Pairing pairing(join, kLeft, find_on(kRight));
  // Each end of the pair is an end of one of the two.
  const auto partners = [&](const Event& left) {
    return pairing.partners(left, {left.start == event.start ? Span() : Span::at(event.start),
                                   left.end == event.end ? Span() : Span::at(event.end)});
  };
  const auto has_partner = [&](const Event& left) { return !partners(left).empty(); };
  return each(pairing.own(), keep_if(pairing.own(), find_on(kLeft), has_partner),
              [&](const Event& left) {
                return sources(pairing.own(), left, span) +
                       sources_of_all(pairing.other(), partners(left), span);
              });
}

Findings LineageTracer::unmatched_from(const JoinNode& join, const Event& event, Span span) {
  const Pairing pairing(join, kLeft,
                        find(*join.inputs()[kRight], {}, Bounds::live_in(span.moved(-1, 1))));
  // The trace may lack what made those of its ends that are outside the span.
  const auto gives_it = [&](const Event& left) {
    const auto has_partner = [&](Bounds bounds) { return !pairing.partners(left, bounds).empty(); };
    const bool starts_so = left.start == event.start || !span.has(event.start) ||
                           has_partner({.ends = Span::at(event.start)});
    const bool ends_so =
        left.end == event.end || !span.has(event.end - 1) || has_partner({Span::at(event.end)});
    return starts_so && ends_so && !has_partner(Bounds::live_in(span));
  };
  const Batch lefts = find(pairing.own(), values_on_side(join, kLeft, event), covering(event));
  return each(pairing.own(), keep_if(pairing.own(), lefts, gives_it), [&](const Event& left) {
    return sources(pairing.own(), left, span) +
           lack_of_partner(pairing, left, {.when = Bounds::live_in(span)});
  });
}

Findings LineageTracer::matched_from(const JoinNode& join, const Event& event, Span span) {
  const JoinNode& condition = *semi_join_condition(join);
  const Pairing pairing(condition, kLeft,
                        find(*condition.inputs()[kRight], {}, Bounds::live_in(span)));
  const auto has_partner = [&](const Event& left) { return !pairing.partners(left, {}).empty(); };
  const Batch lefts = find(pairing.own(), values_on_side(join, kLeft, event), covering(event));
  return each(pairing.own(), keep_if(pairing.own(), lefts, has_partner), [&](const Event& left) {
    return sources(pairing.own(), left, span) +
           step("matched by", sources_of_all(pairing.other(), pairing.partners(left, {}), span));
  });
}

Findings LineageTracer::cut_from(const JoinNode& join, const Event& event, Span span) {
  const Pairing pairing(join, kLeft, find(*join.inputs()[kRight], {}, {{event.start, event.end}}));
  const Terms of_partner = values_on_side(join, kRight, event);
  const auto gives_it = [&](const Event& left) {
    const Batch first = first_matches(join, pairing, left);
    return end_after(first, left) == event.end &&
           (first.empty() || !satisfying(first, of_partner).empty());
  };
  const Batch lefts = find(pairing.own(), values_on_side(join, kLeft, event),
                           {Span::at(event.start), {event.end, kForever}});
  return each(pairing.own(), keep_if(pairing.own(), lefts, gives_it), [&](const Event& left) {
    const Batch first = satisfying(first_matches(join, pairing, left), of_partner);
    const Findings own = sources(pairing.own(), left, span);
    if (first.empty())
      return own + lack_of_partner(pairing, left, {.when = {match_starts(join, left)}});
    return own +
           step("ended by", sources_of_all(pairing.other(), first, Span::at(first.starts[0])));
  });
}

Findings LineageTracer::lack_of_partner(const Pairing& pairing, const Event& event,
                                        const Question& on_both) {
  const PlanNode& other = pairing.other();
  const Terms rest = pairing.other_terms(event, on_both.terms);
  if (are_impossible(rest)) return remark("no partner, since this row alone fails the condition");
  Findings earlier = stops(
      other, {pairing.key_terms(event), pairing.other_terms(event, on_both.terms + on_both.later),
              on_both.when, on_both.only_lost});
  if (on_both.only_lost) return earlier;
  const auto explain = [&](const Event& near) {
    return lead(first_failure(other, near, rest),
                sources(other, near, near.during(on_both.when.span())));
  };
  const Findings grounds =
      best_of(each(other, failing(pairing.with_key(event, on_both.when), rest), explain) + earlier);
  return grounds.empty() ? remark("no partner") : step("no partner", grounds);
}

}  // namespace whilst::why
