#include "engine/state/spilled_runs.hpp"

#include <algorithm>

#include "engine/data/order.hpp"
#include "engine/state/saved_state.hpp"

namespace whilst {

void SpilledRuns::Run::append(const Batch& rows, std::size_t rows_in_block) {
  Packer packer;
  for (std::size_t first = 0; first < rows.size(); first += rows_in_block) {
    const Batch block = rows.slice(first, std::min(rows_in_block, rows.size() - first));
    packer.bytes().clear();
    SavedTable(block).write(packer);
    blocks.push_back({block.starts[0], file->size(), packer.bytes().size()});
    file->append(packer.bytes());
  }
}

Batch SpilledRuns::Run::read(const Block& block) const {
  const std::string bytes = file->read(block.offset, block.bytes);
  Unpacker unpacker(bytes);
  return SavedTable::read(unpacker).events();
}

void SpilledRuns::add(const Batch& rows, std::size_t bytes) {
  const std::size_t rows_in_block = rows.size() * block_bytes_ / bytes + 1;
  runs_.emplace_back(Run{std::make_unique<ScratchFile>(folder_), 0}).append(rows, rows_in_block);
  while (runs_.size() >= kMergedAtOnce &&
         runs_[runs_.size() - kMergedAtOnce].level == runs_.back().level)
    merge_latest(rows_in_block);
}

void SpilledRuns::merge_latest(std::size_t rows_in_block) {
  std::vector<Run> parts(std::make_move_iterator(runs_.end() - kMergedAtOnce),
                         std::make_move_iterator(runs_.end()));
  runs_.erase(runs_.end() - kMergedAtOnce, runs_.end());
  Run merged{std::make_unique<ScratchFile>(folder_), parts.front().level + 1};
  for (Batch rest; !parts.empty();) {
    BatchBuilder loaded;
    if (!rest.empty()) loaded.append(rest);
    take_earliest(parts, loaded);
    const Batch rows = sort_by_start(loaded.share());
    Time unread = kForever;
    for (const Run& part : parts) unread = std::min(unread, part.earliest());
    const auto ready = static_cast<std::size_t>(std::ranges::upper_bound(rows.starts, unread) -
                                                rows.starts.begin());
    merged.append(rows.slice(0, ready), rows_in_block);
    rest = rows.slice(ready, rows.size() - ready);
  }
  runs_.push_back(std::move(merged));
}

void SpilledRuns::take_earliest(std::vector<Run>& runs, BatchBuilder& rows) {
  for (std::size_t count = runs.size(); count > 0; --count) {
    const auto run = std::ranges::min_element(runs, {}, &Run::earliest);
    rows.append(run->read(run->blocks.front()));
    run->blocks.pop_front();
    if (run->blocks.empty()) runs.erase(run);
  }
}

Time SpilledRuns::earliest() const {
  return runs_.empty() ? kForever : std::ranges::min_element(runs_, {}, &Run::earliest)->earliest();
}

void SpilledRuns::read_all(BatchBuilder& rows) const {
  for (const Run& run : runs_) {
    for (const Block& block : run.blocks) rows.append(run.read(block));
  }
}

}  // namespace whilst
