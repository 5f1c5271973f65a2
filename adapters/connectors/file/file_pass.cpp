#include "adapters/connectors/file/file_pass.hpp"

namespace whilst {

FilePass::FilePass(Options options, DecoderTarget target)
    : options_(std::move(options)),
      decoder_(options_.decoding, std::move(target)),
      added_(options_.added.following(options_.decoding.conventions)) {
  for (const ComputedTime& time : added_.times) {
    for (const std::string& field : time.needs()) decoder_.fields().share(field);
  }
  if (options_.files.size() > 1) {
    merge_.emplace(options_.files, *options_.setup, decoder_, added_, options_.merging);
  } else if (options_.only_file != nullptr) {
    options_.only_file->rewind(decoder_.fields(), added_);
  } else {
    options_.only_file =
        &own_file_.emplace(options_.files[0], *options_.setup, decoder_.fields(), &added_);
  }
}

PulledSource::Outcome FilePass::send_more() {
  using enum PulledSource::Outcome;
  if (send_split() || send_records()) return sent;
  if (merge_) return ended;
  if (!options_.only_file->ended()) return blocked;
  options_.merging.on_end(*options_.only_file);
  return ended;
}

/// Splits that soon stop have cost more than they gave, so it then waits longer for the next try.
bool FilePass::send_split() {
  constexpr std::size_t kSplitsThatPay = 16;
  constexpr std::size_t kMostPatience = 1024;
  if (!splits_) {
    if (options_.pool == nullptr || current_file() == nullptr || ++steady_steps_ <= patience_)
      return false;
    steady_steps_ = splits_sent_ = 0;
    splits_ = SplitReader::start({*options_.pool, *current_file(), decoder_, added_,
                                  options_.decoding.conventions, options_.batch_size, until(),
                                  !merge_ || merge_->takes_any_record()});
  }
  if (splits_ && splits_->send_next()) {
    ++splits_sent_;
    return true;
  }
  splits_.reset();
  patience_ = splits_sent_ < kSplitsThatPay ? std::min(2 * patience_, kMostPatience) : 2;
  return false;
}

bool FilePass::send_block() {
  RecordFile* const file = current_file();
  if (file == nullptr || !decoder_.takes_blocks() || !file->parser().may_have_block()) return false;
  return file->next_block(block_, options_.batch_size, [&](RecordBlock& block) {
    return decoder_.add(block, file->record().file, until());
  });
}

bool FilePass::send_records() {
  // Long records make a batch end sooner.
  constexpr std::size_t kBatchBytes = std::size_t{4} << 20U;
  for (std::size_t bytes = 0; decoder_.unsent() < options_.batch_size && bytes < kBatchBytes;) {
    if (send_block()) return true;
    const RecordFile* const before = current_file();
    const TextRecord* record = nullptr;
    if (merge_) record = merge_->next();
    if (!merge_ && options_.only_file->next()) record = &options_.only_file->record();
    if (record == nullptr) break;
    if (current_file() != before) steady_steps_ = 0;
    if (decoder_.add(*record)) return true;
    if (decoder_.unsent() > 0) bytes += record->text.size();
  }
  const bool has_events = decoder_.unsent() > 0;
  decoder_.send();
  return has_events;
}

}  // namespace whilst
