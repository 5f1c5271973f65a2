#include "engine/graph/vertex.hpp"

#include <fmt/core.h>

#include "engine/exec/ingress.hpp"
#include "engine/plan/output_node.hpp"
#include "engine/plan/reorder.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

void check_version(const SavedState& state, const PlanNode& node) {
  std::uint64_t version = 1;
  if (state.has("version")) state.get("version", version);
  if (version <= node.state_version()) return;
  throw RunError(fmt::format("the checkpoint's state of {} has a later format; use a newer Whilst",
                             quote(node.kind())));
}

bool only_computes_rows(const PlanNode& node) {
  return node.row_work() != RowWork::none && node.row_work() != RowWork::sets_ends &&
         !node.branch();
}

}  // namespace

void Vertex::prepare_for_reloads() {
  const PlanNode& node = *made_for.node;
  if (node.as<InputNode>() != nullptr) {
    // The input's LiveInput has the whole ones.
    live.emplace(LiveEvents::Keeps::open_events);
  } else if (is_reorder(node)) {
    live.emplace(LiveEvents::Keeps::no_events, true);
  } else if (!only_computes_rows(node) && node.as<OutputNode>() == nullptr) {
    // It may pass on what a reorder gives.
    live.emplace(LiveEvents::Keeps::all,
                 !node.waits_for_ctis() && made_for.gives.order == Order::by_start);
  }
  while (has_gates(made_for) && gates.size() < made_for.inputs.size()) gates.emplace_back(*op);
}

SavedState Vertex::save() const {
  SavedState state;
  out.save(state);
  op->save(state);
  if (const std::uint64_t version = made_for.node->state_version(); version > 1)
    state.put("version", version);
  if (std::max(warm_up.until(), warm_up.history_from) != kAlways) state.put("warm-up", warm_up);
  for (Port port = 0; port < gates.size(); ++port) {
    if (!gates[port].gate().is_open())
      state.add_part(fmt::format("gate {}", port), gates[port].gate().save());
  }
  if (!live) return state;
  SavedState events;
  live->save(events);
  state.add_part("live", std::move(events));
  return state;
}

void Vertex::restore(SavedState state) {
  check_version(state, *made_for.node);
  if (state.has("warm-up")) state.get("warm-up", warm_up);
  for (Port port = 0; port < gates.size(); ++port) {
    if (const auto gate = state.take_part(fmt::format("gate {}", port)))
      gates[port].gate().restore(*gate);
  }
  const std::optional<SavedState> events = state.take_part("live");
  op->restore(state);
  if (!live) return;
  if (events) {
    live->restore(*events);
    return;
  }
  const auto* ingress = dynamic_cast<const Ingress*>(op.get());
  if (ingress != nullptr ? !ingress->open_starts().empty() : !is_reorder(*made_for.node))
    live->note_loss();
}

}  // namespace whilst
