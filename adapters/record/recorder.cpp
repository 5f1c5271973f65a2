#include "adapters/record/recorder.hpp"

#include <algorithm>

namespace whilst::record {
namespace {

constexpr std::size_t kMostSegmentBytes = std::size_t{8} << 20U;
/// A limit is kept by dropping whole segments, so there are at least so many within it.
constexpr int kSegmentsInLimit = 8;

}  // namespace

Recorder::Recorder(store::Disk& disk, RecordOptions options, bool is_live)
    : options_(std::move(options)), folder_(disk, options_.folder) {
  if (store::numbers_in(folder_.path(), kRecordingFormat.stem).empty()) return;
  const Recording earlier(folder_.path());
  if (!is_live || !earlier.latest_run().is_live) {
    throw RunError(printable(folder_.path().string()) +
                   ": there is a recording in it already, and only a server can add to a server's");
  }
  next_segment_ = earlier.segments().back().number + 1;
  last_segment_.emplace(kRecordingFormat, earlier.segments().back().file, true);
}

Recorder::~Recorder() {
  try {
    if (writer_) writer_->sync();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a run that needed it has been told.
  }
}

void Recorder::start(Start start) {
  folder_.tidy();
  if (last_segment_) {
    if (const std::string tear = last_segment_->tear(); !tear.empty()) start.notify(tear);
    last_segment_->finish(folder_.disk());
    last_segment_.reset();
  }
  const auto [bytes, age] = options_.limits;
  store::LogWriter::Options writing{
      .format = kRecordingFormat,
      .level = 1,
      .period = std::chrono::seconds(1),
      .most_pending = start.most_pending,
      .segment_bytes = std::min(kMostSegmentBytes, bytes.value_or(SIZE_MAX) / kSegmentsInLimit),
      .segment_age = age ? *age / kSegmentsInLimit : Duration::max(),
      .on_error = std::move(start.on_error)};
  if (bytes || age) {
    // A segment ends with the block that fills it.
    writing.on_new_segment = [this, room = writing.segment_bytes * 3 / 2] {
      trim(folder_, options_.limits, room);
    };
  }
  using Link = store::SegmentHead::Link;
  writer_.emplace(folder_, std::move(writing), next_segment_,
                  store::SegmentHead{start.is_restart ? Link::restart : Link::fresh, start.first,
                                     start.run.to_bytes()});
  inputs_ = std::move(start.run.inputs);
  next_entry_ = start.first.entry;
  most_copied_ = 2 * start.most_pending;
}

void Recorder::note(const Entry& entry) {
  Entry recorded = entry;
  if (auto* events = std::get_if<EventBatch>(&recorded.body)) {
    // A replay decodes the rest from the copies. A reloaded file's lifetimes are not in those.
    const bool has_own_times =
        inputs_[entry.input].source == InputDescription::Source::reloaded_file;
    events->columns.clear();
    *events = has_own_times ? *events : EventBatch{.lines = events->lines};
  } else if (auto* bad = std::get_if<Entry::BadRecord>(&recorded.body)) {
    bad->remainder = {};
  }
  packer_.bytes().clear();
  pack_recorded(recorded, packer_);
  const std::scoped_lock lock(mutex_);
  writer_->append(packer_.bytes(), {next_entry_++, entry.time});
  if (copied_ && copied_->append(packer_.bytes()).size() > most_copied_) copied_.reset();
}

void Recorder::switch_to(RunDescription run, Time now) {
  const std::scoped_lock lock(mutex_);
  writer_->begin_segment({next_entry_, now}, [](std::uint64_t /*segment*/) {}, run.to_bytes());
  inputs_ = std::move(run.inputs);
}

std::uint64_t Recorder::begin_copying() {
  const std::scoped_lock lock(mutex_);
  copied_.emplace();
  return next_entry_;
}

std::optional<std::string> Recorder::take_copied() {
  const std::scoped_lock lock(mutex_);
  return copied_ ? std::exchange(copied_, "") : std::nullopt;
}

void Recorder::end_copying() {
  const std::scoped_lock lock(mutex_);
  copied_.reset();
}

}  // namespace whilst::record
