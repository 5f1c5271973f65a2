#include "adapters/server/pending_reload.hpp"

#include "adapters/connectors/reload/reloaded_file.hpp"

namespace whilst::serve {
namespace {

using Member = ServedJob::Member;

/// The member that writes the output to its place.
const Member* writer_of(const ServedJob& job, const std::string& output) {
  const auto found = std::ranges::find_if(job.members(), [&](const Member& member) {
    return !member.is_source && member.name == output;
  });
  return found == job.members().end() ? nullptr : &*found;
}

}  // namespace

PendingReload::PendingReload(const ServedJob& old, const ServedJob& next, bool has_state, Time now)
    : old_(old), next_(next), has_state_(has_state), plan_(next.plan()), recorded_{now} {
  for (const Member& member : next.members()) {
    if (member.as<ReloadedFile>() != nullptr) recorded_.listed_inputs.insert(member.name);
    const Member* before = writer_of(old, member.name);
    if (before == nullptr || &member != writer_of(next, member.name)) continue;
    // A webhook's backlog follows it to another address.
    const bool is_same = before->key == member.key &&
                         (member.endpoint->state() != nullptr || before->place == member.place ||
                          same_place(before->place, member.place));
    if (!is_same) recorded_.moved_outputs.insert(member.name);
  }
}

std::set<std::string> PendingReload::find_replaced_inputs(const QueryRun& run) const {
  std::set<std::string> replaced;
  for (std::size_t i = 0; i < next_.stored().inputs.size(); ++i) {
    const StoredInput& input = next_.stored().inputs[i];
    const StoredInput* before = old_.stored().input(input.name);
    if (before == nullptr) continue;
    const Member& member = next_.members()[i];
    const Graph& graph = run.graph();
    const bool has_ended =
        graph.input(graph.plan().input_index(input.name)).live()->cti() == kForever;
    const bool can_go_on = old_.find(member.key, true) != nullptr && !has_ended &&
                           (has_state_ || member.as<TextSource>() != nullptr);
    const bool is_other = input.fingerprint != before->fingerprint && !can_go_on;
    if (is_other || (before->is_unread && plan_.inputs()[i].used)) replaced.insert(input.name);
  }
  return replaced;
}

void PendingReload::look_at(const QueryRun& run) {
  recorded_.replaced_inputs = find_replaced_inputs(run);
  changes_ = run.preview(plan_.internals(), reload());
  longest_ = record::longest_lifetimes(run.graph());
  for (const std::string& input : recorded_.replaced_inputs) longest_.erase(input);
}

bool PendingReload::wants_history() const {
  return std::ranges::any_of(changes_, &OutputChange::needs_history);
}

/// No recording has the past of such a file's rows.
bool PendingReload::reads_new_list(const OutputChange& change) const {
  if (!change.needs_history) return false;
  const Plan alone = record::outputs_of(plan_.internals(), {change.name});
  return std::ranges::any_of(alone.inputs(), [&](const InputUse& input) {
    return input.used && recorded_.listed_inputs.contains(input.name) &&
           !longest_.contains(input.name);
  });
}

void PendingReload::plan_fill(const record::Recording& recording,
                              std::optional<record::Backfill::Options> options) {
  std::vector<OutputChange> fillable = changes_;
  std::erase_if(fillable, std::bind_front(&PendingReload::reads_new_list, this));
  recorded_.fill = record::range_to_fill(plan_.internals(), fillable, longest_, recording,
                                         recording.history_before(recording.segments().size()));
  if (recorded_.fill.outputs.empty() || !options) return;
  Generations generations = generations_of(plan_.internals().recipe.allowed);
  // No number of the old plan may come again, or its operators would be taken for the filled ones.
  std::uint64_t latest = 0;
  for (const auto& [output, generation] : generations_of(old_.plan().internals().recipe.allowed))
    latest = std::max(latest, generation);
  for (const auto& [output, generation] : generations) latest = std::max(latest, generation);
  for (const std::string& output : recorded_.fill.outputs) generations[output] = latest + 1;
  plan_ = reloadable(plan_, generations);
  description_.reset();
  fill_ = std::make_unique<record::Backfill>(
      next_.job(), record::outputs_of(plan_.internals(), recorded_.fill.outputs), recorded_.fill,
      recording, std::move(*options));
}

void PendingReload::drop_fill() {
  if (recorded_.fill.outputs.empty()) return;
  fill_.reset();
  recorded_.fill = {};
  plan_ = next_.plan();
  description_.reset();
}

void PendingReload::check() const {
  for (const OutputChange& change : changes_) {
    if (recorded_.fill.outputs.contains(change.name)) continue;
    if (change.lacks_events) refuse_for_lack_of_events(change.name);
    for (const Member& member : next_.members()) {
      if (member.is_source && change.needed_pasts.contains(member.name))
        member.as<Source>()->check_loss_of_past(change.name);
    }
  }
}

std::string PendingReload::settle(const QueryRun& run, Time now) {
  recorded_.now = now;
  const std::set<std::string> replaced = find_replaced_inputs(run);
  const bool is_as_planned = std::exchange(recorded_.replaced_inputs, replaced) == replaced;
  if (!fill_ || (is_as_planned && !fill_->lacks_events_of(run.graph()))) return {};
  drop_fill();
  return "it began after some events that are still live";
}

const detail::SavedRun& PendingReload::description() {
  if (!description_) description_ = detail::describe_run(plan_.internals());
  return *description_;
}

Reload PendingReload::reload() const {
  return {recorded_.now,
          recorded_.replaced_inputs,
          recorded_.listed_inputs,
          recorded_.moved_outputs,
          true,
          fill_ ? &fill_->graph() : nullptr};
}

std::vector<OutputReport> PendingReload::report() const {
  std::vector<OutputReport> outputs;
  for (const OutputChange& change : changes_)
    outputs.push_back({change, recorded_.fill.outputs.contains(change.name)});
  return outputs;
}

bool PendingReload::has_same_inputs() const {
  const auto is_same = [](const StoredInput& before, const StoredInput& input) {
    return std::tie(before.name, before.fingerprint, before.columns) ==
           std::tie(input.name, input.fingerprint, input.columns);
  };
  return recorded_.replaced_inputs.empty() &&
         std::ranges::equal(old_.stored().inputs, next_.stored().inputs, is_same);
}

}  // namespace whilst::serve
