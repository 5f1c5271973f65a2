#include "engine/graph/graft.hpp"

#include <fmt/core.h>

#include "engine/plan/output_node.hpp"
#include "engine/plan/reloadable.hpp"
#include "engine/plan/reorder.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Fate = OutputChange::Fate;

bool is_finite(Time time) { return time != kAlways && time != kForever; }

/// The lesser, where kAlways stands for none.
Time least_finite(Time least, Time time) {
  if (!is_finite(time)) return least;
  return least == kAlways ? time : std::min(least, time);
}

std::optional<std::size_t> find_input(const PlannedQuery& plan, const std::string& name) {
  const auto found = std::ranges::find(plan.inputs, name, &InputUse::name);
  if (found == plan.inputs.end()) return std::nullopt;
  return found - plan.inputs.begin();
}

std::optional<std::size_t> find_output(const PlannedQuery& plan, const std::string& name) {
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    const auto* output = plan.nodes[i].node->as<OutputNode>();
    if (output != nullptr && output->name() == name) return i;
  }
  return std::nullopt;
}

/// Whether a user would think of it as holding something.
bool has_state(const PlanNode& node) {
  const bool is_shown = !is_reorder(node) && !node.lookback().is_implied &&
                        node.as<OutputNode>() == nullptr && node.stands_for().size() < 2;
  return is_shown &&
         (node.waits_for_ctis() || node.branch() || node.row_work() == RowWork::sets_ends);
}

std::string words_for(const PlanNode& node) {
  return std::string(trim(fmt::format("{} {}", node.kind(), node.detail())));
}

}  // namespace

Graft::Graft(const Graph& graph, const PlannedQuery& plan, const Reload& reload)
    : graph_(graph),
      old_(graph.plan()),
      plan_(plan),
      reload_(reload),
      kept_(match_nodes(old_, plan, std::bind_front(&Graft::is_lost, this))),
      filled_(plan.nodes.size()) {
  if (reload.filled != nullptr) {
    const PlannedQuery& part = reload.filled->plan();
    filled_ = match_nodes(part, plan, [&](std::size_t node) {
      return part.nodes[node].node->as<OutputNode>() != nullptr;
    });
  }
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    if (plan.nodes[i].node->as<OutputNode>() != nullptr && kept_[i] != old_output(i))
      kept_[i].reset();
  }
  find_warm_ups();
}

bool Graft::is_lost(std::size_t old) const {
  const auto* input = old_.nodes[old].node->as<InputNode>();
  if (graph_.vertex(old).is_dropped) return true;
  return input != nullptr && live_input(*input) == nullptr;
}

std::optional<std::size_t> Graft::old_input(std::size_t input) const {
  if (input == plan_.inputs.size()) return old_.inputs.size();
  const InputSpec& spec = *plan_.specs[input];
  const std::optional<std::size_t> old = find_input(old_, spec.name);
  if (!old || reload_.replaced_inputs.contains(spec.name)) return std::nullopt;
  const TimeKind before = old_.specs[*old]->options.time;
  const bool is_open =
      std::ranges::count(std::array{before, spec.options.time}, TimeKind::any) > 0 &&
      spec.is_table() == old_.specs[*old]->is_table();
  return is_open || before == spec.options.time ? old : std::nullopt;
}

/// That of the graph. Null for an input that begins with nothing.
const LiveInput* Graft::live_input(const PlanNode& node) const {
  const auto* reading = node.as<InputNode>();
  if (reading == nullptr) return nullptr;
  const std::string& name = reading->spec().name;
  const std::optional<std::size_t> own =
      name == kObservedInput ? plan_.inputs.size() : find_input(plan_, name);
  const std::optional<std::size_t> old = own ? old_input(*own) : std::nullopt;
  return old ? graph_.input(*old).live() : nullptr;
}

std::optional<std::size_t> Graft::namesake(std::size_t node) const {
  return find_output(old_, plan_.nodes[node].node->as<OutputNode>()->name());
}

std::optional<std::size_t> Graft::old_output(std::size_t node) const {
  const OutputNode& output = *plan_.nodes[node].node->as<OutputNode>();
  const std::optional<std::size_t> old = namesake(node);
  if (!old || reload_.moved_outputs.contains(output.name()) || graph_.vertex(*old).is_dropped)
    return std::nullopt;
  const PlanNode& before = *old_.nodes[*old].node;
  // The rows of a table cannot be ended, so a changed one is given anew.
  const bool is_alike = before.schema() == output.schema() &&
                        before.meaning() == output.meaning() &&
                        before.time_kind() == output.time_kind() &&
                        (output.time_kind() != TimeKind::timeless || kept_[node] == old);
  return is_alike ? old : std::nullopt;
}

/// It has no events from before that, though there may have been some.
Time Graft::start_of_new_input(const InputSpec& input) const {
  if (input.follows_clock()) return reload_.now;
  Time reached = kAlways;
  for (std::size_t i = 0; input.is_live && !input.is_table() && i < old_.inputs.size(); ++i) {
    if (is_finite(graph_.input_cti(i))) reached = std::max(reached, graph_.input_cti(i));
  }
  return reached;
}

WarmUp Graft::warm_up_of_leaf(const PlanNode& node) const {
  const auto* reading = node.as<InputNode>();
  if (reading == nullptr) return {};
  const LiveInput* all = live_input(node);
  // The rows of a list start when it has been read, which is a moment after now.
  if (all == nullptr && reload_.listed_inputs.contains(reading->spec().name))
    return {.lacks_until = reload_.now + kSecond, .cuts_until = reload_.now + kSecond};
  if (all == nullptr) return {start_of_new_input(reading->spec())};
  const bool has_gaps = has_other_field(node.schema(), all->spec().numbered_schema()) &&
                        all->live().longest_lifetime() > 1;
  return {.lacks_until = all->complete_from(reading->spec()),
          .history_from = has_gaps ? all->cti() : kAlways};
}

/// A new reader gets its live events, which one without state makes again from its input's.
WarmUp Graft::warm_up_of_kept(std::size_t node) const {
  const PlannedNode& planned = plan_.nodes[node];
  const Vertex& vertex = graph_.vertex(*kept_[node]);
  WarmUp own = vertex.warm_up;
  own.lacks_until = std::max(own.lacks_until, graph_.complete_from(*kept_[node]));
  if (planned.inputs.empty()) {
    own.lacks_until = std::max(own.lacks_until, warm_up_of_leaf(*planned.node).lacks_until);
  } else if (!vertex.live || is_reorder(*planned.node)) {
    own.lacks_until = std::max(own.lacks_until, warm_ups_[planned.inputs[0]].lacks_until);
  }
  return own;
}

void Graft::find_warm_ups() {
  // What the graph has kept does not show that nothing was listening before the run began.
  const std::vector<WarmUp> unheard = warm_ups_from(plan_.nodes, [this](const PlanNode& node) {
    const auto* input = node.as<InputNode>();
    return WarmUp{input != nullptr && input->spec().follows_clock() ? reload_.began : kAlways};
  });
  // Whether it or something that feeds it holds events, and starts afresh.
  std::vector<bool> is_fresh;
  for (std::size_t i = 0; i < plan_.nodes.size(); ++i) {
    const PlannedNode& planned = plan_.nodes[i];
    is_fresh.push_back(is_new(i) && (has_state(*planned.node) || planned.inputs.empty() ||
                                     std::ranges::any_of(planned.inputs, [&](std::size_t input) {
                                       return is_fresh[input];
                                     })));
    WarmUp own;
    if (filled_[i]) {
      own = reload_.filled->vertex(*filled_[i]).warm_up;
    } else if (kept_[i]) {
      own = warm_up_of_kept(i);
    } else {
      own = planned.inputs.empty() ? warm_up_of_leaf(*planned.node)
                                   : warm_up_of(plan_.nodes, i, warm_ups_);
      const bool begins_to_err = std::ranges::all_of(planned.inputs, [&](std::size_t input) {
        return unheard[input].errs_until == kAlways || planned.node->branch();
      });
      if (begins_to_err && is_fresh[i])
        own.errs_until = std::max(own.errs_until, unheard[i].errs_until);
    }
    warm_ups_.push_back(own);
  }
}

std::vector<std::size_t> Graft::feeders_of(std::size_t node) const {
  return members(feeding(
      plan_.nodes, [&](const PlanNode& other) { return &other == plan_.nodes[node].node.get(); }));
}

Time Graft::inputs_reached(std::size_t node) const {
  Time least = kAlways;
  for (const std::size_t feeder : feeders_of(node)) {
    if (const LiveInput* input = live_input(*plan_.nodes[feeder].node))
      least = least_finite(least, input->cti());
  }
  return least;
}

bool Graft::begins_to_lack_past(std::size_t node) const {
  const Time own = warm_ups_[node].history_from;
  return is_new(node) && own != kAlways &&
         std::ranges::all_of(plan_.nodes[node].inputs, [&](std::size_t input) {
           return warm_ups_[input].history_from < own;
         });
}

std::set<std::string> Graft::kept_inputs_of(std::size_t node) const {
  std::set<std::string> names;
  for (const std::size_t feeder : feeders_of(node)) {
    if (const LiveInput* input = live_input(*plan_.nodes[feeder].node))
      names.insert(input->spec().name);
  }
  return names;
}

std::vector<std::string> Graft::dropped_from(std::size_t old_output) const {
  std::vector<bool> is_dropped = feeding(old_.nodes, [&](const PlanNode& other) {
    return &other == old_.nodes[old_output].node.get();
  });
  for (const std::optional<std::size_t> old : kept_) {
    if (old) is_dropped[*old] = false;
  }
  std::vector<std::string> dropped;
  for (const std::size_t i : members(is_dropped)) {
    if (has_state(*old_.nodes[i].node)) dropped.push_back(words_for(*old_.nodes[i].node));
  }
  return dropped;
}

OutputChange Graft::change_of(std::size_t output) const {
  const NodePtr& node = plan_.nodes[output].node;
  OutputChange change{node->as<OutputNode>()->name(), Fate::kept};
  if (kept_[output]) return change;
  const std::optional<std::size_t> old = namesake(output);
  change.fate = old ? Fate::changed : Fate::added;
  Time reached = inputs_reached(output);
  for (const std::size_t i : feeders_of(output)) {
    const PlannedNode& planned = plan_.nodes[i];
    if (has_state(*planned.node))
      (kept_[i] ? change.kept : change.fresh).push_back(words_for(*planned.node));
    if (begins_to_lack_past(i)) change.needed_pasts.merge(kept_inputs_of(i));
    if (kept_[i]) reached = least_finite(reached, graph_.vertex(*kept_[i]).out.cti());
  }
  if (old) change.dropped = dropped_from(*old);
  change.warm_up = warm_ups_[output];
  // Inputs that follow one clock are a few readings apart.
  const Time slack = plan_.time_kind == TimeKind::calendar ? kSecond / 10 : 0;
  const Time now = inputs_reached(output);
  change.needs_history =
      change.warm_up.until() == kForever ||
      (now != kAlways && (change.warm_up.history_from != kAlways ||
                          std::max(change.warm_up.until(), kAlways + slack) - slack > reached));
  change.lacks_events = lacks_events(output);
  change.inputs_reached = now;
  change.looks_back_to = looks_back_to(node, now);
  return change;
}

std::vector<OutputChange> Graft::outputs() const {
  std::vector<OutputChange> changes;
  for (std::size_t i = 0; i < plan_.nodes.size(); ++i) {
    if (plan_.nodes[i].node->as<OutputNode>() != nullptr) changes.push_back(change_of(i));
  }
  for (std::size_t i = 0; i < old_.nodes.size(); ++i) {
    const auto* output = old_.nodes[i].node->as<OutputNode>();
    if (output != nullptr && !find_output(plan_, output->name()))
      changes.push_back(
          {.name = output->name(), .fate = Fate::removed, .dropped = dropped_from(i)});
  }
  return changes;
}

bool Graft::lacks_events(std::size_t output) const {
  const auto waits = [&](std::size_t node) { return plan_.nodes[node].node->waits_for_ctis(); };
  return !kept_[output] && warm_ups_[output].until() == kForever &&
         std::ranges::any_of(feeders_of(output), waits);
}

void Graft::check() const {
  for (std::size_t i = 0; i < plan_.nodes.size(); ++i) {
    const auto* output = plan_.nodes[i].node->as<OutputNode>();
    if (output != nullptr && lacks_events(i)) refuse_for_lack_of_events(output->name());
  }
}

void refuse_for_lack_of_events(const std::string& output) {
  throw QueryError(fmt::format(
      "output {} needs live events that the run has not kept, since its state is from an earlier "
      "release, or very many events last forever",
      quote(output)));
}

}  // namespace whilst
