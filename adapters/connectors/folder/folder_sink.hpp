#pragma once

#include "adapters/connectors/folder/partitioned_files.hpp"
#include "adapters/job/job.hpp"

namespace whilst {

/// A run's output that is a folder. It is written beside that, and takes its place at `commit`.
class FolderSink : public Sink {
 public:
  /// Throws if the folder holds anything that a run has not written, or an input's files.
  FolderSink(sql::Declaration declared, OutputFormat format, const Job& job);
  FolderSink(const FolderSink&) = delete;
  FolderSink& operator=(const FolderSink&) = delete;
  ~FolderSink() override;

  const OutputFormat& format() const { return format_; }
  Subscriber subscriber() override;

  void open(std::optional<std::size_t> memory_limit);
  /// Everything that can fail for lack of space happens here.
  void close();
  void commit();

 private:
  OutputFormat format_;
  FolderLayout layout_;
  std::filesystem::path target_;
  store::Disk disk_;
  /// It holds the new folder until the commit, and then the old one.
  std::optional<store::Folder> staging_;
  std::optional<PartitionedFiles> files_;
};

}  // namespace whilst
