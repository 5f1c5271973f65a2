// MATCH_RECOGNIZE, from its description to its node.

#include <fmt/core.h>

#include <whilst/lifetime.hpp>
#include <whilst/untyped_stream.hpp>

#include "engine/text/wording.hpp"
#include "operators/basic/project.hpp"
#include "operators/builder/match_terms.hpp"
#include "operators/common/recent_rows.hpp"
#include "operators/pattern/match_node.hpp"
#include "operators/rows/retime.hpp"

namespace whilst::detail {
namespace {

using pattern::Match;

bool has_exclusion(const pattern::RowPattern& part) {
  return part.kind == pattern::RowPattern::Kind::exclusion ||
         std::ranges::any_of(part.parts, has_exclusion);
}

void check_options(const Match& match, const PatternProgram& program) {
  const bool shows_unmatched = match.rows == pattern::RowsPerMatch::all_and_unmatched;
  if (shows_unmatched && (has_exclusion(match.pattern) || match.shows_timeouts))
    throw QueryError(
        "WITH UNMATCHED ROWS shows every row, so it goes with no exclusion or timeout");
  if (match.shows_timeouts && !match.within)
    throw QueryError("nothing times out without a limit; write PATTERN (…) WITHIN d");
  if (!match.within && match.pattern.parts.size() > 1 &&
      match.pattern.parts.back().kind == pattern::RowPattern::Kind::absence) {
    throw QueryError(fmt::format("for how long must there be no {}? Write PATTERN (…) WITHIN d",
                                 quote(match.pattern.parts.back().name)));
  }
  for (const pattern::RowPattern& part : match.pattern.parts) {
    const auto defines_it = [&](const Row::Item& item) { return same_name(item.name, part.name); };
    if (part.kind == pattern::RowPattern::Kind::absence &&
        std::ranges::none_of(match.define, defines_it))
      throw QueryError(fmt::format(
          "NOT {} needs a condition in DEFINE; for no event at all, write $", part.name));
  }
  std::vector<std::string> names = program.variables();
  for (const pattern::Subset& subset : match.subsets) {
    if (std::ranges::any_of(names, [&](const auto& name) { return same_name(name, subset.name); }))
      throw QueryError(fmt::format("the subset {} needs a name of its own", quote(subset.name)));
    names.push_back(subset.name);
  }
}

/// Events that are equal but for their ends, or for their neighbours, must have one order in all
/// the operators that read those.
LagOptions order_of_events(const Variable& own, const Match& match, std::span<const Expr> values,
                           const Expr& start) {
  LagOptions order{.partition_by = match.partition_by, .within = match.within};
  for (const SortKey& key : match.order_by) {
    const bool is_plain = !key.descending && key.nulls_first != true;
    order.order_by.add("", is_plain ? key.value : sort_key(sort_key_arguments({&key, 1})));
  }
  if (own.stream.numbered) return order;
  const auto is_end = [](const Expr& part) {
    return reads_lifetime(part) && part.node().position == static_cast<std::size_t>(Endpoint::end);
  };
  if (std::ranges::any_of(values, [&](const Expr& value) { return any_part(value, is_end); })) {
    order.order_by = side_by_side(order.order_by, own.row());
    order.order_by.add("", endpoint(Endpoint::end, start.type()));
  }
  if (std::ranges::none_of(values, MatchTerms::reads_neighbours)) return order;
  Over window{match.partition_by, {{start}}, {}, match.within};
  for (const Row::Item& key : order.order_by) window.order_by.push_back({key.value});
  order.order_by = {{"", window_call("row_number", {}, window)}};
  return order;
}

/// Before the events become points.
void read_lifetimes(RowScope& rows, std::span<const Expr> values) {
  std::vector<Expr> times;
  for (const Expr& value : values) {
    whilst::visit(value, [&](const Expr& part) {
      if (reads_lifetime(part)) times.push_back(part);
    });
  }
  rows.prepare(times);
}

void add_conditions(const Match& match, MatchTerms& terms, MatchSpec& spec) {
  spec.conditions.resize(spec.program->variables().size());
  for (std::size_t i = 0; i < match.define.size(); ++i) {
    const auto& [name, definition] = match.define.begin()[static_cast<std::ptrdiff_t>(i)];
    try {
      const auto label = static_cast<Label>(std::countr_zero(terms.labels_of(name)));
      if (!same_name(spec.program->variables()[label], name))
        throw QueryError(fmt::format("{} is a subset, so it has no condition", quote(name)));
      if (!spec.conditions[label].text.empty())
        throw QueryError(fmt::format("{} is defined twice", quote(name)));
      spec.conditions[label] = terms.condition(label, definition, spec);
    } catch (const QueryError& error) {
      throw SelectionError(error.what(), i);
    }
  }
}

}  // namespace

UntypedStream UntypedStream::match(const Unary<Match>& describe, const Unary<Row>& selector) const {
  state().refuse_in_domain("MATCH_RECOGNIZE");
  require_starts("MATCH_RECOGNIZE", time_kind());
  const Variable own{state()};
  const Match match = describe(own.row());
  const Row items = selector(own.row());
  MatchSpec spec{.program = std::make_shared<const PatternProgram>(match.pattern),
                 .skip = match.skip,
                 .rows = match.rows,
                 .shows_timeouts = match.shows_timeouts};
  check_options(match, *spec.program);
  Arguments options({"MATCH_RECOGNIZE", "", 0, 0, {"within"}},
                    match.within ? Row{{"within", to_expr(*match.within)}} : Row(), time_kind());
  spec.within = within_of(options);
  spec.kind_of_within = options.time_kind();

  RowScope rows(own);
  const std::vector<Expr> values = values_of(side_by_side(match.define, items));
  read_lifetimes(rows, values);
  rows.continue_with(make_lasting(rows.node(), 1, spec.kind_of_within, {"MATCH_RECOGNIZE"}), false);
  const LagOptions order = order_of_events(own, match, values, rows.start());
  spec.key = rows.key(values_of(match.partition_by));
  spec.ties = rows.ties(values_of(order.order_by));
  MatchTerms terms(rows, *spec.program, match, order);
  if (match.skip > pattern::Skip::to_next_row) spec.skip_to = terms.labels_of(match.skip_to);
  for (const pattern::Subset& subset : match.subsets) terms.labels_of(subset.name);
  add_conditions(match, terms, spec);

  Row results;
  for (const auto& [name, value] : items) {
    try {
      results.add(name, terms.measure(value, spec));
    } catch (const QueryError& error) {
      throw SelectionError(error.what(), match.define.size() + results.size());
    }
  }
  const auto node = std::make_shared<MatchNode>(rows.node(), spec);
  const std::size_t own_keys = match.partition_by.size();
  return UntypedStream(StreamState(
      make_project(node, side_by_side(results, columns_of(node->schema())
                                                   .slice(own_keys, spec.key.size() - own_keys))),
      own.stream.groups));
}

}  // namespace whilst::detail
