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

Entry unpack_recorded(Unpacker& in) {
  Entry entry = store::unpack_entry(in);
  in(entry.original);
  return entry;
}

Recording::Recording(std::filesystem::path folder) : folder_(std::move(folder)) {
  const std::vector<std::uint64_t> all = store::numbers_in(folder_, kRecordingFormat.stem);
  if (all.empty()) {
    throw RunError(printable(folder_.string()) +
                   ": there is no recording in it; `--record FOLDER` makes one");
  }
  if (const auto carried = store::numbers_in(folder_, kCarriedStem); !carried.empty()) {
    carried_ = part_of(folder_, kCarriedStem, carried.back());
    describe(*carried_, nullptr);
  }
  for (const std::uint64_t number :
       store::segments_in(folder_, kRecordingFormat, carried_ ? carried_->number : all.front())) {
    Part part = part_of(folder_, kRecordingFormat.stem, number);
    describe(part, segments_.empty() ? nullptr : &segments_.back());
    segments_.push_back(std::move(part));
  }
  find_reloads();

  for (std::size_t i = segments_.size() - 1; i > 0; --i) {
    const Part& next = segments_[i];
    if (next.head.link != Link::fresh)
      segments_[i - 1].undone_from = std::min(next.undone_from, next.head.first.entry);
  }
}

void Recording::describe(Part& part, const Part* before) {
  if (before != nullptr && before->head.about == part.head.about) {
    part.run = before->run;
    return;
  }
  part.run = std::make_shared<RunDescription>(RunDescription::from_bytes(part.head.about));
  for (const InputDescription& input : part.run->inputs) {
    std::erase_if(inputs_, [&](const auto& known) { return same_name(known.name, input.name); });
    if (!input.name.empty()) inputs_.push_back(input);
  }
}

/// A restart says which revision its state had, and so undoes the reloads after that one.
void Recording::find_reloads() {
  std::vector<std::uint64_t> revisions(segments_.size());
  std::uint64_t most = UINT64_MAX;
  for (std::size_t i = segments_.size(); i-- > 0;) {
    most = revisions[i] = std::min(most, segments_[i].run->revision);
    if (segments_[i].head.link == Link::fresh) most = UINT64_MAX;
  }
  for (std::size_t i = segments_.size() - 1; i > 0; --i) {
    Part& part = segments_[i];
    if (part.head.link == Link::fresh) continue;
    part.is_reload = revisions[i] != revisions[i - 1];
    std::set<std::string>& superseded = segments_[i - 1].superseded = part.superseded;
    for (const InputDescription& input : part.run->inputs) {
      if (part.is_reload && input.source == InputDescription::Source::files &&
          part.run->reload.replaced_inputs.contains(input.name))
        superseded.insert(input.name);
    }
  }
}

const InputDescription* Recording::find(const std::string& input) const {
  for (const InputDescription& own : inputs_) {
    // Most of a file's rows came at the beginning.
    const bool is_file = own.source == InputDescription::Source::files ||
                         own.source == InputDescription::Source::reloaded_file;
    if (same_name(own.name, input) && !(is_file && lacks_beginning())) return &own;
  }
  return nullptr;
}

std::span<const Recording::Part> Recording::history_before(std::size_t segment) const {
  std::size_t first = segment - 1;
  while (first > 0 && segments_[first].head.link != Link::fresh) --first;
  return std::span(segments_).subspan(first, segment - first);
}

bool Recording::lacks_beginning() const {
  return !carried_ && segments_.front().head.link != Link::fresh;
}

void Recording::read(const Part& part, const Take& take, const Notify& notify, std::uint64_t first,
                     std::uint64_t past) const {
  const bool is_last = &part == &segments_.back();
  const store::Segment segment(kRecordingFormat, part.file, is_last);
  past = std::min(past, part.undone_from);
  std::uint64_t number = part.head.first.entry;
  segment.for_each_block([&](std::string_view block) {
    for (Unpacker in(block); !in.is_done() && number < past; ++number) {
      Entry entry = unpack_recorded(in);
      if (number >= first) take(std::move(entry), *part.run);
    }
  });
  if (const std::string tear = segment.tear(); !tear.empty()) notify(tear);
  const bool is_carried = carried_ && &part == &*carried_;
  if (!is_last && !is_carried && number < past)
    check_link(part, number, segments_[part.number - segments_.front().number + 1].head, notify);
}

}  // namespace whilst::record
