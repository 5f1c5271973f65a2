#include "operators/over/window_functions.hpp"

#include <fmt/core.h>

#include "engine/plan/plan_node.hpp"

namespace whilst {
namespace {

using CallKind = OverCall::Kind;
using Exclusion = WindowFrame::Exclusion;

/// From 1. The first buckets take the rows that are left over.
std::int64_t bucket_of(std::int64_t position, std::int64_t rows, std::int64_t buckets) {
  const std::int64_t size = rows / buckets;
  const std::int64_t in_larger = rows % buckets * (size + 1);
  return 1 + (position < in_larger ? position / (size + 1)
                                   : rows % buckets + (position - in_larger) / size);
}

std::int64_t fraction_word(std::int64_t part, std::int64_t whole) {
  return std::bit_cast<std::int64_t>(
      whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole));
}

/// For the functions that go by the row's place alone.
std::int64_t place_of(CallKind kind, std::int64_t buckets, const OrderedPartition& partition) {
  const OrderedPartition::Progress& at = partition.at;
  const std::int64_t rows = partition.entries.size();
  switch (kind) {
    case CallKind::rank: return at.peers.begin + 1;
    case CallKind::dense_rank: return partition.entries[at.next].peer_group + 1;
    case CallKind::percent_rank: return fraction_word(at.peers.begin, rows - 1);
    case CallKind::cume_dist: return fraction_word(at.peers.end, rows);
    case CallKind::ntile: return bucket_of(at.next, rows, buckets);
    default: return at.next + 1;
  }
}

void find_peers(OrderedPartition& partition) {
  OrderedPartition::Range& peers = partition.at.peers;
  if (partition.at.next < peers.end) return;
  const auto& entries = partition.entries;
  peers = {partition.at.next, partition.at.next + 1};
  while (peers.end < entries.size() &&
         entries[peers.end].peer_group == entries[peers.begin].peer_group)
    ++peers.end;
}

std::int64_t candidates_before(const OrderedPartition& partition, std::int64_t position) {
  if (position == partition.entries.size()) return partition.candidates.size();
  return position == 0 ? 0 : partition.entries[position].candidates_before;
}

RowIndex candidate(const OrderedPartition& partition, std::int64_t number) {
  return number < std::ssize(partition.first_candidates)
             ? partition.first_candidates[static_cast<std::size_t>(number)]
             : partition.candidates[number];
}

std::optional<RowIndex> lagged_row(const OrderedPartition& partition, std::int64_t distance,
                                   bool is_complete) {
  const WideTime number =
      WideTime{distance > 0 ? candidates_before(partition, partition.at.next)
                            : candidates_before(partition, partition.at.next + 1) - 1} -
      distance;
  if (number < 0) return kNoRow;
  if (number < partition.candidates.size())
    return candidate(partition, static_cast<std::int64_t>(number));
  return is_complete ? std::optional(kNoRow) : std::nullopt;
}

}  // namespace

int sign_of(const Value& distance) {
  const std::int64_t word =
      distance.type() == Type::real ? comparable(distance.real()) : distance.integer();
  return static_cast<int>(std::clamp<std::int64_t>(word, -1, 1));
}

WindowFunctions::WindowFunctions(const OverSpec& spec, const Schema& input)
    : spec_(spec), words_(spec.calls.size()) {
  const bool excludes = spec.frame.exclusion != Exclusion::no_others;
  for (const Field& field : input)
    null_row_.push_back(Column::repeat(Value::null_of(field.type), 1));
  for (const OverCall& each : spec.calls) {
    has_frame_ |= each.has_frame();
    picks_rows_ |= each.picks_row();
    needs_size_ |= !each.is_rank() && each.kind <= CallKind::ntile;
    if (each.kind == CallKind::lag) most_lag_ = std::max(most_lag_, each.number);
    if (each.kind == CallKind::nth_value && !spec.frame.from)
      most_nth_ = std::max(most_nth_, static_cast<std::size_t>(each.number));
    if (each.kind != CallKind::aggregate) continue;
    AccumulatorOptions options{
        {}, each.call.result, each.call.constant, spec.frame.from || excludes, !excludes};
    for (const std::size_t column : each.call.columns)
      options.arguments.push_back(input[column].type);
    accumulators_.push_back(each.call.function->make(options));
  }
}

void WindowFunctions::append(OrderedPartition& partition, RowIndex row,
                             bool is_peer_of_last) const {
  partition.at.peer_groups += is_peer_of_last ? 0 : 1;
  partition.entries.push_back({row, partition.at.peer_groups - 1, partition.candidates.size()});
  if (!picks_rows_ || (spec_.not_null && columns_[*spec_.not_null].is_null(row))) return;
  partition.candidates.push_back(row);
  if (partition.first_candidates.size() < most_nth_) partition.first_candidates.push_back(row);
}

/// What a RANGE goes by, at that distance from the row. It ascends, and a null is far from all
/// else.
WideTime WindowFunctions::measure(RowIndex row, const Value& distance) const {
  constexpr WideTime kFar = WideTime{1} << 100U;
  if (spec_.mode == OverSpec::Mode::sequence) return WideTime{starts_[row]} + distance.integer();
  const SortColumn& key = spec_.order[0];
  const Column& column = columns_[key.position];
  if (column.is_null(row)) return key.nulls_first ? -kFar : kFar;
  const int direction = key.descending ? -1 : 1;
  if (column.type() != Type::real)
    return direction * WideTime{column.integer(row)} + distance.integer();
  return direction * WideTime{comparable(column.real(row) + direction * distance.real())};
}

/// Moves one end of the frame to where it is for the next row, or as far as the rows reach. Returns
/// whether no later row can move it further.
bool WindowFunctions::move_bound(OrderedPartition& partition, bool is_end, Time horizon) const {
  const WindowFrame::Bound& distance = is_end ? spec_.frame.to : spec_.frame.from;
  std::int64_t& bound = is_end ? partition.at.frame.end : partition.at.frame.begin;
  const auto& entries = partition.entries;
  const OrderedPartition::Entry& own = entries[partition.at.next];
  const int past = is_end ? 1 : 0;
  if (!distance) {
    bound = is_end ? entries.size() : 0;
    return horizon == kForever;
  }
  if (spec_.frame.unit == WindowFrame::Unit::rows) {
    const WideTime target = WideTime{partition.at.next} + distance->integer() + past;
    bound = static_cast<std::int64_t>(std::clamp<WideTime>(target, 0, entries.size()));
    return target <= entries.size() || horizon == kForever;
  }
  if (spec_.frame.unit == WindowFrame::Unit::groups || sign_of(*distance) == 0) {
    const WideTime groups = spec_.frame.unit == WindowFrame::Unit::groups ? distance->integer() : 0;
    const WideTime target = own.peer_group + groups + past;
    while (bound < entries.size() && entries[bound].peer_group < target) ++bound;
    return target <= partition.at.peer_groups || horizon == kForever;
  }
  const WideTime target = measure(own.row, *distance) + past;
  while (bound < entries.size() && measure(entries[bound].row) < target) ++bound;
  return target <= horizon || horizon == kForever;
}

WindowFunctions::Parts WindowFunctions::parts_of_frame(const OrderedPartition& partition,
                                                       std::int64_t position) const {
  const std::int64_t begin = partition.at.frame.begin;
  const std::int64_t end = std::max(begin, partition.at.frame.end);
  if (spec_.frame.exclusion == Exclusion::no_others) return {Range{begin, end}, {}, {}};
  const auto inside = [&](Range range) {
    return Range{std::clamp(range.begin, begin, end), std::clamp(range.end, begin, end)};
  };
  const Range own = inside({position, position + 1});
  const Range left_out =
      spec_.frame.exclusion == Exclusion::current_row ? own : inside(partition.at.peers);
  return {Range{begin, left_out.begin}, spec_.frame.exclusion == Exclusion::ties ? own : Range(),
          Range{left_out.end, end}};
}

std::optional<RowIndex> WindowFunctions::pick(const OverCall& call,
                                              const OrderedPartition& partition, bool knows_frame,
                                              bool is_complete) const {
  if (call.kind == CallKind::lag) return lagged_row(partition, call.number, is_complete);
  RowIndex last = kNoRow;
  std::int64_t to_skip = call.number - 1;
  for (const Range& part : parts_of_frame(partition, partition.at.next)) {
    if (part.begin == part.end) continue;
    const std::int64_t first = candidates_before(partition, part.begin);
    const std::int64_t count = candidates_before(partition, part.end) - first;
    if (call.kind == CallKind::last_value) {
      if (count > 0) last = candidate(partition, first + count - 1);
    } else if (to_skip < count) {
      return candidate(partition, first + to_skip);
    }
    to_skip -= count;
  }
  return knows_frame ? std::optional(last) : std::nullopt;
}

void WindowFunctions::slide(const OrderedPartition& partition, Group group, Range& held, Range to) {
  for (std::int64_t i = held.begin; i < std::min(held.end, to.begin); ++i)
    changes_.push_back({group, partition.entries[i].row, false, false, -1});
  for (std::int64_t i = std::max(held.end, to.begin); i < to.end; ++i)
    changes_.push_back({group, partition.entries[i].row, false, false, 1});
  held = to;
}

void WindowFunctions::note_frame(OrderedPartition& partition, Group group) {
  const auto [before, own, after] = parts_of_frame(partition, partition.at.next);
  const RowIndex row = partition.entries[partition.at.next].row;
  const auto own_weight = static_cast<std::int16_t>(own.end - own.begin);
  slide(partition, group, partition.at.before, before);
  slide(partition, group, partition.at.after, after);
  if (own_weight > 0) changes_.push_back({group, row, false, false, 1});
  changes_.push_back({group, row, true, false, static_cast<std::int16_t>(-own_weight)});
}

bool WindowFunctions::evaluate_next(OrderedPartition& partition, Group group, Time horizon) {
  const bool is_complete = horizon == kForever;
  if (!partition.has_waiting_rows() || (needs_size_ && !is_complete)) return false;
  find_peers(partition);
  if (const auto& top = spec_.top) {
    const std::int64_t rank = place_of(top->rank, 0, partition);
    if (rank < top->first || rank > top->last) return ++partition.at.next > 0;
  }
  if (has_frame_) move_bound(partition, false, horizon);
  const bool knows_frame = has_frame_ && move_bound(partition, true, horizon);
  if (!accumulators_.empty() && !knows_frame) return false;
  for (std::size_t i = 0; i < spec_.calls.size(); ++i) {
    const OverCall& call = spec_.calls[i];
    if (call.kind == CallKind::aggregate) continue;
    const std::optional<std::int64_t> word =
        call.picks_row()
            ? std::optional<std::int64_t>(pick(call, partition, knows_frame, is_complete))
            : place_of(call.kind, call.number, partition);
    if (!word) return false;
    // An earlier try for this row may have got as far.
    words_[i].truncate(rows_.size());
    words_[i].push_back(*word);
  }
  if (!accumulators_.empty()) note_frame(partition, group);
  rows_.push_back(partition.entries[partition.at.next++].row);
  return true;
}

void WindowFunctions::finish(OrderedPartition& partition, Group group) {
  while (evaluate_next(partition, group, kForever)) {
  }
  if (!accumulators_.empty() && partition.entries.size() > 0)
    changes_.push_back({group, 0, false, true, 0});
  partition.entries.clear();
  partition.candidates.clear();
  partition.first_candidates.clear();
  partition.at = {};
}

void WindowFunctions::evaluate(Rows sorted, const RowOrder& order) {
  for (std::size_t i = 0; i < sorted.size(); ++i)
    append(whole_, sorted[i], i > 0 && order.are_peers(sorted[i - 1], sorted[i]));
  finish(whole_, 0);
}

void WindowFunctions::trim(OrderedPartition& partition) const {
  const OrderedPartition::Progress& at = partition.at;
  std::int64_t needed = at.next;
  if (has_frame_) needed = std::min(needed, at.frame.end);
  if (has_frame_ && spec_.frame.from) needed = std::min(needed, at.frame.begin);
  if (has_frame_ && spec_.frame.exclusion != Exclusion::no_others)
    needed = std::min(needed, at.peers.begin);
  if (!accumulators_.empty())
    needed = std::min(needed, spec_.frame.from ? at.before.begin : at.before.end);
  if (picks_rows_)
    partition.candidates.drop_before(candidates_before(partition, needed) - most_lag_);
  partition.entries.drop_before(needed);
}

std::vector<RowIndex> WindowFunctions::rows_read(const OrderedPartition& partition) const {
  const std::int64_t position = partition.at.next - 1;
  std::vector<RowIndex> rows;
  std::vector<Range> ranges;
  if (needs_size_) ranges.push_back({0, partition.entries.size()});
  for (std::size_t i = 0; i < spec_.calls.size(); ++i) {
    const OverCall& call = spec_.calls[i];
    if (call.picks_row()) rows.push_back(static_cast<RowIndex>(words_[i][rows_.size() - 1]));
    if (call.is_rank())
      ranges.push_back(
          {0, call.kind == CallKind::row_number ? position : partition.at.peers.begin});
  }
  if (!accumulators_.empty())
    std::ranges::copy(parts_of_frame(partition, position), std::back_inserter(ranges));
  for (const Range& range : ranges) {
    for (std::int64_t i = range.begin; i < range.end; ++i) rows.push_back(partition.entries[i].row);
  }
  std::erase(rows, kNoRow);
  return rows;
}

WindowFunctions::Results WindowFunctions::take(std::size_t groups) {
  Results results{std::exchange(rows_, {}), {}, {}};
  const Changes changes{changes_, results.rows.size(), groups};
  auto accumulator = accumulators_.begin();
  for (std::size_t i = 0; i < spec_.calls.size(); ++i) {
    const AggregateCall& call = spec_.calls[i].call;
    Buffer<std::int64_t> words = std::exchange(words_[i], {});
    words.truncate(results.rows.size());
    if (spec_.calls[i].kind == CallKind::aggregate) {
      const bool has_rows = call.columns.empty() || columns_[call.columns[0]].size() > 0;
      results.values.push_back(
          (*accumulator++)
              ->run(changes, whilst::pick(has_rows ? columns_ : null_row_, call.columns),
                    results.faults));
    } else if (spec_.calls[i].picks_row()) {
      Buffer<RowIndex> picked(words.size());
      std::ranges::copy(words, picked.data());
      results.values.push_back(gather_or_null(columns_[call.columns[0]], call.result, picked));
    } else {
      results.values.emplace_back(call.result, words.share());
    }
  }
  changes_.clear();
  return results;
}

void WindowFunctions::retain(Rows groups) {
  for (const auto& accumulator : accumulators_) accumulator->retain(groups);
}

std::size_t WindowFunctions::bytes() const {
  std::size_t total = 0;
  for (const auto& accumulator : accumulators_) total += accumulator->bytes();
  return total;
}

void WindowFunctions::save(Rows groups, SavedTable& table, SavedState& state) const {
  std::vector<Column> columns;
  for (const auto& accumulator : accumulators_) {
    state.put_user_state(fmt::format("user state {}", columns.size()), accumulator->own_state());
    columns.push_back(accumulator->save(groups));
  }
  table.set("aggregates", std::move(columns));
}

void WindowFunctions::restore(const SavedTable& table, const SavedState& state) {
  for (std::size_t i = 0; i < accumulators_.size(); ++i) {
    state.get_user_state(fmt::format("user state {}", i), accumulators_[i]->own_state());
    if (table.size() > 0) accumulators_[i]->restore(table.columns("aggregates").at(i));
  }
}

}  // namespace whilst
