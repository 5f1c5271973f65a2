#include "operators/pattern/measures.hpp"

namespace whilst {
namespace {

/// Goes through the results in order. Before each it calls `add` with the positions of the term's
/// rows that have come into sight, and `restart` if it is of another match.
template <class View, class Restart, class Add, class Give>
void scan_matches(const MatchTerm& term, const Matches& matches, std::span<const View> views,
                  Restart restart, Add add, Give give) {
  std::size_t next = 0;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const Matches::Match& match = matches.list[views[i].match];
    if (i == 0 || views[i].match != views[i - 1].match) {
      next = match.first;
      restart();
    }
    for (; next < match.first + (term.is_final ? match.size : views[i].seen); ++next) {
      if (has_label(term.labels, LabelledRow::label(matches.rows[next]))) add(next);
    }
    give(views[i]);
  }
}

}  // namespace

Measures::Measures(const MatchSpec& spec) : terms_(spec.measures), rows_(spec.rows) {
  for (const MatchTerm& term : terms_) {
    AccumulatorOptions options{{}, term.type, term.call.constant, false};
    for (const Expr& value : term.values) options.arguments.push_back(value.type());
    const bool aggregates = term.kind == MatchTerm::Kind::aggregate;
    accumulators_.push_back(aggregates ? term.call.function->make(options) : nullptr);
  }
}

std::vector<Measures::View> Measures::views_of(const Matches& matches) const {
  std::vector<View> views;
  for (RowIndex i = 0; i < matches.list.size(); ++i) {
    const Matches::Match& match = matches.list[i];
    if (rows_ == pattern::RowsPerMatch::one || match.size == 0) {
      if (rows_ != pattern::RowsPerMatch::all_but_empty_matches)
        views.push_back({i, match.size, LabelledRow::of(match.row, kNoLabel)});
      continue;
    }
    for (std::uint32_t row = 0; row < match.size; ++row) {
      if (!matches.is_excluded[match.first + row])
        views.push_back({i, row + 1, matches.rows[match.first + row]});
    }
  }
  return views;
}

Column Measures::of_one_row(const MatchTerm& term, const Matches& matches,
                            std::span<const View> views, std::span<const Column> columns,
                            Faults& faults) {
  std::vector<std::size_t> in_sight;
  std::vector<std::int64_t> picked;
  const auto pick_row = [&](const View& view) {
    if (term.kind == MatchTerm::Kind::own) return view.own;
    if (in_sight.size() <= term.offset) return LabelledRow::kNone;
    const Matches::Match& match = matches.list[view.match];
    const std::size_t at =
        in_sight[term.kind == MatchTerm::Kind::first ? term.offset
                                                     : in_sight.size() - 1 - term.offset] +
        static_cast<std::size_t>(term.step);
    return at - match.first < match.size ? matches.rows[at] : LabelledRow::kNone;
  };
  scan_matches(
      term, matches, views, [&] { in_sight.clear(); },
      [&](std::size_t at) { in_sight.push_back(at); },
      [&](const View& view) { picked.push_back(pick_row(view)); });
  return evaluate_at(term.values[0], columns, picked, faults);
}

Column Measures::of_aggregate(const MatchTerm& term, Accumulator& accumulator,
                              const Matches& matches, std::span<const View> views,
                              std::span<const Column> columns, Faults& faults) {
  std::vector<std::int64_t> members;
  std::vector<RowIndex> first_result;  // By member: the first that sees it.
  std::vector<GroupChange> changes;
  RowIndex results = 0;
  scan_matches(
      term, matches, views, [&] { changes.push_back({0, 0, false, true, 0}); },
      [&](std::size_t at) {
        changes.push_back({0, static_cast<RowIndex>(members.size()), false, false, 1});
        members.push_back(matches.rows[at]);
        first_result.push_back(results);
      },
      [&](const View& /*view*/) {
        changes.push_back({0, 0, true, false, 0});
        ++results;
      });
  // A change has to name some row.
  if (members.empty()) members.push_back(LabelledRow::kNone);
  Faults of_members;
  std::vector<Column> arguments;
  for (const Expr& value : term.values)
    arguments.push_back(evaluate_at(value, columns, members, of_members));
  for (const Fault& fault : of_members) {
    const RowIndex first = first_result[fault.row];
    for (RowIndex i = first; i < results && views[i].match == views[first].match; ++i)
      faults.push_back({i, fault.reason});
  }
  return accumulator.run({changes, results, 1}, arguments, faults);
}

Measures::Results Measures::of(const Matches& matches, const PatternRows& rows) {
  const std::vector<View> views = views_of(matches);
  Results results{.matches = Buffer<RowIndex>(views.size())};
  Buffer<Time> starts(views.size());
  Buffer<Time> ends(views.size());
  for (std::size_t i = 0; i < views.size(); ++i) {
    results.matches[i] = views[i].match;
    starts[i] = rows.starts[LabelledRow::row(views[i].own)];
    ends[i] =
        rows_ == pattern::RowsPerMatch::one ? matches.list[views[i].match].end : starts[i] + 1;
  }
  results.events = {starts.share(), ends.share()};
  const auto of_match = [&](const MatchTerm& term) {
    ColumnBuilder values(term.type);
    for (const View& view : views) {
      const Matches::Match& match = matches.list[view.match];
      if (term.kind == MatchTerm::Kind::timed_out) {
        values.add_integer(match.has_timed_out ? 1 : 0);
      } else {
        match.number == 0 ? values.add_null() : values.add_integer(match.number);
      }
    }
    return values.share();
  };
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const MatchTerm& term = terms_[i];
    Column& column = results.events.columns.emplace_back();
    if (term.kind > MatchTerm::Kind::aggregate) {
      column = of_match(term);
    } else if (accumulators_[i] != nullptr) {
      column = of_aggregate(term, *accumulators_[i], matches, views, rows.columns, results.faults);
    } else {
      column = of_one_row(term, matches, views, rows.columns, results.faults);
    }
  }
  return results;
}

}  // namespace whilst
