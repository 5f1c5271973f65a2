#include "adapters/state/state_folder.hpp"

#include <fmt/core.h>

#include "adapters/store/pack_entry.hpp"

namespace whilst::serve {
namespace {

constexpr StoredFormat kCheckpointFormat{"checkpoint", "WHILSTST", 2};
constexpr StoredFormat kBlobFormat{"connector's blob", "WHILSTWH", 1};
constexpr const char* kCheckpointName = "checkpoint";
/// Webhooks were the first to have any.
constexpr std::string_view kBlobStem = "posts";

enum class Item : std::uint8_t { entry, note, position };

}  // namespace

StateFolder::StateFolder(store::Disk& disk, const std::filesystem::path& path)
    : folder_(disk, path) {
  if (const auto blobs = store::numbers_in(path, kBlobStem); !blobs.empty())
    next_blob_ = blobs.back() + 1;
  if (!std::filesystem::exists(path / kCheckpointName)) {
    segments_ = store::numbers_in(path, kLogFormat.stem);
    check_is_new();
    return;
  }
  found_ = read_checkpoint(path);
  first_entry_ = found_->entry;
  segments_ = store::segments_in(path, kLogFormat, found_->segment);
  read_log({});
  tear_ = store::Segment(kLogFormat, segment_file(segments_.back()), true).tear();
  for (const auto& [name, part] : found_->parts) {
    for (const std::uint64_t number : part.blobs) read_blob(number);
  }
}

SavedServer read_checkpoint(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kCheckpointName;
  const std::string bytes = store::read_part(file);
  return store::blame_file(file, [&] {
    FrameReader frames(kCheckpointFormat, bytes);
    const std::string_view head = frames.next();
    const auto query = Checkpoint::from_bytes(std::string_view(bytes).substr(frames.offset()));
    SavedServer saved =
        frames.version() == 1 ? migrate_version_1(head, query) : Unpacker(head).take<SavedServer>();
    saved.query = query;
    return saved;
  });
}

/// A crash at the very first start leaves empty segments, and no checkpoint.
void StateFolder::check_is_new() const {
  for (const std::uint64_t number : segments_) {
    const store::Segment segment(kLogFormat, segment_file(number), true);
    bool is_empty = segment.head().first.entry == 0;
    segment.for_each_block([&](std::string_view /*block*/) { is_empty = false; });
    if (!is_empty) throw RunError(fmt::format("{}/{}: it is missing", name(), kCheckpointName));
  }
}

std::filesystem::path StateFolder::segment_file(std::uint64_t number) const {
  return folder_.path() / store::numbered_name(kLogFormat.stem, number);
}

void StateFolder::pack_entry(const Entry& entry, Packer& out) {
  if (!entry.position.empty()) out(Item::position, entry.position);
  store::pack_entry(entry, out(Item::entry));
}

std::string StateFolder::pack_note(const std::string& output, std::string_view note) {
  return pack(Item::note, output, note);
}

std::uint64_t StateFolder::read_log(const Reader& reader) const {
  std::uint64_t next = first_entry_;
  const auto read_item = [&](Unpacker& in) {
    const auto item = in.take<Item>();
    if (item == Item::note) {
      const auto [output, note] = in.take<std::pair<std::string, std::string_view>>();
      if (reader.on_note) reader.on_note(output, note);
      return;
    }
    // A position is followed by its entry.
    const auto position = item == Item::position
                              ? in.take<std::pair<std::string_view, Item>>().first
                              : std::string_view();
    Entry entry = store::unpack_entry(in);
    entry.position = position;
    ++next;
    if (reader.on_entry) reader.on_entry(std::move(entry));
  };
  for (const std::uint64_t number : segments_) {
    const store::Segment segment(kLogFormat, segment_file(number), number == segments_.back());
    if (segment.head().first.entry != next) {
      throw RunError(printable(segment_file(number).string()) +
                     ": the write-ahead log before it is cut short");
    }
    segment.for_each_block([&](std::string_view block) {
      for (Unpacker in(block); !in.is_done();) read_item(in);
    });
  }
  return next;
}

std::uint64_t StateFolder::start_log(store::LogWriter::Options options, store::Mark first) {
  folder_.tidy();
  if (!segments_.empty())
    store::Segment(kLogFormat, segment_file(segments_.back()), true).finish(disk());
  const std::uint64_t number = segments_.empty() ? 1 : segments_.back() + 1;
  log_.emplace(folder_, std::move(options), number,
               store::SegmentHead{store::SegmentHead::Link::restart, first});
  return number;
}

std::size_t StateFolder::save(const SavedServer& saved) {
  for (const auto& [name, part] : saved.parts) {
    if (part.prepare) part.prepare();
  }
  std::string head = heading_of(kCheckpointFormat);
  append_frame(pack(saved), head);
  const std::string query = saved.query->to_bytes();
  folder_.put(kCheckpointName, std::array<std::string_view, 2>{head, query});
  for (const auto& [name, part] : saved.parts) {
    if (part.commit) part.commit();
  }
  remove_needless(saved);
  return head.size() + query.size();
}

void StateFolder::remove_needless(const SavedServer& saved) const {
  for (const std::uint64_t number : store::numbers_in(folder_.path(), kLogFormat.stem)) {
    if (number < saved.segment) folder_.remove(segment_file(number).filename());
  }
  std::set<std::uint64_t> needed;
  for (const auto& [name, part] : saved.parts) needed.insert(part.blobs.begin(), part.blobs.end());
  for (const std::uint64_t number : store::numbers_in(folder_.path(), kBlobStem)) {
    if (number < saved.next_blob && !needed.contains(number))
      folder_.remove(store::numbered_name(kBlobStem, number));
  }
}

std::uint64_t StateFolder::put_blob(std::string_view bytes) {
  std::string framed = heading_of(kBlobFormat);
  append_frame(bytes, framed);
  const std::uint64_t number = next_blob_++;
  folder_.put(store::numbered_name(kBlobStem, number), framed);
  return number;
}

std::string StateFolder::read_blob(std::uint64_t number) const {
  const std::filesystem::path file = folder_.path() / store::numbered_name(kBlobStem, number);
  const std::string bytes = store::read_part(file);
  return store::blame_file(file,
                           [&] { return std::string(FrameReader(kBlobFormat, bytes).next()); });
}

}  // namespace whilst::serve
