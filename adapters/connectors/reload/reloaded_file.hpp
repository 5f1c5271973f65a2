#pragma once

#include <mutex>

#include "adapters/connectors/file/file_source.hpp"
#include "adapters/connectors/reload/row_schedule.hpp"
#include "adapters/job/places.hpp"
#include "adapters/live/context.hpp"

namespace whilst::serve {

struct ReloadStatus {
  std::uint64_t reloads = 0;
  /// Rows that were over when they were first seen.
  std::uint64_t expired = 0;
  /// Bad records in the file as it was last read.
  std::uint64_t skipped = 0;
  std::uint64_t failures = 0;
  /// Why the file cannot be read as it is now, or nothing.
  std::string problem{};
};

/// An input with `reload`: a file, or a glob, that is read again when it changes.
class ReloadedFile : public Source, Checkpointed {
 public:
  /// Reads it for the first time, and throws if it cannot.
  ReloadedFile(sql::Declaration declared, SourceContext context);

  bool reads(const std::string& file) const override { return is_among(file, first_.files); }
  sql::BoundInput add_to(Query& query) override;
  record::InputDescription describe() const override { return first_.description; }
  Checkpointed* state() override { return this; }

  void connect(Context& context) override { context_ = &context; }
  /// The first rows count as seen when the server began, unless an earlier run has taken them.
  void start() override;
  void see_clock(Time now) override;
  void retire() override { schedule_.reset(); }
  void tick() override;
  void report(Report& report) override;

 private:
  struct Version {
    std::vector<std::string> files;
    std::optional<std::vector<std::string>> header;
    Schema schema;
    std::vector<sql::TimeColumn> time_columns;
    record::InputDescription description;
    Listing rows;
    /// Its bad records.
    std::uint64_t skipped = 0;
    std::string first_skipped{};
  };

  void restore(const Start& start) override;
  void reset(Time /*now*/, const std::map<std::string, Time>& /*ctis*/) override { taken_ = {}; }
  void see(const Entry& entry) override { taken_.see(entry); }
  Snapshot snapshot() override;

  /// For a thread that may wait for the disk. It looks at the file if that is due.
  void check();
  Version read(const Notify& notify) const;
  void check_layout(const FileInput& source) const;
  void reload();
  void count_skipped(const Version& version);
  void count_expired();

  SourceContext source_context_;
  Duration period_;
  Version first_;
  const Context* context_ = nullptr;
  TakenRows taken_;
  std::optional<RowSchedule> schedule_;

  std::atomic<bool> is_checking_ = false;
  Duration due_{};
  /// What the files looked like when they were last read.
  std::string stamp_;
  std::size_t rows_hash_ = 0;

  mutable std::mutex mutex_;
  std::optional<Listing> news_;
  ReloadStatus status_;
};

}  // namespace whilst::serve
