#pragma once

#include <mutex>

#include "adapters/connectors/file/file_source.hpp"
#include "adapters/connectors/reload/row_schedule.hpp"
#include "adapters/live/context.hpp"
#include "adapters/server/status.hpp"

namespace whilst::serve {

/// An input with `reload`: a file, or a glob, that is read again when it changes.
class ReloadedFile {
 public:
  /// Reads it for the first time, and throws if it cannot.
  ReloadedFile(sql::Declaration declared, SourceContext context);

  const std::string& name() const { return declared_.name.text; }
  const std::vector<std::string>& files() const { return first_.files; }
  sql::BoundInput add_to(Query& query) const;
  const record::InputDescription& describe() const { return first_.description; }

  /// The first rows count as seen at `began`, unless an earlier run has taken them.
  void start(const Context& context, TakenRows taken, Time began);
  /// For a thread that may wait for the disk. It looks at the file if that is due.
  void check();
  /// For the query's thread.
  void advance(Time now);
  const std::optional<RowSchedule>& schedule() const { return schedule_; }
  /// For any thread.
  ReloadStatus status() const;

 private:
  struct Version {
    std::vector<std::string> files;
    std::optional<std::vector<std::string>> header;
    Schema schema;
    std::vector<std::string> time_columns;
    record::InputDescription description;
    Listing rows;
    /// Its bad records.
    std::uint64_t skipped = 0;
    std::string first_skipped{};
  };

  Version read(const Notify& notify) const;
  void check_layout(const FileSource& source) const;
  void reload();
  void count_skipped(const Version& version);
  void count_expired();

  sql::Declaration declared_;
  SourceContext source_context_;
  Duration period_;
  Version first_;
  const Context* context_ = nullptr;
  std::optional<RowSchedule> schedule_;

  Duration due_{};
  /// What the files looked like when they were last read.
  std::string stamp_;
  std::size_t rows_hash_ = 0;

  mutable std::mutex mutex_;
  std::optional<Listing> news_;
  ReloadStatus status_;
};

}  // namespace whilst::serve
