// Window functions over all the rows of an input: a table's, or events from the latest back.

#include <numeric>

#include "engine/plan/plan_node.hpp"
#include "operators/common/start_range.hpp"
#include "operators/common/until_the_end.hpp"
#include "operators/over/window_functions.hpp"

namespace whilst {
namespace {

/// Each event keeps its lifetime. For a top it holds only about twice the rows that are in it.
class OverWhole : public UntilTheEnd {
 public:
  OverWhole(const OverSpec& spec, const Schema& input, const OperatorContext& context)
      : UntilTheEnd(context.batch_size),
        spec_(spec),
        width_(input.size()),
        order_(spec, std::array{width_}),
        functions_(spec, input),
        context_(context) {}

  bool has_work() const override { return is_answering_; }

  void work(Output& out) override {
    functions_.look_at(columns_);
    for (; next_ < keys_.size() && functions_.noted() < context_.batch_size; ++next_)
      functions_.evaluate(leaders_of(next_), order_);
    if (functions_.noted() > 0) {
      auto [rows, values, faults] = functions_.take(1);
      Batch results = rows_.gather(rows);
      results.columns.insert(results.columns.end(), values.begin(), values.end());
      out.send(without_bad_rows(results, faults, context_));
    }
    is_answering_ = next_ < keys_.size();
    if (is_answering_) return;
    rows_ = {};
    columns_.clear();
    out.advance(kForever);
  }

 private:
  void answer(Output& /*out*/) override {
    sort();
    is_answering_ = true;
  }

  Batch held() const override { return rows_.gather(all_rows(rows_.size())); }
  std::size_t held_bytes() const override {
    return rows_.bytes() + keys_.bytes() + groups_.bytes();
  }

  void hold(const Batch& whole) override {
    if (whole.empty()) return;
    keys_.assign(pick(whole.columns, spec_.key), whole.size(), groups_);
    rows_.append(whole);
    if (spec_.top && rows_.size() >= 2 * kept_ + 4 * context_.batch_size) keep_leaders(*spec_.top);
  }

  /// The end settles the order of twins.
  void look_at_rows() {
    columns_ = rows_.columns().share();
    columns_.resize(width_);
    columns_.emplace_back(Type::integer, rows_.ends().share());
    order_.look_at(columns_);
  }

  /// Puts the rows in `sorted_`, group by group, without those that are known to be behind a top.
  void sort() {
    look_at_rows();
    last_leaders_.pad(keys_.size(), kNoRow);
    const Buffer<RowIndex> rows = rows_where(rows_.size(), [&](RowIndex row) {
      const RowIndex last = last_leaders_[groups_[row]];
      return last == kNoRow || !order_.is_behind(row, last, *spec_.top);
    });
    ends_.assign(keys_.size(), 0);
    for (const RowIndex row : rows) ++ends_[groups_[row]];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), RowIndex{0});
    sorted_.resize(rows.size());
    for (const RowIndex row : rows) sorted_[ends_[groups_[row]]++] = row;
    for (Group group = 0; group < keys_.size(); ++group) order_.sort(rows_of(group));
  }

  std::span<RowIndex> rows_of(Group group) {
    const RowIndex begin = group == 0 ? 0 : ends_[group - 1];
    return std::span(sorted_).subspan(begin, ends_[group] - begin);
  }

  Rows leaders_of(Group group) {
    const Rows rows = rows_of(group);
    return spec_.top ? rows.first(order_.leaders(rows, *spec_.top).count) : rows;
  }

  void keep_leaders(const OverSpec::Top& top) {
    sort();
    Buffer<std::uint8_t> leads(rows_.size(), 0);
    for (Group group = 0; group < keys_.size(); ++group) {
      const Rows rows = rows_of(group);
      const auto [count, is_full] = order_.leaders(rows, top);
      for (const RowIndex row : rows.first(count)) leads[row] = 1;
      last_leaders_[group] = is_full && count > 0 ? rows[count - 1] : kNoRow;
    }
    const Buffer<RowIndex> kept =
        rows_where(leads.size(), [&](RowIndex row) { return leads[row]; });
    const Buffer<RowIndex> numbers = renumbering(leads.size(), kept);
    for (RowIndex& row : last_leaders_) row = row == kNoRow ? row : numbers[row];
    columns_.clear();
    rows_.retain(kept);
    groups_.retain(kept);
    kept_ = std::max(kept.size(), keys_.size());
  }

  OverSpec spec_;
  std::size_t width_;
  RowOrder order_;
  WindowFunctions functions_;
  OperatorContext context_;

  KeyTable keys_;
  RowLog rows_;
  Buffer<Group> groups_;           // By row.
  Buffer<RowIndex> last_leaders_;  // By group. kNoRow until its top is full.
  std::size_t kept_ = 0;

  std::vector<Column> columns_;
  std::vector<RowIndex> sorted_;
  std::vector<RowIndex> ends_;  // Of each group's rows in `sorted_`.
  bool is_answering_ = false;
  Group next_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_over_whole(const OverSpec& spec, const Schema& input,
                                          const OperatorContext& context) {
  return std::make_unique<OverWhole>(spec, input, context);
}

}  // namespace whilst
