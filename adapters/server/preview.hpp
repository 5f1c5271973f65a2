#pragma once

#include "adapters/server/reload_report.hpp"

namespace whilst::serve {

struct PreviewOptions {
  std::filesystem::path state;
  /// The server's recording, if it has one.
  std::optional<std::filesystem::path> recording;
  /// Then the script is given the flags that the server had.
  bool has_no_flags;
  Notify notify;
};

/// What a server on that state would do with the script, as of its last checkpoint. It changes
/// nothing, and the server may be running.
ReloadReport preview_reload(const SourceText& script, const Bindings& bindings,
                            const PreviewOptions& options);

/// The job of the script that a state folder has, with its paths relative to that folder. Throws
/// QueryError if it can no longer be planned.
std::unique_ptr<ServedJob> job_of(const SavedServer& saved, const std::filesystem::path& folder,
                                  const Extensions& extensions, ServedJob::Options options);

}  // namespace whilst::serve
