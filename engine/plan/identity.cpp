#include "engine/plan/identity.hpp"

#include <fmt/ranges.h>

#include "engine/store/frames.hpp"

namespace whilst {
namespace {

class StandIn : public PlanNode {
 public:
  StandIn(Schema schema, TimeKind time_kind) : PlanNode(std::move(schema), {}, time_kind) {}

  std::string_view kind() const override { return "stand-in"; }
  Properties gives(std::span<const Properties> /*inputs*/) const override { return {}; }
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override { return {}; }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> /*inputs*/) const override {
    return {};
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& /*context*/) const override {
    return nullptr;
  }
};

}  // namespace

NodePtr make_stand_in(Schema schema, TimeKind time_kind) {
  return std::make_shared<StandIn>(std::move(schema), time_kind);
}

const Identity& Identities::of(const PlanNode& node) {
  const auto known = known_.find(&node);
  return known != known_.end() ? known->second : known_.emplace(&node, find(node)).first->second;
}

Identity Identities::find(const PlanNode& node) {
  if (const std::vector<const PlanNode*> served = node.stands_for(); !served.empty()) {
    Identity joint;
    std::vector<std::uint64_t> events;
    for (const PlanNode* each : served) {
      events.push_back(of(*each).events);
      std::ranges::copy(of(*each).columns, std::back_inserter(joint.columns));
    }
    joint.events = served.size() == 1 ? events[0] : checksum(fmt::format("{}", events));
    return joint;
  }
  const Identity* input = node.keeps_events() ? &of(*node.inputs()[0]) : nullptr;
  Identity own{input != nullptr ? input->events : hash_of(node, kDropped)};
  for (std::size_t column = 0; column < node.schema().size(); ++column) {
    const std::size_t source = input != nullptr ? node.copied_from(column) : kDropped;
    own.columns.push_back(source != kDropped ? input->columns[source] : hash_of(node, column));
  }
  return own;
}

/// Of the node as it would be if that column alone were read, or with kDropped none. Its inputs'
/// columns are then named by their own hashes.
std::uint64_t Identities::hash_of(const PlanNode& node, std::size_t column) {
  ColumnSet wanted(node.schema().size());
  if (column != kDropped) wanted[column] = true;
  const std::vector<ColumnSet> reads = node.reads(wanted);
  std::string text;
  std::vector<Rebuilt> inputs;
  for (Port port = 0; port < node.inputs().size(); ++port) {
    const PlanNode& input = *node.inputs()[port];
    const Identity& identity = of(input);
    Schema read;
    for (const std::size_t each : members(reads[port])) {
      read.push_back({fmt::format("c{:x}", identity.columns[each]), input.schema()[each].type});
      text += read.back().name;
    }
    text += fmt::format(" of {:x};", identity.events);
    inputs.push_back(
        {make_stand_in(std::move(read), input.time_kind()), packed_positions(reads[port])});
  }
  const Rebuilt alone = node.rebuild(wanted, inputs);
  text += fmt::format("{} {}{}", alone.node->kind(), alone.node->meaning(),
                      alone.node->unshown_meaning());
  if (column == kDropped) return checksum(text);
  const std::size_t position = alone.positions[column];
  const std::string name = position == kDropped ? "" : alone.node->schema()[position].name;
  return checksum(
      fmt::format("{}; {} {} {}", text, position, name, type_name(node.schema()[column].type)));
}

}  // namespace whilst
