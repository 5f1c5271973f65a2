// Window functions over the rows that are live at each instant.

#include "engine/exec/stepped_operator.hpp"
#include "engine/plan/plan_node.hpp"
#include "engine/state/id_source.hpp"
#include "operators/common/endpoints.hpp"
#include "operators/common/start_range.hpp"
#include "operators/over/live_ranking.hpp"
#include "operators/over/window_functions.hpp"

namespace whilst {
namespace {

/// Wherever a partition's leaders change, it evaluates them again, and cuts the events whose
/// results differ. Of twins, which differ only in their ends, the last in the order is taken to end
/// first.
class OverInstants : public SteppedOperator {
 public:
  OverInstants(const OverSpec& spec, const Schema& input, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        spec_(spec),
        width_(input.size()),
        endpoints_({.key = spec.key, .stored = members(ColumnSet(width_, true))},
                   context.batch_size, &is_live_),
        order_(spec, std::array{width_}),
        functions_(spec, input),
        ids_(context.partition),
        context_(context) {}

 private:
  /// A result that is under way.
  struct Shown {
    RowIndex row;
    /// The bytes of its functions' values.
    std::string values;
    /// kWhole until it has been sent, and until then it is that one of `pieces_`.
    EventId id = kWhole;
    std::size_t piece = 0;
  };
  struct LivePartition {
    LiveRanking ranking;
    std::vector<Shown> shown;
    bool has_changed = false;
  };
  struct Evaluation {
    Group group;
    Time time;
    /// Where its results end, among those noted.
    std::size_t end;
  };
  struct Piece {
    Time start;
    Time end;
    EventId id;
    RowIndex result;
  };

  LiveRanking::Rules rules() { return {order_, spec_.top, is_live_, context_.can_events_end()}; }

  void begin_step(const Step& step, Output& /*out*/) override {
    endpoints_.begin_step(step);
    partitions_.resize(endpoints_.keys().size());
    is_live_.pad(endpoints_.rows().size(), 1);
    next_ = 0;
    look_at_rows();
  }

  /// The start comes after all other ties.
  void look_at_rows() {
    const RowLog& rows = endpoints_.rows().rows();
    columns_ = rows.columns().share();
    columns_.resize(width_);
    columns_.emplace_back(Type::integer, rows.starts().share());
    order_.look_at(columns_);
    functions_.look_at(columns_);
  }

  bool continue_step(Time until, Output& out) override {
    const std::span<const Endpoints::Endpoint> all = endpoints_.all();
    while (next_ < all.size() && functions_.noted() < 8 * batch_size()) {
      const Time now = all[next_].time;
      for (; next_ < all.size() && all[next_].time == now; ++next_) pass(all[next_]);
      evaluate_changed(now);
    }
    if (!evaluations_.empty()) send(out);
    if (next_ < all.size()) return false;
    columns_.clear();
    endpoints_.end_step(
        until, [&](Group group) { return !partitions_[group].ranking.empty(); },
        [&](Rows groups) { swept(groups); });
    return true;
  }

  void pass(const Endpoints::Endpoint& endpoint) {
    const Group group = endpoints_.group_of(endpoint);
    LivePartition& partition = partitions_[group];
    is_live_[endpoint.row] = static_cast<std::uint8_t>(endpoint.weight > 0);
    const bool matters = endpoint.weight > 0 ? partition.ranking.add(endpoint.row, rules())
                                             : partition.ranking.remove(endpoint.row, rules());
    if (matters && !std::exchange(partition.has_changed, true)) changed_.push_back(group);
  }

  void evaluate_changed(Time now) {
    for (const Group group : changed_) {
      LivePartition& partition = partitions_[group];
      partition.has_changed = false;
      partition.ranking.settle(rules());
      functions_.evaluate(partition.ranking.leaders(), order_);
      evaluations_.push_back({group, now, functions_.noted()});
    }
    changed_.clear();
  }

  void send(Output& out) {
    const WindowFunctions::Results results = functions_.take(1);
    std::map<RowIndex, const Fault*> faults;
    for (const Fault& fault : results.faults) faults.emplace(fault.row, &fault);
    std::size_t first = 0;
    for (const Evaluation& evaluation : evaluations_)
      compare(evaluation, std::exchange(first, evaluation.end), results, faults);
    for (const Evaluation& evaluation : evaluations_) {
      for (Shown& shown : partitions_[evaluation.group].shown) {
        if (shown.id == kWhole) pieces_[shown.piece].id = shown.id = ids_.next();
      }
    }
    evaluations_.clear();
    if (!pieces_.empty()) send_pieces(results, faults, out);
    out.send(closes_.take());
  }

  /// Both lists are in order, so one pass finds the results that go on.
  void compare(const Evaluation& evaluation, std::size_t first,
               const WindowFunctions::Results& results,
               const std::map<RowIndex, const Fault*>& faults) {
    std::vector<Shown>& shown = partitions_[evaluation.group].shown;
    auto old = shown.begin();
    for (auto result = static_cast<RowIndex>(first); result < evaluation.end; ++result) {
      Shown fresh{results.rows[result], faults.contains(result) ? "!" : "", kWhole, pieces_.size()};
      for (const Column& column : results.values) append_sort_key(column, result, {}, fresh.values);
      while (old != shown.end() && place(old->row, fresh.row) < 0) end(*old++, evaluation.time);
      const bool was_shown = old != shown.end() && place(old->row, fresh.row) == 0;
      if (was_shown && old->values == fresh.values) {
        fresh.id = old->id;
        fresh.piece = old->piece;
      } else {
        if (was_shown) end(*old, evaluation.time);
        pieces_.push_back({evaluation.time, kForever, kWhole, result});
      }
      old += was_shown ? 1 : 0;
      now_shown_.push_back(std::move(fresh));
    }
    while (old != shown.end()) end(*old++, evaluation.time);
    shown.assign(std::move_iterator(now_shown_.begin()), std::move_iterator(now_shown_.end()));
    now_shown_.clear();
  }

  /// Twins have the same.
  std::strong_ordering place(RowIndex a, RowIndex b) const {
    if (a == b) return std::strong_ordering::equal;
    const std::strong_ordering order = order_.compare(a, b);
    return order == 0 && !spec_.ties ? a <=> b : order;
  }

  void end(const Shown& shown, Time now) {
    if (shown.id == kWhole) {
      pieces_[shown.piece].end = now;
    } else {
      closes_.add(shown.id, now);
    }
  }

  void send_pieces(const WindowFunctions::Results& results,
                   const std::map<RowIndex, const Fault*>& faults, Output& out) {
    const Array<RowIndex> given = array_of(pieces_, &Piece::result);
    Batch batch{
        .starts = array_of(pieces_, &Piece::start),
        .ends = array_of(pieces_, &Piece::end),
        .ids = array_of(pieces_, &Piece::id),
        .columns = gather(std::span(columns_).first(width_), results.rows.share().gather(given))};
    for (const Column& column : results.values) batch.columns.push_back(column.gather(given));
    pieces_.clear();
    Faults failed;
    for (RowIndex row = 0; row < given.size() && !faults.empty(); ++row) {
      if (faults.contains(given[row])) failed.push_back({row, faults.at(given[row])->reason});
    }
    out.send(without_bad_rows(batch, failed, context_));
  }

  Buffer<RowIndex> live_rows() const {
    return rows_where(is_live_.size(), [&](RowIndex row) { return is_live_[row] != 0; });
  }

  void swept(Rows groups) {
    const Buffer<RowIndex> live = live_rows();
    const Buffer<RowIndex> numbers = renumbering(is_live_.size(), live);
    retain(partitions_, groups);
    is_live_.retain(live);
    look_at_rows();
    for (LivePartition& partition : partitions_) {
      partition.ranking.renumber(numbers, rules());
      for (Shown& shown : partition.shown) shown.row = numbers[shown.row];
    }
    columns_.clear();
  }

  void save_held(SavedState& state) const override {
    std::vector<const Shown*> shown_as(is_live_.size());
    for (const LivePartition& partition : partitions_) {
      for (const Shown& shown : partition.shown) shown_as[shown.row] = &shown;
    }
    SavedTable& groups = endpoints_.save({}, state);
    functions_.save({}, groups, state);
    SavedTable events = state.table("events");
    events.set("shown", {packed_column(live_rows(), [&](RowIndex row, Packer& out) {
                 if (shown_as[row] != nullptr) out(shown_as[row]->id, shown_as[row]->values);
               })});
    state.add("events", std::move(events));
    ids_.save("last id", state);
  }

  void restore_held(const SavedState& state) override {
    functions_.restore(endpoints_.restore(state), state);
    ids_.restore("last id", state);
    partitions_.resize(endpoints_.keys().size());
    is_live_.pad(endpoints_.rows().size(), 1);
    look_at_rows();
    for (RowIndex row = 0; row < is_live_.size(); ++row)
      partitions_[endpoints_.rows().groups()[row]].ranking.add(row, rules());
    for (LivePartition& partition : partitions_) {
      partition.ranking.settle(rules());
      for (const RowIndex row : partition.ranking.leaders()) {
        const std::string_view saved = state.table("events").columns("shown").at(0).string(row);
        if (saved.empty()) continue;
        Shown& shown = partition.shown.emplace_back(Shown{row, {}});
        Unpacker{saved}(shown.id, shown.values);
      }
    }
  }

  std::size_t held_bytes() const override {
    const std::size_t bytes_per_row = sizeof(RowIndex) + (spec_.top ? 0 : sizeof(Shown));
    return endpoints_.bytes() + partitions_.size() * sizeof(LivePartition) +
           is_live_.size() * bytes_per_row;
  }

  OverSpec spec_;
  std::size_t width_;
  Buffer<std::uint8_t> is_live_;  // By row.
  Endpoints endpoints_;
  RowOrder order_;
  WindowFunctions functions_;
  IdSource ids_;
  OperatorContext context_;
  std::vector<LivePartition> partitions_;  // By group.

  // Within a step.
  std::vector<Column> columns_;
  std::size_t next_ = 0;
  std::vector<Group> changed_;
  std::vector<Evaluation> evaluations_;
  std::vector<Shown> now_shown_;
  Buffer<Piece> pieces_;
  ClosesBuilder closes_;
};

}  // namespace

std::unique_ptr<Operator> make_over_instants(const OverSpec& spec, const Schema& input,
                                             const OperatorContext& context) {
  return std::make_unique<OverInstants>(spec, input, context);
}

}  // namespace whilst
