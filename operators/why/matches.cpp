// The events of a pattern's match, and how far the best attempt at a missing one got.

#include <fmt/ranges.h>

#include <set>

#include "engine/data/order.hpp"
#include "engine/plan/explain.hpp"
#include "engine/text/wording.hpp"
#include "operators/pattern/match_node.hpp"
#include "operators/pattern/measures.hpp"
#include "operators/why/lineage_tracer.hpp"

namespace whilst::why {

/// One key's events, run through the pattern again.
class Rematch {
 public:
  /// A result, and the LabelledRows of its match.
  struct Found {
    Event result;
    RowIndex first;
    std::vector<std::int64_t> rows;
    bool has_timed_out;
  };

  Rematch(const MatchNode& node, Batch events)
      : node_(node),
        events_(std::move(events)),
        measures_(node.spec()),
        recognizer_(node.spec(), events_.size(), [this](const Matches& some) { note(some); }) {
    add_labels_of(node.spec(), events_, labels_);
    recognizer_.look_at(view(), 1);
    recognizer_.take(0, Buffer<Group>(events_.size(), 0));
    recognizer_.advance(kForever);
  }

  const Batch& events() const { return events_; }
  const std::vector<Found>& found() const { return found_; }

  /// Of the attempts that begin by the span's end, the one that is under way in it and takes the
  /// most rows. Failing that, the last to begin.
  std::pair<RowIndex, Recognizer::Progress> best_attempt(Span span) {
    constexpr std::size_t kMostRowsTried = 1'000'000;
    const Buffer<RowIndex> all = all_rows(events_.size());
    const std::size_t begun =
        std::max<std::size_t>(count_before(events_.starts, add_clamped(span.last, 1)), 1);
    std::pair<RowIndex, Recognizer::Progress> best{kNoRow, {}};
    std::pair<bool, std::size_t> best_score;
    std::size_t tried = 0;
    for (auto first = static_cast<RowIndex>(begun); first-- > 0 && tried < kMostRowsTried;) {
      Recognizer::Progress progress = recognizer_.try_alone(std::span(all).subspan(first));
      const std::size_t next = first + progress.taken.size();
      tried += progress.taken.size() + 1;
      const Time stop = std::min(next < all.size() ? events_.starts[next] : kForever,
                                 add_clamped(events_.starts[first], node_.spec().within));
      const bool is_in_span = stop >= span.first && !progress.taken.empty();
      const std::pair score(is_in_span, is_in_span
                                            ? progress.taken.size()
                                            : std::min<std::size_t>(progress.taken.size(), 1));
      if (best.first != kNoRow && score <= best_score) continue;
      best = {first, std::move(progress)};
      best_score = score;
    }
    return best;
  }

 private:
  PatternRows view() { return {events_.columns, events_.starts, {labels_.data(), labels_.size()}}; }

  void note(const Matches& some) {
    auto [results, owners, faults] = measures_.of(some, view());
    const std::vector<Column> key =
        gather(pick(events_.columns, node_.spec().key), Buffer<RowIndex>(results.size(), 0));
    results.columns.insert(results.columns.begin(), key.begin(), key.end());
    for (RowIndex row = 0; row < results.size(); ++row) {
      const Matches::Match& match = some.list[owners[row]];
      // Each row of a long match would otherwise have a copy of them all.
      const bool is_first = row == 0 || owners[row - 1] != owners[row];
      const auto rows = std::span(some.rows).subspan(match.first, is_first ? match.size : 0);
      found_.push_back({event_at(node_, results, row),
                        match.row,
                        {rows.begin(), rows.end()},
                        match.has_timed_out});
    }
  }

  const MatchNode& node_;
  Batch events_;
  Buffer<LabelSet> labels_;
  Measures measures_;
  Recognizer recognizer_;
  std::vector<Found> found_;
};

namespace {

std::string conditions_of(const MatchSpec& spec, LabelSet labels) {
  std::vector<std::string> all;
  for (Label label = 0; label < spec.conditions.size(); ++label) {
    const std::string& text = spec.conditions[label].text;
    if (has_label(labels, label))
      all.push_back(spec.program->variables()[label] + (text.empty() ? "" : " (" + text + ")"));
  }
  return printable(fmt::to_string(fmt::join(all, " or ")));
}

/// Without the steps that compute the conditions, which every event goes through.
Findings past_projections(const Findings& findings) {
  Findings rest;
  for (const Finding* finding : findings) {
    const bool is_step = finding->text.starts_with("project ") && !finding->grounds.empty();
    rest = std::move(rest) + (is_step ? past_projections(finding->grounds) : Findings{finding});
  }
  return rest;
}

std::string pattern_title(const MatchNode& node) {
  return "match " + printable(node.spec().program->text());
}

}  // namespace

/// A run of rows with one variable goes under one line.
Findings LineageTracer::labelled(const MatchNode& node, const Batch& events,
                                 std::span<const std::int64_t> rows) {
  Findings findings;
  for (std::size_t first = 0, last = 0; first < rows.size(); first = last) {
    if (findings.size() == limit_) return findings + and_more(rows.size() - first, "more event");
    const Label label = LabelledRow::label(rows[first]);
    while (last < rows.size() && LabelledRow::label(rows[last]) == label) ++last;
    const std::string name =
        label == kNoLabel ? "passed over" : node.spec().program->variables()[label];
    const std::string text =
        first + 1 == last ? fmt::format("event {}: {}", last, printable(name))
                          : fmt::format("events {} to {}: {}", first + 1, last, printable(name));
    findings =
        std::move(findings) +
        step(text, past_projections(sources_of_all(
                       *node.inputs()[0], events.slice(LabelledRow::row(rows[first]), last - first),
                       Span::at(kAlways))));
  }
  return findings;
}

Findings LineageTracer::matched_from(const MatchNode& node, const Event& event) {
  const Terms key = have_values(columns_passed_on(node), event.values);
  const Rematch again(node, latest_events(node, key, kForever));
  const auto& all = again.found();
  auto found =
      std::ranges::find_if(all, [&](const auto& each) { return each.result.equals(event); });
  if (found == all.end()) return lead(pattern_title(node) + ": " + wording_.event(node, event));
  while (found != all.begin() && std::prev(found)->first == found->first) --found;
  Findings grounds = labelled(node, again.events(), found->rows);
  if (found->rows.empty()) {
    grounds = step("no variable takes its event",
                   sources_of_all(*node.inputs()[0], again.events().slice(found->first, 1),
                                  Span::at(kAlways)));
  }
  return step(fmt::format("{}{}: {}", pattern_title(node),
                          found->has_timed_out ? ", timed out" : "", wording_.event(node, event)),
              grounds + step("not counted", lost_before(node, key, {event.life()})));
}

Findings LineageTracer::stops_at_match(const MatchNode& node, const Question& question) {
  const PlanNode& input = *node.inputs()[0];
  const std::vector<std::size_t> key = columns_passed_on(node);
  const SplitTerms terms = split(question.terms, key);
  const Span span = question.when.span();
  const Time within = node.spec().within;
  const Span near = within == kForever ? Span() : span.moved(1 - within, within - 1);
  Question earlier = question.moved(key, {near});
  const Batch rows = question.only_lost ? Batch() : find(input, earlier.terms, earlier.when);
  if (rows.empty()) return step(pattern_title(node), stops(input, earlier));

  Findings findings = mismatches(node, question, terms);
  std::set<std::string> keys;
  for (RowIndex row = 0; row < rows.size(); ++row) {
    const Event event = event_at(input, rows, row);
    if (!keys.insert(key_of(event.values, node.spec().key)).second || keys.size() > limit_)
      continue;
    findings = std::move(findings) + best_attempt(node, event, span);
  }
  earlier.only_lost = true;
  return findings + and_more(keys.size() - std::min(keys.size(), limit_), "more key") +
         step(pattern_title(node) + ": not counted", stops(input, earlier));
}

/// For the key of `member`, unless that has a result in the span.
Findings LineageTracer::best_attempt(const MatchNode& node, const Event& member, Span span) {
  const PlanNode& input = *node.inputs()[0];
  const MatchSpec& spec = node.spec();
  std::vector<std::size_t> key(member.values.size(), kDropped);
  for (const std::size_t column : spec.key) key[column] = column;
  Rematch again(node, latest_events(node, have_values(key, member.values), kForever));
  const Batch& events = again.events();
  const Time known_until = trace_.of(input).cti();
  const auto is_in_span = [&](const Rematch::Found& found) {
    return !found.result.life().common(span).empty() && found.result.end <= known_until;
  };
  if (std::ranges::any_of(again.found(), is_in_span)) return {};

  const auto [first, progress] = again.best_attempt(span);
  const auto next = static_cast<RowIndex>(first + progress.taken.size());
  const Time deadline =
      spec.within == kForever ? kForever : add_clamped(events.starts[first], spec.within);
  const std::string wanted = conditions_of(spec, progress.wanted);
  Findings stop;
  if (next < events.size() && events.starts[next] < deadline) {
    const std::string unwanted = conditions_of(spec, progress.unwanted);
    std::string reason =
        wanted.empty() ? "another event follows" : "the next event is not " + wanted;
    if (!unwanted.empty()) reason = "the next event is " + unwanted;
    stop = step(reason,
                past_projections(sources_of_all(input, events.slice(next, 1), Span::at(kAlways))));
  } else if (deadline <= known_until && deadline != kForever) {
    stop = lead(fmt::format("its time ran out at {}, with no {}", wording_.time(deadline), wanted));
  } else {
    stop = lead(known_until == kForever ? "the input ended, with no " + wanted
                                        : "it is still under way when the recording ends");
  }
  if (progress.has_matched && (known_until >= deadline || next < events.size())) {
    const bool is_given = std::ranges::count(again.found(), first, &Rematch::Found::first) > 0;
    stop =
        lead(is_given ? "it matches, and is live at another time"
                      : "it would match, but it begins within an earlier match, and so is skipped");
  }
  return lead(
      fmt::format("{}: the best attempt began at {}, and took {}", pattern_title(node),
                  wording_.time(events.starts[first]), count_of(progress.taken.size(), "event")),
      labelled(node, events, progress.taken) + stop);
}

}  // namespace whilst::why
