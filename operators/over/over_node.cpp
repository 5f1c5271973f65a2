#include "operators/over/over_node.hpp"

#include <fmt/ranges.h>

#include "operators/common/recent_rows.hpp"
#include "operators/over/window_functions.hpp"

namespace whilst {
namespace {

using OverMode = OverSpec::Mode;

std::string_view name_of_kind(OverCall::Kind kind) {
  constexpr std::array kNames = {"row_number", "rank", "dense_rank", "percent_rank", "cume_dist",
                                 "ntile",      "lag",  "nth_value",  "last_value"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string describe_call(const OverCall& each, const Schema& input) {
  const std::string values = column_list("", input, each.call.columns);
  switch (each.kind) {
    case OverCall::Kind::aggregate: return describe(each.call, input);
    case OverCall::Kind::ntile: return fmt::format("ntile({})", each.number);
    case OverCall::Kind::lag:
      return fmt::format("{}({}, {})", each.number < 0 ? "lead" : "lag", values,
                         std::abs(each.number));
    case OverCall::Kind::nth_value:
      return each.number == 1 ? fmt::format("first_value({})", values)
                              : fmt::format("nth_value({}, {})", values, each.number);
    default: return fmt::format("{}({})", name_of_kind(each.kind), values);
  }
}

std::string describe_bound(const WindowFrame::Bound& distance, std::string_view if_unbounded) {
  if (!distance) return fmt::format("UNBOUNDED {}", if_unbounded);
  if (sign_of(*distance) == 0) return "CURRENT ROW";
  std::string text = distance->to_sql();
  std::erase(text, '-');
  return text + (sign_of(*distance) < 0 ? " PRECEDING" : " FOLLOWING");
}

std::string describe_frame(const WindowFrame& frame) {
  constexpr std::array kUnits = {"ROWS", "RANGE", "GROUPS"};
  constexpr std::array kExclusions = {"", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP",
                                      " EXCLUDE TIES"};
  return fmt::format(", {} BETWEEN {} AND {}{}", kUnits.at(static_cast<std::size_t>(frame.unit)),
                     describe_bound(frame.from, "PRECEDING"), describe_bound(frame.to, "FOLLOWING"),
                     kExclusions.at(static_cast<std::size_t>(frame.exclusion)));
}

Schema with_results(const Schema& input, const OverSpec& spec) {
  Schema schema = input;
  for (const OverCall& each : spec.calls)
    schema.push_back({describe_call(each, input), each.call.result});
  return schema;
}

}  // namespace

bool OverSpec::looks_ahead() const {
  return std::ranges::any_of(calls, [&](const OverCall& each) {
    if (each.has_frame()) return !frame.to || sign_of(*frame.to) > 0;
    return each.kind == OverCall::Kind::lag ? each.number < 0 : !each.is_rank();
  });
}

ColumnSet OverSpec::columns_read(std::size_t width) const {
  ColumnSet read(width);
  for (const SortColumn& column : order) read[column.position] = true;
  for (const OverCall& each : calls) mark(each.call.columns, read);
  if (not_null) read[*not_null] = true;
  return read;
}

std::optional<OverSpec::Top> top_of(const Expr& term, const Expr& rank, OverCall::Kind kind) {
  if (term.node().function == nullptr || term.node().args.size() != 2) return std::nullopt;
  const std::vector<Expr>& args = term.node().args;
  const bool is_mirrored = is_literal(args[0]);
  const Value& limit = args[is_mirrored ? 0 : 1].node().value;
  if (limit.is_null() || limit.type() != Type::integer ||
      whilst::signature(args[is_mirrored ? 1 : 0]) != whilst::signature(rank))
    return std::nullopt;
  const std::int64_t n = std::clamp<std::int64_t>(limit.integer(), 0, INT64_MAX - 1);
  const auto is = [&](const char* name, const char* mirrored) {
    return is_call_of(term, is_mirrored ? mirrored : name);
  };
  if (is("=", "=")) return OverSpec::Top{kind, n, n};
  if (is("<=", ">=")) return OverSpec::Top{kind, 1, n};
  if (is("<", ">")) return OverSpec::Top{kind, 1, n - 1};
  if (is(">=", "<=")) return OverSpec::Top{kind, n, INT64_MAX};
  if (is(">", "<")) return OverSpec::Top{kind, n + 1, INT64_MAX};
  return std::nullopt;
}

OverNode::OverNode(const NodePtr& input, OverSpec spec)
    : PlanNode(with_results(input->schema(), spec), {input}, spec.kind_of_lengths),
      spec_(std::move(spec)) {}

Batch OverNode::rows_read(const Batch& partition, Rows own) const {
  OverSpec spec = spec_;
  if (spec.top) spec.calls.push_back({std::exchange(spec.top, std::nullopt)->rank});
  std::vector<Column> columns = partition.columns;
  columns.resize(input_width());
  columns.emplace_back(Type::integer, partition.starts);
  columns.emplace_back(Type::integer, partition.ends);
  OverSpec ordering = spec;
  if (spec.mode == OverMode::sequence)
    ordering.order.insert(ordering.order.begin(), {input_width()});
  RowOrder order(ordering, std::array{input_width(), input_width() + 1});
  order.look_at(columns);
  Buffer<RowIndex> sorted = all_rows(partition.size());
  order.sort(sorted);

  WindowFunctions functions(spec, inputs()[0]->schema());
  functions.look_at(columns, partition.starts);
  const auto follows_gap = [&](std::size_t i) {
    return spec.within != kForever &&
           WideTime{partition.starts[sorted[i - 1]]} + spec.within <= partition.starts[sorted[i]];
  };
  Buffer<std::uint8_t> is_read(partition.size(), 0);
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = last) {
    OrderedPartition rows;
    for (; last < sorted.size() && (last == first || !follows_gap(last)); ++last)
      functions.append(rows, sorted[last],
                       last > first && order.are_peers(sorted[last - 1], sorted[last]));
    for (std::size_t i = first; functions.evaluate_next(rows, 0, kForever); ++i) {
      if (!std::ranges::binary_search(own, sorted[i])) continue;
      for (const RowIndex row : functions.rows_read(rows)) is_read[row] = 1;
    }
  }
  for (const RowIndex row : own) is_read[row] = 0;
  return partition.gather(rows_where(is_read.size(), [&](RowIndex row) { return is_read[row]; }));
}

std::string OverNode::meaning() const {
  const Schema& input = inputs()[0]->schema();
  std::vector<std::string> results;
  for (const Field& field : std::span(schema()).subspan(input.size()))
    results.push_back(field.name);
  if (const auto& top = spec_.top) {
    results.push_back(fmt::format("{}() from {}{}", name_of_kind(top->rank), top->first,
                                  top->last == INT64_MAX ? "" : fmt::format(" to {}", top->last)));
  }
  std::vector<std::string> order;
  if (spec_.mode == OverMode::sequence) order.emplace_back("start");
  for (const SortColumn& key : spec_.order)
    order.push_back(describe(key, input[key.position].name));
  return fmt::format(
      "{}{}{}{}{}{}{}{}", fmt::join(results, ", "), spec_.not_null ? " IGNORE NULLS" : "",
      column_list(", by ", input, spec_.key), order.empty() ? "" : ", in order of ",
      fmt::join(order, ", "),
      std::ranges::any_of(spec_.calls, &OverCall::has_frame) ? describe_frame(spec_.frame) : "",
      describe_within(spec_.within, time_kind()),
      spec_.mode == OverMode::instants && !is_whole() ? ", at each instant" : "");
}

std::string OverNode::unshown_meaning() const {
  return spec_.ties ? column_list(" ties ", inputs()[0]->schema(), *spec_.ties) : "";
}

std::string OverNode::signature() const {
  std::string text =
      fmt::format("{} {} {} {}", meaning(), spec_.key, spec_.ties.value_or(std::vector{kDropped}),
                  spec_.not_null.value_or(kDropped));
  for (const SortColumn& key : spec_.order) text += fmt::format(" {}", key.position);
  for (const OverCall& each : spec_.calls) text += whilst::signature(each.call);
  return text;
}

Needs OverNode::needs(Port /*port*/) const {
  Needs needed = Needs::by_start(spec_.key);
  if (is_whole()) needed.order = Order::none;
  return needed;
}

Properties OverNode::gives(std::span<const Properties> inputs) const {
  Properties given = inputs[0];
  given.distribution = needs(0).distribution;
  if (spec_.mode != OverMode::sequence || spec_.looks_ahead()) given.order = Order::none;
  given.lanes = spec_.mode == OverMode::sequence ? given.lanes + 1 : 1;
  if (spec_.mode == OverMode::instants && given.has_endless_events())
    given.lifetimes = Lifetimes::some_endless;
  return given;
}

Partitioning OverNode::partitioning() const {
  if (spec_.key.empty()) return Partitioning::no_key;
  if (spec_.mode == OverMode::sequence || is_whole()) return Partitioning::unable;
  return runs_user_code() ? Partitioning::user_code : Partitioning::by_key;
}

bool OverNode::can_fail() const {
  return std::ranges::any_of(spec_.calls, [](const OverCall& each) {
    return each.call.function != nullptr && each.call.can_overflow();
  });
}

bool OverNode::runs_user_code() const {
  return std::ranges::any_of(spec_.calls, [](const OverCall& each) {
    return each.call.function != nullptr && each.call.function->is_user_code;
  });
}

std::size_t OverNode::filterable_as(std::size_t column) const {
  return std::ranges::count(spec_.key, column) > 0 ? column : kDropped;
}

std::optional<Warning> OverNode::warning(std::span<const Properties> inputs) const {
  if (time_kind() == TimeKind::timeless) return std::nullopt;
  if (spec_.mode == OverMode::whole) {
    return Warning{Warning::Kind::growing_state,
                   "ORDER BY time DESC counts from the last event, so it answers only when its "
                   "input ends; latest(x, key) gives each key's last event so far"};
  }
  if (spec_.mode == OverMode::sequence) {
    if (spec_.within != kForever || (spec_.key.empty() && !spec_.looks_ahead()))
      return std::nullopt;
    return Warning{
        Warning::Kind::keeps_keys,
        fmt::format("`{}` {}; `within => d` ends a partition that has had no event for "
                    "so long",
                    spec_.calls.empty() ? "row_number()" : schema().back().name,
                    spec_.looks_ahead()
                        ? "waits for later events, and holds back the CTI until they come"
                        : "remembers every key, so its state grows with each new one")};
  }
  if (inputs[0].lifetimes == Lifetimes::points && !spec_.is_meant_for_points) {
    return Warning{Warning::Kind::doubtful_result,
                   "unless it is ordered by time, a window function, DISTINCT ON or an inner LIMIT "
                   "covers what is live at each instant, and these are points, so it sees one "
                   "instant at a time; ORDER BY time, lengthen the events with lasting(x, d), or "
                   "read the file with shape = 'table'"};
  }
  if (inputs[0].has_overlapping_windows && inputs[0].lifetimes == Lifetimes::windows) {
    return Warning{Warning::Kind::doubtful_result,
                   "a window function covers what is live at each instant, and these HOP windows "
                   "overlap, so it mixes several; PARTITION BY start_time() to keep them apart"};
  }
  return std::nullopt;
}

Lookback OverNode::lookback() const {
  if (spec_.mode == OverMode::instants) {
    return {.sources = [](Bounds piece) {
      return Bounds{{kAlways, piece.starts.last},
                    {std::max(piece.ends.first, add_clamped(piece.starts.first, 1)), kForever}};
    }};
  }
  const bool has_range = spec_.frame.unit == WindowFrame::Unit::range && spec_.frame.from &&
                         std::ranges::any_of(spec_.calls, &OverCall::has_frame);
  return {.reads_starts = true,
          .within = has_range && spec_.mode == OverMode::sequence ? spec_.within : kForever};
}

Span OverNode::reach(Port /*port*/, Span span) const {
  if (spec_.mode == OverMode::instants) return span;
  return {kAlways, spec_.mode == OverMode::whole || spec_.looks_ahead() ? kForever : span.last};
}

std::vector<ColumnSet> OverNode::reads(const ColumnSet& wanted) const {
  ColumnSet read = spec_.columns_read(input_width());
  for (std::size_t column = 0; column < read.size(); ++column)
    read[column] = read[column] || wanted[column];
  mark(spec_.key, read);
  if (spec_.ties) mark(*spec_.ties, read);
  return {read};
}

Rebuilt OverNode::rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const {
  std::vector<std::size_t> positions = inputs[0].positions;
  OverSpec spec = spec_;
  spec.key = moved(spec.key, positions);
  for (SortColumn& key : spec.order) key.position = positions[key.position];
  if (spec.ties) spec.ties = moved(*spec.ties, positions);
  if (spec.not_null) spec.not_null = positions[*spec.not_null];
  std::size_t next = inputs[0].node->schema().size();
  for (OverCall& each : spec.calls) {
    each.call.columns = moved(each.call.columns, positions);
    positions.push_back(next++);
  }
  return {std::make_shared<OverNode>(inputs[0].node, std::move(spec)), positions};
}

std::unique_ptr<Operator> OverNode::make_operator(const OperatorContext& context) const {
  const Schema& input = inputs()[0]->schema();
  if (spec_.mode == OverMode::sequence) return make_over_sequence(spec_, input, context);
  return (is_whole() ? make_over_whole : make_over_instants)(spec_, input, context);
}

}  // namespace whilst
