#include "operators/basic/sort.hpp"

#include <fmt/format.h>

#include "operators/common/until_the_end.hpp"

namespace whilst {
namespace {

class Sort : public UntilTheEnd {
 public:
  Sort(std::vector<SortColumn> keys, std::size_t limit, std::size_t offset, std::size_t batch_size)
      : UntilTheEnd(batch_size),
        keys_(std::move(keys)),
        limit_(limit + std::min(offset, SIZE_MAX - limit)),
        offset_(offset),
        batch_size_(batch_size) {}

 private:
  void answer(Output& out) override {
    const Batch first = take_first();
    if (offset_ < first.size()) out.send(first.slice(offset_, first.size() - offset_));
    out.advance(kForever);
  }

  Batch held() const override { return held_.share(); }
  std::size_t held_bytes() const override { return held_.bytes(); }

  void hold(const Batch& whole) override {
    if (!whole.empty()) held_.append(whole);
    if (held_.size() / 2 > std::max(limit_, batch_size_)) held_.append(take_first());
  }

  Batch take_first() {
    const Batch sorted = sort_fully(std::exchange(held_, {}).share(), keys_);
    return sorted.slice(0, std::min(limit_, sorted.size()));
  }

  std::vector<SortColumn> keys_;
  std::size_t limit_;  // With the rows that are skipped.
  std::size_t offset_;
  std::size_t batch_size_;
  BatchBuilder held_;
};

class SortNode : public PlanNode {
 public:
  SortNode(const NodePtr& input, std::vector<SortColumn> keys, std::optional<std::size_t> limit,
           std::size_t offset)
      : PlanNode(input->schema(), {input}),
        keys_(std::move(keys)),
        limit_(limit),
        offset_(offset) {}

  std::string_view kind() const override { return "sort"; }
  std::string meaning() const override {
    return describe([&](std::size_t column) { return schema()[column].name; });
  }
  std::string signature() const override {
    return describe([](std::size_t column) { return std::to_string(column); });
  }
  Needs needs(Port /*port*/) const override {
    return {.distribution = {Distribution::Kind::single}};
  }
  Properties gives(std::span<const Properties> /*inputs*/) const override {
    return {.distribution = {Distribution::Kind::single}};
  }
  bool waits_for_the_end() const override { return true; }
  std::optional<Warning> warning(std::span<const Properties> inputs) const override {
    if (limit_ && !keys_.empty() && inputs[0].lifetimes == Lifetimes::spans) {
      return Warning{
          Warning::Kind::doubtful_result,
          "with no window, an aggregate gives a row for each change of a group, so ORDER "
          "BY … LIMIT ranks moments, and one group may fill the list; end GROUP BY with "
          "OVERALL() to rank the groups, or with SNAPSHOT() if moments are meant"};
    }
    if (limit_) return std::nullopt;
    return Warning{Warning::Kind::growing_state,
                   "ORDER BY holds every result until the inputs end, so its state can only grow; "
                   "LIMIT would bound it"};
  }

  /// Every column, since they settle ties.
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override {
    return {ColumnSet(schema().size(), true)};
  }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    return {make_sort(inputs[0].node, keys_, limit_, offset_), inputs[0].positions};
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override {
    return std::make_unique<Sort>(keys_, limit_.value_or(SIZE_MAX), offset_, context.batch_size);
  }

 private:
  std::string describe(const std::function<std::string(std::size_t)>& name_of) const {
    std::vector<std::string> parts;
    for (const SortColumn& key : keys_)
      parts.push_back(whilst::describe(key, name_of(key.position)));
    if (parts.empty()) parts.emplace_back("start");
    return fmt::format("by {}{}{}", fmt::join(parts, ", "),
                       offset_ > 0 ? fmt::format(", after {}", offset_) : "",
                       limit_ ? fmt::format(", the first {}", *limit_) : "");
  }

  std::vector<SortColumn> keys_;
  std::optional<std::size_t> limit_;
  std::size_t offset_;
};

}  // namespace

NodePtr make_sort(const NodePtr& input, std::vector<SortColumn> keys,
                  std::optional<std::size_t> limit, std::size_t offset) {
  return std::make_shared<SortNode>(input, std::move(keys), limit, offset);
}

}  // namespace whilst
