#include "adapters/connectors/file/file_merge.hpp"

namespace whilst {

FileMerge::FileMerge(std::span<const std::string> files, const RecordFile::Setup& setup,
                     Decoder& decoder, AddedFields& added, Options options)
    : setup_(setup), decoder_(decoder), added_(added), options_(std::move(options)) {
  RecordFile::Setup glance = setup;
  glance.on_read = nullptr;
  for (const std::string& place : files) {
    Time first = kAlways;
    if (options_.by_time) {
      RecordFile file(place, glance, decoder.fields(), &added);
      if (file.next()) first = decoder.progress_of(file.record()).value_or(kAlways);
    }
    turns_.emplace(first, parts_.size());
    ctis_[{kAlways, parts_.size()}];
    parts_.push_back({place});
  }
}

bool FileMerge::advance(std::size_t part) {
  auto& [place, file, cti] = parts_[part];
  if (!file) file = std::make_unique<RecordFile>(place, setup_, decoder_.fields(), &added_);
  if (file->next()) return true;
  options_.on_end(*file);
  file.reset();
  ctis_.erase({cti, part});
  return false;
}

void FileMerge::queue(std::size_t part) {
  const Part& next = parts_[part];
  turns_.emplace(
      options_.by_time ? decoder_.progress_of(next.file->record()).value_or(kAlways) : next.cti,
      part);
}

const TextRecord* FileMerge::next() {
  for (;;) {
    if (current_ && advance(*current_)) queue(*current_);
    current_.reset();
    if (turns_.empty()) return nullptr;
    const std::size_t part = turns_.top().second;
    turns_.pop();
    if (!parts_[part].file && !advance(part)) continue;
    current_ = part;
    const TextRecord& record = parts_[part].file->record();
    if (options_.share_cti || !record.problem.empty() || is_event(record)) return &record;
    if (const TextRecord* cti = pass_cti(part)) return cti;
  }
}

const TextRecord* FileMerge::pass_cti(std::size_t part) {
  const TextRecord& record = parts_[part].file->record();
  const std::optional<Time> cti = decoder_.progress_of(record);
  if (!cti) return &record;
  Time& own = parts_[part].cti;
  if (*cti > own) {
    ctis_.erase({own, part});
    own = *cti;
    ctis_[{own, part}] = {record.cells[kCtiSlot].kind, std::string(record.cells[kCtiSlot].text)};
  }
  const auto& [least, cell] = *ctis_.begin();
  cti_record_ = record;

  cti_record_.cells[kCtiSlot] = {cell.first, cell.second};
  return least.first == kAlways ? nullptr : &cti_record_;
}

}  // namespace whilst
