#pragma once

#include "adapters/connectors/file/cut_tail.hpp"
#include "adapters/connectors/file/file_outputs.hpp"
#include "adapters/job/checkpointed.hpp"
#include "adapters/job/open_records.hpp"
#include "adapters/store/disk.hpp"

namespace whilst {

/// How far an output file had been written at a checkpoint.
struct FileMark {
  /// It is stored relative to the state folder, so that the two may be moved together.
  std::string path;
  std::uint64_t size = 0;
  /// Of the bytes just before that, to tell whether it is still the same file.
  std::uint64_t checksum = 0;
  /// With no records yet: one for each of its outputs that writes edges, by the output's name.
  std::map<std::string, OpenRecords> edges{};
  /// Not stored. It is there from `of` on, so that the file can be synced whatever its name.
  std::shared_ptr<const Descriptor> descriptor{};

  /// Of each regular file. They have been flushed.
  static std::vector<FileMark> of(const FileOutputs& outputs);

  void sync(store::Disk& disk) const;
  /// Whether the file has not been rotated or replaced since.
  bool holds() const;
  /// Adds an end edge for each event that is open in the file. `ctis` go by the outputs' names.
  void end_open_events(store::Disk& disk, Time now, const std::map<std::string, Time>& ctis) const;

  auto fields() { return std::tie(path, size, checksum, edges); }
};

/// Gives the files of a job's outputs, and its rejects, each record exactly once.
class FileMarks : public Checkpointed {
 public:
  /// `rejects` is their place, if they have one.
  FileMarks(FileOutputs& outputs, std::optional<std::string> rejects)
      : outputs_(&outputs), rejects_(std::move(rejects)) {}

  void restore(const Start& start) override;
  void reset(Time now, const std::map<std::string, Time>& ctis) override;
  void recover_note(std::string_view note) override;
  void roll_back() override;
  void recovered(const Stats& stats) override;
  Snapshot snapshot() override;

  /// Before a reload writes to them: a note of the files that the next outputs add, by which a
  /// crash can take that back. Empty if there are none.
  std::string note_on_new_files(const FileOutputs& next) const;
  /// After it. The earlier outputs have been flushed.
  void switch_to(FileOutputs& next);

 private:
  std::vector<FileMark> files_to_cut() const;

  FileOutputs* outputs_;
  std::optional<std::string> rejects_;
  StateStore* store_ = nullptr;
  Notify notify_;
  std::vector<FileMark> saved_;
  /// Those that a reload has opened since the checkpoint, and those that one has left.
  std::vector<FileMark> added_;
  std::vector<FileMark> left_;
  std::vector<CutTail> tails_;
};

}  // namespace whilst
