#include "adapters/server/preview.hpp"

#include <fmt/core.h>

#include "engine/text/wording.hpp"

namespace whilst::serve {

std::unique_ptr<ServedJob> job_of(const SavedServer& saved, const std::filesystem::path& folder,
                                  const Extensions& extensions, ServedJob::Options options) {
  const auto stored = Unpacker(saved.script).take<StoredScript>();
  options.stored = &stored;
  options.plan.optimize = stored.optimize;
  options.notify = [](const std::string& /*said_when_it_ran*/) {};
  options.generations = generations_of(saved.query->internals().rewrites);
  try {
    return std::make_unique<ServedJob>(stored.source(folder), stored.bindings(extensions), options);
  } catch (const QueryError& error) {
    throw QueryError(fmt::format(
        "the script that saved the state cannot be planned, so nothing can be kept of it: {}\n"
        "  To end its open events and start afresh, add --on-change reset",
        error.what()));
  }
}

ReloadReport preview_reload(const SourceText& script, const Bindings& bindings,
                            const PreviewOptions& options) {
  const SavedServer saved = read_checkpoint(options.state);
  if (saved.script.empty()) {
    throw QueryError(
        printable(options.state.string()) +
        ": an earlier release saved it, without its script; start once with that script first");
  }
  const auto old = job_of(saved, script.folder, bindings.extensions, {{}, false, nullptr});
  const ServedJob next(
      script, options.has_no_flags ? old->stored().bindings(bindings.extensions) : bindings,
      {.plan = {old->stored().optimize},
       .has_http = false,
       .notify = options.notify,
       .generations = generations_of(saved.query->internals().rewrites)});
  const Plan old_plan = detail::plan_as_saved(old->plan(), saved.query->internals());
  const QueryRun run(old_plan.internals(),
                     {.restore = saved.query, .internal = {.is_reloadable = true}});

  PendingReload pending(*old, next, true, to_time(now()));
  pending.look_at(run);
  if (options.recording) pending.plan_fill(record::Recording(*options.recording), std::nullopt);
  pending.check();
  ReloadReport report{pending.report(), next.plan().time_kind()};
  for (auto& [change, is_filled] : report.outputs) {
    if (is_filled || !change.needs_history) change.warm_up = {};
  }
  return report;
}

}  // namespace whilst::serve
