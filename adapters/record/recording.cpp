#include "adapters/record/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/store/pack_entry.hpp"
#include "engine/text/times.hpp"

namespace whilst::record {
namespace {

using Link = store::SegmentHead::Link;

Recording::Part part_of(const std::filesystem::path& folder, std::string_view stem,
                        std::uint64_t number) {
  const std::filesystem::path file = folder / store::numbered_name(stem, number);
  return {file, number, store::read_head(kRecordingFormat, file)};
}

void check_link(const Recording::Part& part, std::uint64_t reached, const store::SegmentHead& next,
                const Notify& notify) {
  if (next.link == Link::fresh || reached >= next.first.entry) return;
  const std::string file = printable(part.file.string());
  if (next.link == Link::unbroken) throw RunError(file + ": the recording is cut short");
  notify(
      fmt::format("{}: the server then ran unrecorded for a while, before {}, so later results "
                  "may differ from the live ones",
                  file, describe_time(next.first.time, TimeKind::calendar)));
}

}  // namespace

void pack_recorded(const Entry& entry, Packer& out) {
  store::pack_entry(entry, out);
  out(entry.original);
}

Recording::Recording(std::filesystem::path folder) : folder_(std::move(folder)) {
  const std::vector<std::uint64_t> all = store::numbers_in(folder_, kRecordingFormat.stem);
  if (all.empty()) {
    throw RunError(printable(folder_.string()) +
                   ": there is no recording in it; `--record FOLDER` makes one");
  }
  if (const auto carried = store::numbers_in(folder_, kCarriedStem); !carried.empty()) {
    carried_ = part_of(folder_, kCarriedStem, carried.back());
    describe(*carried_);
  }
  for (const std::uint64_t number :
       store::segments_in(folder_, kRecordingFormat, carried_ ? carried_->number : all.front()))
    describe(segments_.emplace_back(part_of(folder_, kRecordingFormat.stem, number)));

  for (std::size_t i = segments_.size() - 1; i > 0; --i) {
    const Part& next = segments_[i];
    if (next.head.link != Link::fresh)
      segments_[i - 1].undone_from = std::min(next.undone_from, next.head.first.entry);
  }
}

void Recording::describe(const Part& part) {
  auto run = RunDescription::from_bytes(part.head.about);
  latest_run_ = {run.is_live, {}, run.threads, run.batch_size, run.has_state};
  for (InputDescription& input : run.inputs) {
    std::erase_if(inputs_, [&](const auto& known) { return same_name(known.name, input.name); });
    if (!input.name.empty()) inputs_.push_back(std::move(input));
  }
}

bool Recording::lacks_beginning() const {
  return !carried_ && segments_.front().head.link != Link::fresh;
}

void Recording::read(const Part& part, const Take& take, const Notify& notify) const {
  const bool is_last = &part == &segments_.back();
  const store::Segment segment(kRecordingFormat, part.file, is_last);
  const auto run = RunDescription::from_bytes(part.head.about);
  std::uint64_t number = part.head.first.entry;
  segment.for_each_block([&](std::string_view block) {
    for (Unpacker in(block); !in.is_done() && number < part.undone_from; ++number) {
      Entry entry = store::unpack_entry(in);
      in(entry.original);
      take(std::move(entry), run);
    }
  });
  if (const std::string tear = segment.tear(); !tear.empty()) notify(tear);
  const bool is_carried = carried_ && &part == &*carried_;
  if (!is_last && !is_carried && number < part.undone_from)
    check_link(part, number, segments_[part.number - segments_.front().number + 1].head, notify);
}

}  // namespace whilst::record
