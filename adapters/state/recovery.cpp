#include "adapters/state/recovery.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "adapters/job/stored_script.hpp"
#include "engine/runtime/query_run.hpp"
#include "engine/runtime/saved_run.hpp"

namespace whilst::serve {
namespace {

/// How an input of the run that was saved goes on.
struct LoggedInput {
  /// In the plan.
  std::optional<std::size_t> number{};
  /// Of the log, if it has other columns than the plan.
  std::optional<Schema> schema{};
};

std::vector<LoggedInput> logged_inputs(const SavedServer& saved, const Plan& plan) {
  const auto script =
      saved.script.empty() ? StoredScript() : Unpacker(saved.script).take<StoredScript>();
  std::vector<LoggedInput> inputs;
  for (const auto& [name, records] : saved.query->internals().records) {
    LoggedInput& input = inputs.emplace_back();
    const auto use = std::ranges::find(plan.inputs(), name, &InputUse::name);
    if (use == plan.inputs().end() || (!use->used && script.inputs.empty())) continue;
    input.number = use - plan.inputs().begin();
    const StoredInput* stored = script.input(name);
    if (stored != nullptr && stored->schema() != use->schema) input.schema = stored->schema();
  }
  return inputs;
}

}  // namespace

Recovery::Recovery(StateFolder& folder, Plan plan, std::span<const Participant> participants,
                   Options options, Log& log)
    : folder_(folder),
      new_plan_(std::move(plan)),
      participants_(participants),
      options_(std::move(options)),
      log_(log),
      saved_(std::exchange(folder.found(), std::nullopt)) {
  restore_participants();
  if (!saved_) return;
  try {
    plan_ = detail::plan_as_saved(new_plan_, saved_->query->internals());
  } catch (const QueryError& error) {
    if (options_.resets_on_change) return;
    throw QueryError(fmt::format(
        "{}: {}{}\n  To end that query's open events and start afresh, add --on-change reset",
        folder.name(), error.what(),
        saved_->script.empty() ? "\n  An earlier release saved it, without its script, so a change "
                                 "needs one start with that script first"
                               : ""));
  }
  if (options_.resets_on_change) {
    why_reset_ = reason_to_reset();
    if (!why_reset_.empty()) plan_.reset();
  } else if (detail::lacks_amendments(*plan_, new_plan_)) {
    log.say(
        folder.name() +
        ": its state goes on under the plan that saved it, which differs from a new one in empty "
        "windows, in totals, in which outputs skip a bad record, or in keeping alerts open across "
        "a restart; "
        "--on-change reset starts afresh with the new plan");
  }
}

void Recovery::restore_participants() {
  for (const Participant& each : participants_) {
    auto part =
        saved_ ? saved_->parts.extract(each.key) : decltype(SavedServer::parts)::node_type();
    if (part && part.mapped().version > each.state->version())
      throw RunError(fmt::format("{}: its part {} has a later format; use a newer Whilst",
                                 folder_.name(), quote(each.key)));
    each.state->restore(
        {folder_, std::bind_front(&Log::say, &log_), part ? &part.mapped() : nullptr});
  }
}

Recovery::Result Recovery::run(RuntimeOptions runtime) {
  if (!folder_.tear().empty()) log_.say(folder_.tear());
  const std::uint64_t next_entry = saved_ && !plan_ ? reset() : 0;
  if (plan_ && !saved_->has_stopped) roll_back();
  options_.open_outputs();
  Result result = plan_ ? replay_log(std::move(runtime)) : afresh(next_entry);
  if (plan_) result.revision = saved_->revision;
  for (const Participant& each : participants_) each.state->recovered(result.stats);
  if (saved_) {
    for (const auto& [key, part] : saved_->parts) options_.on_orphan(key, part, folder_);
  }
  for (const std::string& input : inputs_far_ahead(result.stats)) {
    log_.say(
        fmt::format("input {}: its saved CTI is far ahead of the clock, so its events are late; "
                    "--on-change reset starts afresh",
                    quote(input)));
  }
  return result;
}

void Recovery::roll_back() {
  const auto pass_on = [&](const std::string& name, std::string_view note) {
    const auto owner = std::ranges::find(participants_, name, &Participant::notes);
    if (owner != participants_.end()) owner->state->recover_note(note);
  };
  folder_.read_log({nullptr, pass_on});
  for (const Participant& each : participants_) each.state->roll_back();
}

/// A clock that was wrong leaves such a CTI behind, and so did a sender in version 1.
std::vector<std::string> Recovery::inputs_far_ahead(const Stats& stats) const {
  const Time far = options_.now + Duration(std::chrono::hours(1)).count();
  const PlannedQuery& query = new_plan_.internals();
  std::vector<std::string> names;
  for (const InputStats& input : stats.inputs) {
    const bool is_ahead = input.cti > far && input.cti != kForever;
    if (is_ahead && query.specs[query.input_index(input.name)]->is_held_to_clock())
      names.push_back(input.name);
  }
  return names;
}

/// Though the query is the same.
std::string Recovery::reason_to_reset() const {
  if (detail::lacks_amendments(*plan_, new_plan_)) return "the plan has changed";
  for (const Participant& each : participants_) {
    if (std::string reason = each.state->reason_to_reset(); !reason.empty()) return reason;
  }
  Stats stats;
  QueryRun(plan_->internals(), {.restore = saved_->query}).graph().update(stats);
  for (const OutputStats& output : stats.outputs) {
    if (!output.suspended.empty()) return fmt::format("output {} is suspended", quote(output.name));
  }
  return inputs_far_ahead(stats).empty() ? "" : "a CTI is far ahead of the clock";
}

Recovery::Result Recovery::replay_log(RuntimeOptions runtime) {
  Result result{*saved_->query, true, 0};
  const std::vector<LoggedInput> inputs = logged_inputs(*saved_, *plan_);
  runtime.restore = result.query;
  std::optional<QueryRun> run;
  std::uint64_t records = 0;
  const auto take = [&](Entry entry) {
    if (!run) run.emplace(plan_->internals(), runtime);
    if (entry.has_input()) {
      const auto& [number, schema] = inputs.at(entry.input);
      if (!number) return;
      entry.input = *number;
      const InputUse& use = plan_->inputs()[*number];
      if (schema) fit_columns(entry.body, *schema, use.schema);
      for (const Participant& each : participants_) {
        if (each.input == use.name) each.state->see(entry);
      }
    }
    records += records_in(entry.body);
    run->take_and_work(std::move(entry));
  };
  result.next_entry = folder_.read_log({take, nullptr});
  if (!run && result.query.internals().nodes.empty()) {
    // It is a restart all the same, which undoes what a recording has beyond the log.
    return {afresh(0).query, true, result.next_entry};
  }
  // The new log has the inputs' numbers of this plan, so the checkpoint must list them so too.
  if (!run) run.emplace(plan_->internals(), runtime);
  result.query = run->checkpoint();
  run->graph().update(result.stats);
  log_.say(saved_->has_stopped
               ? fmt::format("{}: going on from the last stop", folder_.name())
               : fmt::format("{}: recovered from the last checkpoint, and {} in the log",
                             folder_.name(), count_of(records, "record")));
  return result;
}

std::uint64_t Recovery::reset() {
  std::uint64_t records = 0;
  const auto pass_on = [&](const std::string& output, std::string_view note) {
    const auto sink = std::ranges::find(participants_, output, &Participant::notes);
    if (sink != participants_.end()) sink->state->see_note(note);
  };
  const std::uint64_t next_entry =
      folder_.read_log({[&](const Entry& entry) { records += records_in(entry.body); }, pass_on});
  for (const Participant& each : participants_) each.state->reset(options_.now, saved_->ctis);
  log_.say(fmt::format("{}: {}, so its open events are ended, and it starts afresh", folder_.name(),
                       why_reset_));
  if (records > 0) {
    log_.say(
        fmt::format("{}: the old query did not stop cleanly, so the results of its last {} may "
                    "not all have been written",
                    folder_.name(), count_of(records, "record")));
  }
  return next_entry;
}

Recovery::Result Recovery::afresh(std::uint64_t next_entry) const {
  const auto blank =
      std::make_shared<detail::SavedRun>(detail::describe_run(new_plan_.internals()));
  return {Checkpoint(blank), false, next_entry};
}

}  // namespace whilst::serve
