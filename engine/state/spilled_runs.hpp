#pragma once

#include <deque>
#include <memory>

#include "engine/data/batch.hpp"
#include "engine/store/scratch_file.hpp"

namespace whilst {

/// Runs of rows on disk, each in order of start and cut into blocks.
class SpilledRuns {
 public:
  /// Merging so many takes a block or two of each in memory.
  static constexpr std::size_t kMergedAtOnce = 32;

  SpilledRuns(std::string folder, std::size_t block_bytes)
      : folder_(std::move(folder)), block_bytes_(block_bytes) {}

  /// The rows are in order, and take about `bytes` in memory.
  void add(const Batch& rows, std::size_t bytes);
  /// The least start. kForever if there are no rows.
  Time earliest() const;
  /// Removes as many blocks as there are runs, those that begin earliest.
  void take_earliest(BatchBuilder& rows) { take_earliest(runs_, rows); }
  /// Copies all of them.
  void read_all(BatchBuilder& rows) const;

 private:
  struct Block {
    Time first;
    std::uint64_t offset;
    std::size_t bytes;
  };
  struct Run {
    std::unique_ptr<ScratchFile> file;
    /// How often its rows have been merged.
    int level;
    std::deque<Block> blocks{};

    Time earliest() const { return blocks.front().first; }
    void append(const Batch& rows, std::size_t rows_in_block);
    Batch read(const Block& block) const;
  };

  static void take_earliest(std::vector<Run>& runs, BatchBuilder& rows);
  void merge_latest(std::size_t rows_in_block);

  std::string folder_;
  std::size_t block_bytes_;
  std::vector<Run> runs_;  // None is empty, and their levels never rise.
};

}  // namespace whilst
