#pragma once

#include "operators/aggregate/aggregator.hpp"
#include "operators/aggregate/empty_windows.hpp"
#include "operators/common/start_range.hpp"

namespace whilst {

/// A window with its arguments.
struct WindowPlan {
  /// For `explain`. Windows that differ in this are different windows.
  std::string description;
  /// Set if it takes events by their starts alone. It then gets points, none outside this range.
  std::optional<StartRange> starts{};
  /// Whether it is a SteppedOperator.
  bool by_start = true;
  /// Whether the order of equal starts matters to it.
  bool orders_ties = false;
  /// As in PlanNode.
  bool has_cti_by_key = false;
  /// Whether the query named no window, and so got snapshots.
  bool is_default = false;
  /// Of a default window: it is no mistake if it sees one instant at a time.
  bool is_meant_for_points = false;
  /// The position of a key that always equals the start of its window.
  std::size_t key_of_start = kDropped;
  /// Which groups with no events it can give results for.
  enum class Empties : std::uint8_t { none, spans, windows, total } empties = Empties::none;
  /// For `Empties::windows`.
  std::optional<WindowSeries> series{};
  std::optional<Warning> warning{};
  Lookback lookback{Lookback::Kind::merges};
  std::function<std::unique_ptr<Operator>(const AggregateLayout&, const OperatorContext&)> make;
};

/// For `WindowPlan::make`: constructs a `Window` from `constants`, the layout and the context.
template <class Window, class... Constants>
auto make_window(Constants... constants) {
  return [=](const AggregateLayout& layout, const OperatorContext& context) {
    return std::make_unique<Window>(constants..., layout, context);
  };
}

/// That of OVERALL(), which takes events in any order, and keeps none.
std::unique_ptr<Operator> make_overall(const AggregateLayout& layout,
                                       const OperatorContext& context);

struct WindowKind {
  Signature signature;
  WindowPlan (*plan)(Arguments& arguments);
};

/// For each key and window, an event with the key's columns and then the aggregates.
class AggregateNode : public PlanNode {
 public:
  struct Spec {
    WindowPlan window;
    std::vector<AggregateCall> calls;
    std::vector<std::size_t> key;
    std::vector<std::size_t> ties{};
    bool always_answers = false;  ///< As in AggregateLayout.
  };

  AggregateNode(const NodePtr& input, Spec spec);

  const Spec& spec() const { return spec_; }
  const WindowPlan& window() const { return spec_.window; }
  const std::vector<std::size_t>& key() const { return spec_.key; }
  bool always_answers() const { return spec_.always_answers; }
  const std::vector<AggregateCall>& calls() const { return spec_.calls; }

  std::string_view kind() const override { return "aggregate"; }
  std::string meaning() const override;
  std::string signature() const override;
  Needs needs(Port port) const override;
  Properties gives(std::span<const Properties> inputs) const override;
  bool waits_for_ctis() const override { return true; }
  Partitioning partitioning() const override;
  bool has_cti_by_key() const override { return spec_.window.has_cti_by_key; }
  bool can_fail() const override;
  bool runs_user_code() const override;
  std::size_t filterable_as(std::size_t column) const override {
    return column < spec_.key.size() ? spec_.key[column] : kDropped;
  }
  std::optional<Warning> warning(std::span<const Properties> inputs) const override;
  Lookback lookback() const override { return spec_.window.lookback; }
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  /// The key stays, wanted or not, and so does an aggregate that can fail.
  ColumnSet kept(ColumnSet wanted) const;
  /// Those of the input's columns that the kept aggregates read.
  ColumnSet arguments(const ColumnSet& kept) const;

  Spec spec_;
};

}  // namespace whilst
