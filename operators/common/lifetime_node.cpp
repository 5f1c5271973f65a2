#include "operators/common/lifetime_node.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace whilst {
namespace {

class LifetimeNode : public PlanNode {
 public:
  LifetimeNode(const NodePtr& input, LifetimeOperator description)
      : PlanNode(input->schema(), {input}, description.time_kind),
        description_(std::move(description)) {
    description_.columns.all = members(ColumnSet(schema().size(), true));
    if (description_.gives_table) set_time_kind(TimeKind::timeless);
  }

  std::string_view kind() const override { return description_.name; }
  std::string detail() const override {
    return description_.detail + column_list("", schema(), columns().arguments) +
           column_list("by ", schema(), key());
  }
  std::string meaning() const override { return signature(); }
  std::string signature() const override {
    return fmt::format("{} {} {} {}", description_.detail, key(), columns().ties,
                       columns().arguments);
  }
  Needs needs(Port /*port*/) const override {
    if (description_.pace != Pace::by_start) return {};
    return columns().key ? Needs::by_start(key(), columns().ties) : Needs{Order::by_start};
  }
  Properties gives(std::span<const Properties> inputs) const override {
    Properties given = inputs[0];
    if (description_.pace != Pace::at_once) given.order = Order::none;
    if (columns().key) given.distribution = needs(0).distribution;
    if (description_.lifetimes) {
      given.lifetimes = *description_.lifetimes;
      given.has_overlapping_windows = false;
    } else if (lookback().kind == Lookback::Kind::merges) {
      given.lifetimes = merged_lifetimes(inputs[0]);
    }
    return given;
  }
  bool waits_for_ctis() const override { return description_.pace >= Pace::by_cti; }
  Partitioning partitioning() const override {
    if (!columns().key) return Partitioning::needless;
    return key().empty() ? Partitioning::no_key : Partitioning::by_key;
  }
  RowWork row_work() const override {
    return description_.only_sets_ends ? RowWork::sets_ends : RowWork::none;
  }
  bool can_fail() const override { return description_.can_fail; }
  std::size_t filterable_as(std::size_t column) const override {
    return !columns().key || std::ranges::count(*columns().key, column) > 0 ? column : kDropped;
  }
  std::optional<Warning> warning(std::span<const Properties> inputs) const override {
    return description_.warning == nullptr ? std::nullopt : description_.warning(inputs[0]);
  }
  Lookback lookback() const override { return description_.lookback; }

  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override {
    ColumnSet read = wanted;
    for (const auto& some : {key(), columns().ties, columns().arguments}) mark(some, read);
    return {read};
  }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    const std::vector<std::size_t>& positions = inputs[0].positions;
    LifetimeOperator copy = description_;
    if (columns().key) copy.columns.key = moved(key(), positions);
    copy.columns.ties = moved(columns().ties, positions);
    copy.columns.arguments = moved(columns().arguments, positions);
    return {make_lifetime_node(inputs[0].node, std::move(copy)), positions};
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override {
    return description_.make(columns(), context);
  }

 private:
  using Pace = LifetimeOperator::Pace;

  Lifetimes merged_lifetimes(const Properties& input) const {
    // On a calendar, two points hardly ever touch.
    if (input.lifetimes == Lifetimes::points && time_kind() == TimeKind::calendar)
      return Lifetimes::points;
    // A condition or a label that is computed from an aggregate is meant to cut.
    const auto is_measure = [&](std::size_t column) {
      return schema()[column].type != Type::boolean && schema()[column].type != Type::string;
    };
    const bool is_cut =
        input.is_cut_by_aggregate() && std::ranges::any_of(members(input.aggregated), is_measure);
    return is_cut ? Lifetimes::by_value : Lifetimes::unknown;
  }

  const LifetimeColumns& columns() const { return description_.columns; }
  std::vector<std::size_t> key() const {
    return columns().key.value_or(std::vector<std::size_t>());
  }

  LifetimeOperator description_;
};

}  // namespace

NodePtr make_lifetime_node(const NodePtr& input, LifetimeOperator description) {
  return std::make_shared<LifetimeNode>(input, std::move(description));
}

}  // namespace whilst
