// Points, joined with `latest` of another stream by its key. That needs only each key's last event.

#include "engine/state/sweep_schedule.hpp"
#include "operators/join/join_node.hpp"

namespace whilst {
namespace {

template <bool kGivesMatched>
class LatestJoin : public SteppedOperator {
 public:
  LatestJoin(JoinLayout layout, const OperatorContext& context)
      : SteppedOperator(2, context.batch_size),
        layout_(std::move(layout)),
        right_(without_ends(layout_.sides[kRight])),
        sweeps_(context.batch_size) {}

  static std::unique_ptr<Operator> make(JoinLayout layout, const OperatorContext& context) {
    return std::make_unique<LatestJoin>(std::move(layout), context);
  }

 private:
  static KeyedRows::Layout without_ends(KeyedRows::Layout layout) {
    layout.reads_ends = false;
    return layout;
  }

  void begin_step(const Step& step, Output& out) override {
    right_.admit(step.inputs[kRight], keys_);
    next_ = right_.first_new();
    for (const Batch& points : step.inputs[kLeft].batches) send(points, partners_of(points), out);
    latest_.pad(keys_.size(), kNoRow);
    take_rest_of_right();
  }

  void take_rest_of_right() {
    const Group* groups = right_.groups().data();
    for (; next_ < right_.size(); ++next_) {
      if (groups[next_] != kNoGroup) latest_[groups[next_]] = next_;
    }
  }

  /// Turns groups into partners until either side runs out, and returns how many. The two come in
  /// no pattern, so there is no branch on whose turn it is.
  std::size_t merge(std::span<const Time> own_starts, Buffer<RowIndex>& partners) {
    const Time* starts = right_.rows().starts().data();
    const Group* groups = right_.groups().data();
    const RowIndex size = right_.size();
    const auto spare = static_cast<Group>(keys_.size());
    RowIndex* latest = latest_.prepare(1) - latest_.size();
    RowIndex unused = 0;
    std::size_t row = 0;
    RowIndex next = next_;
    while (row < own_starts.size() && next < size) {
      const bool is_right = starts[next] <= own_starts[row];
      latest[std::array{spare, std::min(groups[next], spare)}[is_right ? 1 : 0]] = next;
      *std::array{&partners[row], &unused}[is_right ? 1 : 0] = latest[partners[row]];
      next += is_right ? 1 : 0;
      row += is_right ? 0 : 1;
    }
    next_ = next;
    return row;
  }

  /// A null key has a group, in which no right event is unless nulls match.
  Buffer<RowIndex> partners_of(const Batch& points) {
    Buffer<RowIndex> partners;
    keys_.assign(pick(points.columns, layout_.sides[kLeft].key), points.size(), partners);
    latest_.pad(keys_.size(), kNoRow);
    const bool are_all_known = !kGivesMatched && std::ranges::none_of(partners, [&](Group group) {
      return latest_[group] == kNoRow;
    });
    for (std::size_t row = are_all_known ? 0 : merge(points.starts, partners); row < points.size();
         ++row)
      partners[row] = latest_[partners[row]];
    return partners;
  }

  void send(const Batch& points, const Buffer<RowIndex>& partners, Output& out) const {
    const Buffer<RowIndex> rows = rows_where(
        points.size(), [&](RowIndex row) { return (partners[row] != kNoRow) == kGivesMatched; });
    if (rows.empty()) return;
    Batch left{.starts = points.starts,
               .ends = points.ends,
               .columns = pick(points.columns, layout_.sides[kLeft].stored)};
    Array<RowIndex> own = partners.share();
    if (rows.size() < points.size()) {
      left = left.gather(rows);
      own = own.gather(rows);
    }
    std::vector<Column> columns;
    for (const std::size_t output : layout_.outputs) {
      const std::size_t width = left.columns.size();
      columns.push_back(output < width ? left.columns[output]
                                       : right_.rows().columns().share(output - width).gather(own));
    }
    out.send(left.with_columns(std::move(columns)));
  }

  Buffer<RowIndex> latest_rows() const {
    const Buffer<Group>& groups = right_.groups();
    return rows_where(right_.size(), [&](RowIndex row) {
      return groups[row] != kNoGroup && latest_[groups[row]] == row;
    });
  }

  void find_latest() {
    latest_ = Buffer(keys_.size(), kNoRow);
    next_ = 0;
    take_rest_of_right();
  }

  bool continue_step(Time until, Output& /*out*/) override {
    if (!sweeps_.due(held_bytes(), until)) return true;
    right_.retain(until == kForever ? Buffer<RowIndex>() : latest_rows());
    drop_unused_groups(keys_, {&right_, 1}, {});
    find_latest();
    sweeps_.swept_open(held_bytes(), right_.size());
    return true;
  }

  void save_held(SavedState& state) const override {
    state.add("right", right_.save(latest_rows(), keys_));
  }

  void restore_held(const SavedState& state) override {
    right_.restore(state.table("right"), keys_);
    find_latest();
  }

  std::size_t held_bytes() const override {
    return keys_.bytes() + right_.bytes() + latest_.bytes();
  }

  JoinLayout layout_;
  KeyTable keys_{true};
  KeyedRows right_;
  Buffer<RowIndex> latest_;  // By group, among the rows before `next_`.
  RowIndex next_ = 0;
  SweepSchedule sweeps_;
};

}  // namespace

const JoinKind kLatestJoin{"join with the latest", JoinKind::Gives::left_and_partner,
                           Order::by_start, false, LatestJoin<true>::make};
const JoinKind kLatestAntiJoin{"anti join with the latest", JoinKind::Gives::parts_of_left,
                               Order::by_start, false, LatestJoin<false>::make};

}  // namespace whilst
