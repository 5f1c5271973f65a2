#include "operators/basic/union.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"
#include "operators/basic/project.hpp"

namespace whilst {
namespace {

/// Moves each input's event ids into lanes of their own, which needs no state.
class Union : public Operator {
 public:
  explicit Union(std::span<const Properties> inputs) : ctis_(inputs.size(), kAlways) {
    EventId lane = 0;
    for (const Properties& input : inputs) {
      offsets_.push_back(lane << kLaneShift);
      lane += input.lanes;
    }
  }

  void on_batch(Port port, const Batch& batch, Output& out) override {
    if (batch.ids.empty()) {
      out.send(batch);
      return;
    }
    Batch moved = batch;
    moved.ids = renumbered(port, batch.ids);
    out.send(moved);
  }

  void on_closes(Port port, const Closes& closes, Output& out) override {
    out.send(Closes{renumbered(port, closes.ids), closes.ends});
  }

  void on_cti(Port port, Time cti, Output& out) override {
    ctis_[port] = cti;
    out.advance(std::ranges::min(ctis_));
  }

  void save(SavedState& state) const override { state.put("ctis", ctis_); }
  void restore(const SavedState& state) override { state.get("ctis", ctis_); }

 private:
  Array<EventId> renumbered(Port port, const Array<EventId>& ids) const {
    const EventId offset = offsets_[port];
    if (offset == 0) return ids;
    Buffer<EventId> moved(ids.size());
    std::ranges::transform(ids, moved.data(), [=](EventId id) {
      return id + offset * static_cast<EventId>(id != kWhole);
    });
    return moved.share();
  }

  std::vector<EventId> offsets_;
  std::vector<Time> ctis_;
};

NodePtr converted(const NodePtr& input, const Schema& schema) {
  if (std::ranges::equal(input->schema(), schema, {}, &Field::type, &Field::type)) return input;
  Row items;
  for (const Row::Item& column : columns_of(input->schema())) {
    items.add(column.name, cast(column.value, schema[items.size()].type));
  }
  return make_project(input, std::move(items));
}

}  // namespace

Schema common_schema(Schema common, const Schema& other, std::string_view what) {
  if (other.size() != common.size()) {
    throw QueryError(
        fmt::format("the parts of {} must have as many columns as each other, "
                    "but one has {} and another {}",
                    what, common.size(), other.size()));
  }
  for (std::size_t i = 0; i < common.size(); ++i) {
    const std::optional<Type> type = common_type(common[i].type, other[i].type);
    if (!type) {
      throw QueryError(fmt::format(
          "column {} of {}, {}, is {} in one part and {} in another; "
          "convert one with CAST(… AS type)",
          i + 1, what, quote(common[i].name), type_name(common[i].type), type_name(other[i].type)));
    }
    common[i].type = *type;
  }
  return common;
}

Properties UnionNode::gives(std::span<const Properties> inputs) const {
  Properties given{
      .distribution = inputs[0].distribution, .lanes = 0, .lifetimes = inputs[0].lifetimes};
  for (const Properties& input : inputs) {
    if (input.distribution != given.distribution) given.distribution = {};
    given.lanes += input.lanes;
    given.has_overlapping_windows |= input.has_overlapping_windows;
    given.aggregated.resize(schema().size());
    mark(members(input.aggregated), given.aggregated);
    if (input.lifetimes == given.lifetimes) continue;
    const bool endless = given.has_endless_events() || input.has_endless_events();
    if (endless) {
      given.lifetimes = Lifetimes::some_endless;
    } else if (!given.is_cut_by_aggregate()) {
      given.lifetimes = input.is_cut_by_aggregate() ? input.lifetimes : Lifetimes::unknown;
    }
  }
  if (given.lanes > kMaxLanes) {
    throw QueryError(fmt::format("more than {} streams meet in a union", kMaxLanes));
  }
  return given;
}

std::vector<ColumnSet> UnionNode::reads(const ColumnSet& wanted) const {
  return {inputs().size(), wanted};
}

Rebuilt UnionNode::rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const {
  const std::vector<std::size_t> columns = members(wanted);
  std::vector<NodePtr> parts;
  for (const Rebuilt& input : inputs) {
    if (input.node->schema().size() == columns.size()) {
      parts.push_back(input.node);
      continue;
    }
    Row items;
    for (const std::size_t column : columns) {
      items.add(schema()[column].name, column_ref(input.positions[column], schema()[column].type));
    }
    parts.push_back(make_project(input.node, std::move(items)));
  }
  return {std::make_shared<UnionNode>(parts), packed_positions(wanted)};
}

std::unique_ptr<Operator> UnionNode::make_operator(const OperatorContext& context) const {
  return std::make_unique<Union>(context.inputs);
}

NodePtr make_union(std::span<const NodePtr> inputs) {
  Schema schema = inputs[0]->schema();
  for (const NodePtr& input : inputs)
    schema = common_schema(std::move(schema), input->schema(), "a union");
  std::vector<NodePtr> parts;
  for (const NodePtr& input : inputs) {
    const NodePtr part = converted(input, schema);
    // A chain of unions becomes one, so that a long one is not a deep one.
    if (parts.empty() && part->as<UnionNode>() != nullptr) {
      parts = part->inputs();
    } else {
      parts.push_back(part);
    }
  }
  return std::make_shared<UnionNode>(parts);
}

}  // namespace whilst
