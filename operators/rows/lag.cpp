#include "operators/rows/lag.hpp"

#include <fmt/ranges.h>

#include "operators/common/recent_rows.hpp"
#include "operators/rows/twins.hpp"

namespace whilst {
namespace {

/// With the key, so that twins come together even where the key is no column of the user's.
std::vector<std::size_t> full_order(const LagSpec& spec) {
  std::vector<std::size_t> order = spec.ties;
  order.insert(order.end(), spec.key.begin(), spec.key.end());
  return order;
}

Batch joined(std::span<const Batch> batches) {
  if (batches.size() == 1) return batches[0];
  BatchBuilder all;
  for (const Batch& batch : batches) all.append(batch);
  return all.share();
}

class Lag : public SteppedOperator {
 public:
  Lag(const LagSpec& spec, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        recent_({spec.key, {spec.value}}, spec.distance, spec.within, context.batch_size),
        twins_(full_order(spec), context.inputs[0].lanes) {}

 private:
  void begin_step(const Step& step, Output& out) override {
    recent_.admit(step.inputs[0]);
    const Column values = recent_.rows().rows().columns().share(0);
    RowIndex next = recent_.rows().first_new();
    if (Batch batch = joined(step.inputs[0].batches); !batch.empty()) {
      Buffer<RowIndex> earlier(batch.size());
      for (std::size_t i = 0; i < earlier.size(); ++i) {
        forget_by(batch.starts[i]);
        earlier[i] = recent_.push(next++);
      }
      batch.records = {};
      batch.columns.push_back(gather_or_null(values, values.type(), earlier));
      out.send(twins_.admit(std::move(batch)));
    }
    out.send(step.inputs[0].closes);
    out.send(twins_.close(step.inputs[0].closes, step.until));
  }

  bool continue_step(Time until, Output& /*out*/) override {
    forget_by(until);
    recent_.end_step(until);
    return true;
  }

  void forget_by(Time now) {
    recent_.forget_by(now, [](RowIndex /*row*/, Time /*when*/) {});
  }

  void save_held(SavedState& state) const override {
    state.add("events", recent_.save());
    twins_.save(state);
  }

  void restore_held(const SavedState& state) override {
    recent_.restore(state.table("events"));
    twins_.restore(state);
  }

  std::size_t held_bytes() const override { return recent_.bytes() + twins_.bytes(); }

  RecentRows recent_;
  Twins twins_;
};

Schema with_lag(Schema schema, const LagSpec& spec) {
  const Field value = schema[spec.value];
  schema.push_back({fmt::format("lag({}, {})", value.name, spec.distance), value.type});
  return schema;
}

class LagNode : public PlanNode {
 public:
  LagNode(const NodePtr& input, LagSpec spec)
      : PlanNode(with_lag(input->schema(), spec), {input}, spec.kind_of_within),
        spec_(std::move(spec)) {}

  std::string_view kind() const override { return "lag"; }
  std::string meaning() const override {
    return fmt::format("{}, {} back{}{}", schema()[spec_.value].name, spec_.distance,
                       describe_within(spec_.within, time_kind()),
                       column_list(", by ", schema(), spec_.key));
  }
  std::string signature() const override {
    return fmt::format("{} {} {} {} {}", spec_.value, spec_.distance, spec_.key, spec_.ties,
                       spec_.within);
  }
  Needs needs(Port /*port*/) const override {
    return Needs::by_start(spec_.key, full_order(spec_));
  }
  Properties gives(std::span<const Properties> inputs) const override {
    Properties given = inputs[0];
    given.distribution = needs(0).distribution;
    ++given.lanes;
    return given;
  }
  bool waits_for_ctis() const override { return true; }
  Partitioning partitioning() const override { return Partitioning::unable; }
  std::size_t filterable_as(std::size_t column) const override {
    return std::ranges::count(spec_.key, column) > 0 ? column : kDropped;
  }
  std::optional<Warning> warning(std::span<const Properties> /*inputs*/) const override {
    return warn_of_kept_keys("lag", !spec_.key.empty() && time_kind() != TimeKind::timeless,
                             spec_.within);
  }

  Lookback lookback() const override { return {.latest = spec_.distance + 1}; }

  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override {
    ColumnSet read(wanted.begin(), wanted.end() - 1);
    if (wanted.back()) {
      for (const auto& some : {spec_.key, spec_.ties, {spec_.value}}) mark(some, read);
    }
    return {read};
  }
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override {
    Rebuilt rebuilt = inputs[0];
    const std::vector<std::size_t>& positions = inputs[0].positions;
    rebuilt.positions.push_back(wanted.back() ? rebuilt.node->schema().size() : kDropped);
    if (wanted.back()) {
      rebuilt.node = make_lag(rebuilt.node,
                              {positions[spec_.value], spec_.distance, moved(spec_.key, positions),
                               moved(spec_.ties, positions), spec_.within, spec_.kind_of_within});
    }
    return rebuilt;
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override {
    return std::make_unique<Lag>(spec_, context);
  }

 private:
  LagSpec spec_;
};

}  // namespace

NodePtr make_lag(const NodePtr& input, LagSpec spec) {
  return std::make_shared<LagNode>(input, std::move(spec));
}

}  // namespace whilst
