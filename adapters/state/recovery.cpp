#include "adapters/state/recovery.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "adapters/connectors/file/cut_tail.hpp"
#include "engine/runtime/query_run.hpp"
#include "engine/runtime/saved_run.hpp"

namespace whilst::serve {
namespace {

namespace fs = std::filesystem;

/// For each input of the run that was saved, its number in the plan, if that uses it.
std::vector<std::optional<std::size_t>> input_numbers(const Checkpoint& saved, const Plan& plan) {
  std::vector<std::optional<std::size_t>> numbers;
  for (const auto& input : saved.internals().records) {
    const auto use = std::ranges::find(plan.inputs(), input.first, &InputUse::name);
    numbers.emplace_back();
    if (use != plan.inputs().end() && use->used) numbers.back() = use - plan.inputs().begin();
  }
  return numbers;
}

}  // namespace

Recovery::Recovery(StateFolder& folder, ServedScript& script, const ServerOptions& options,
                   Log& log)
    : folder_(folder),
      script_(script),
      options_(options),
      log_(log),
      saved_(std::exchange(folder.found(), std::nullopt)) {
  compare_files();
  if (!saved_) return;
  try {
    plan_ = detail::plan_as_saved(script.plan(), saved_->query->internals());
  } catch (const QueryError& error) {
    if (options.resets_on_change) return;
    throw QueryError(fmt::format(
        "{}: {}\n  To end that query's open events and start afresh, add --on-change reset",
        folder.name(), error.what()));
  }
  const bool is_outdated = detail::lacks_amendments(*plan_, script.plan());
  if (options.resets_on_change && (is_outdated || cannot_go_on_rightly())) plan_.reset();
  if (!is_outdated || !plan_) return;
  log.say(folder.name() +
          ": its state goes on under the plan that saved it, which differs from a new one in empty "
          "windows, in totals, in which outputs skip a bad record, or in keeping alerts open "
          "across a restart; --on-change reset starts "
          "afresh with the new plan");
}

Recovery::Result Recovery::run(RuntimeOptions runtime, Time now) {
  if (!folder_.tear().empty()) log_.say(folder_.tear());
  restore_backlogs();
  const std::uint64_t next_entry = saved_ && !plan_ ? reset(now) : 0;
  std::vector<CutTail> tails;
  if (plan_ && !saved_->has_stopped) {
    for (FileMark& file : files_to_cut()) tails.emplace_back(folder_.disk(), std::move(file));
  }
  script_.files().open(options_.rejects);
  for (const OutputFile& file : script_.files().files()) {
    if (!file.appended_to().empty())
      store::File(folder_.disk(), file.appended_to().parent_path(), O_RDONLY).sync();
  }
  Result result = plan_ ? replay_log(std::move(runtime)) : afresh(next_entry);
  resume_files(result);
  script_.files().flush();
  for (const CutTail& tail : tails) {
    if (const auto notice = tail.keep_what_is_missing()) log_.say(*notice);
  }
  for (const std::string& input : inputs_far_ahead(result.stats)) {
    log_.say(
        fmt::format("input {}: its saved CTI is far ahead of the clock, so its events are late; "
                    "--on-change reset starts afresh",
                    quote(input)));
  }
  return result;
}

/// A clock that was wrong leaves such a CTI behind, and so did a sender in version 1.
std::vector<std::string> Recovery::inputs_far_ahead(const Stats& stats) const {
  const Time far = to_time(options_.clock->now() + std::chrono::hours(1));
  const PlannedQuery& query = script_.plan().internals();
  std::vector<std::string> names;
  for (const InputStats& input : stats.inputs) {
    const bool is_ahead = input.cti > far && input.cti != kForever;
    if (is_ahead && query.specs[query.input_index(input.name)]->is_held_to_clock())
      names.push_back(input.name);
  }
  return names;
}

bool Recovery::cannot_go_on_rightly() const {
  for (const auto& [input, now] : files_) {
    if (now.has_news && (now.has_lost_one || saved_->inputs.at(input).has_ended)) return true;
  }
  Stats stats;
  QueryRun(plan_->internals(), {.restore = saved_->query}).graph().update(stats);
  const auto is_suspended = [](const OutputStats& output) { return !output.suspended.empty(); };
  return !inputs_far_ahead(stats).empty() || std::ranges::any_of(stats.outputs, is_suspended);
}

void Recovery::compare_files() {
  for (const FileSource& source : script_.sources()) {
    // The next run's pipe is taken to hold later events, or the same table.
    const bool is_table = source.options().time == TimeKind::timeless;
    if ((source.is_pipe() && !is_table) || !script_.use_of(source.name()).used) continue;
    const bool is_known = saved_ && saved_->inputs.contains(source.name());
    std::vector<std::string> places =
        source.is_pipe() ? std::vector<std::string>() : source.files();
    std::ranges::replace(places, std::string(kStandardPlace), "/dev/stdin");
    files_[source.name()] =
        (is_known ? saved_->inputs.at(source.name()) : TakenFiles()).compare_with(places);
  }
}

void Recovery::resume_files(Result& result) const {
  std::map<std::string, TakenFiles> before = std::exchange(result.files, {});
  for (const auto& [input, now] : files_) {
    const bool is_known = before.contains(input);
    TakenFiles& taken = result.files[input] = std::move(before[input]);
    if (is_known && taken.has_ended) {
      if (now.has_news) result.unread_inputs.push_back(input);
      continue;
    }
    if (!is_known) {
      const auto stats = std::ranges::find(result.stats.inputs, input, &InputStats::name);
      const bool has_run = stats != result.stats.inputs.end();
      // The input may have been a pipe or a socket until now.
      taken = {.uncounted = has_run && saved_->is_of_version_1 ? result.query.records(input) : 0,
               .has_ended = has_run && stats->cti == kForever};
    }
    taken.go_on_with(is_known ? now : TakenFiles::Comparison{now.files, {}});
    if (!is_known || !now.has_lost_one || !now.has_news) continue;
    log_.say(
        fmt::format("input {}: a file that an earlier run was reading has been replaced, so the "
                    "new one is read from its start",
                    quote(input)));
  }
}

void Recovery::restore_backlogs() {
  std::map<std::string, Outbox::Contents> saved;
  if (saved_) saved = std::move(saved_->webhooks);
  for (const ServedOutput& output : script_.outputs()) {
    if (output.outbox == nullptr) continue;
    auto found = saved.extract(output.name);
    output.outbox->keep_in(folder_, found ? std::move(found.mapped()) : Outbox::Contents());
    if (!found) output.outbox->follow(OpenRecords::of(*output.format));
  }
  for (const auto& [output, outbox] : saved) {
    if (outbox.size() == 0) continue;
    log_.say(fmt::format("output {} is no longer a webhook, so its backlog of {} is dropped",
                         quote(output), count_of(outbox.size(), "record")));
  }
}

/// The marks of the files that are still written to, and are as the checkpoint knew them.
std::vector<FileMark> Recovery::files_to_cut() const {
  std::set<std::string> written;
  for (const FileOutputs::Sink& sink : script_.files().sinks())
    written.insert(resolved(sink.place));
  if (options_.rejects) written.insert(resolved(options_.rejects->text));
  std::vector<FileMark> found;
  for (FileMark file : saved_->files) {
    // The file or the state folder may have been moved without the other.
    for (const std::string& path : written) {
      const bool is_same = fs::path(path).filename() == fs::path(file.path).filename();
      if (is_same && !written.contains(file.path) && file.size > 0) file.path = path;
    }
    if (written.contains(file.path) && file.holds()) {
      script_.files().check_can_append(file.path);
      found.push_back(std::move(file));
      continue;
    }
    log_.say(fmt::format(
        "{}: it {} since the last checkpoint, so the results since then are written again",
        printable(file.path),
        written.contains(file.path) ? "has been rotated or replaced"
                                    : "has ceased to be an output"));
  }
  return found;
}

Recovery::Result Recovery::replay_log(RuntimeOptions runtime) {
  Result result{*saved_->query, true, 0, std::move(saved_->reloads)};
  result.files = std::move(saved_->inputs);
  const auto numbers = input_numbers(result.query, *plan_);
  runtime.restore = result.query;
  std::optional<QueryRun> run;
  std::uint64_t records = 0;
  const auto take = [&](Entry entry) {
    if (!run) run.emplace(plan_->internals(), runtime);
    if (entry.has_input()) {
      if (!numbers.at(entry.input)) return;
      entry.input = *numbers[entry.input];
      const std::string& input = plan_->inputs()[entry.input].name;
      if (result.reloads.contains(input)) result.reloads.at(input).see(entry);
      if (result.files.contains(input)) result.files.at(input).see(entry);
    }
    records += records_in(entry.body);
    run->take_and_work(std::move(entry));
  };
  result.next_entry = folder_.read_log({take, nullptr});
  if (!run && result.query.internals().nodes.empty()) {
    // It is a restart all the same, which undoes what a recording has beyond the log.
    return {afresh(0).query, true, result.next_entry, {}};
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

/// The old query cannot be run, so its open events are found from what its outputs were given.
std::uint64_t Recovery::reset(Time now) {
  std::uint64_t records = 0;
  const auto add_posts = [&](const std::string& name, std::string_view lines) {
    const auto output = std::ranges::find(script_.outputs(), name, &ServedOutput::name);
    if (output != script_.outputs().end() && output->outbox) output->outbox->add(lines);
  };
  const std::uint64_t next_entry =
      folder_.read_log({[&](const Entry& entry) { records += records_in(entry.body); }, add_posts});
  for (const FileMark& file : saved_->files) check_is_not_served(file.path);
  for (const FileMark& file : saved_->files)
    file.end_open_events(folder_.disk(), now, saved_->ctis);
  for (const ServedOutput& output : script_.outputs()) {
    if (output.outbox == nullptr) continue;
    output.outbox->end_open_events(now,
                                   saved_->ctis.try_emplace(output.name, kAlways).first->second);
    output.outbox->follow(OpenRecords::of(*output.format));
  }
  log_.say(folder_.name() +
           ": the query has changed, so its open events are ended, and it starts afresh");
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
      std::make_shared<detail::SavedRun>(detail::describe_run(script_.plan().internals()));
  return {Checkpoint(blank), false, next_entry, {}};
}

}  // namespace whilst::serve
