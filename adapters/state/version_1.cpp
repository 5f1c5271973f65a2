
#include "adapters/connectors/file/file_marks.hpp"
#include "adapters/connectors/file/taken_files.hpp"
#include "adapters/connectors/reload/row_schedule.hpp"
#include "adapters/connectors/webhook/outbox.hpp"
#include "adapters/state/state_folder.hpp"
#include "engine/runtime/saved_run.hpp"

namespace whilst::serve {

/// Each connector's bytes are as they were then, in what is now version 1 of its part.
SavedServer migrate_version_1(std::string_view frame, const Checkpoint& query) {
  SavedServer saved;
  std::vector<FileMark> files;
  std::map<std::string, TakenRows> reloads;
  std::map<std::string, Outbox::Contents> webhooks;
  Unpacker{frame}(saved.segment, saved.entry, saved.has_stopped, files, reloads, webhooks,
                  saved.ctis, saved.next_blob);
  saved.parts["files/"] = {.bytes = pack(files)};
  for (const auto& [input, rows] : reloads) saved.parts["reload/" + input] = {.bytes = pack(rows)};
  for (const auto& [output, outbox] : webhooks)
    saved.parts["webhook/" + output] = outbox.snapshot();
  for (const auto& [input, records] : query.internals().records)
    saved.parts["file/" + input] = {.bytes = pack(TakenFiles::Position{.uncounted = records})};
  return saved;
}

}  // namespace whilst::serve
