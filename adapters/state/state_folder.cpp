#include "adapters/state/state_folder.hpp"

#include <fmt/core.h>

#include "adapters/store/pack_entry.hpp"

namespace whilst::serve {
namespace {

constexpr StoredFormat kCheckpointFormat{"checkpoint", "WHILSTST", 2};
constexpr StoredFormat kPostsFormat{"webhook's backlog", "WHILSTWH", 1};
constexpr const char* kCheckpointName = "checkpoint";
constexpr std::string_view kPostsStem = "posts";

enum class Item : std::uint8_t { entry, posts };

}  // namespace

StateFolder::StateFolder(store::Disk& disk, const std::filesystem::path& path)
    : folder_(disk, path) {
  if (const auto posts = store::numbers_in(path, kPostsStem); !posts.empty())
    next_posts_ = posts.back() + 1;
  if (!std::filesystem::exists(path / kCheckpointName)) {
    segments_ = store::numbers_in(path, kLogFormat.stem);
    check_is_new();
    return;
  }
  load();
  first_entry_ = found_->entry;
  segments_ = store::segments_in(path, kLogFormat, found_->segment);
  read_log({});
  tear_ = store::Segment(kLogFormat, segment_file(segments_.back()), true).tear();
  for (const auto& [output, outbox] : found_->webhooks) {
    for (const auto& [number, count] : outbox.files) read_posts(number);
  }
}

void StateFolder::load() {
  const std::filesystem::path file = folder_.path() / kCheckpointName;
  const std::string bytes = store::read_part(file);
  store::blame_file(file, [&] {
    FrameReader frames(kCheckpointFormat, bytes);
    Unpacker head(frames.next());
    found_ = head.take<SavedServer>();
    found_->is_of_version_1 = head.is_done();
    if (!head.is_done()) head(found_->inputs);
    found_->query = Checkpoint::from_bytes(std::string_view(bytes).substr(frames.offset()));
  });
  for (FileMark& mark : found_->files) mark.path = resolved(folder_.path() / mark.path);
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
  store::pack_entry(entry, out(Item::entry));
}

std::string StateFolder::pack_posts(const std::string& output, std::string_view lines) {
  return pack(Item::posts, output, lines);
}

std::uint64_t StateFolder::read_log(const Reader& reader) const {
  std::uint64_t next = first_entry_;
  const auto read_item = [&](Unpacker& in) {
    if (in.take<Item>() == Item::posts) {
      const auto [output, lines] = in.take<std::pair<std::string, std::string_view>>();
      if (reader.on_posts) reader.on_posts(output, lines);
      return;
    }
    Entry entry = store::unpack_entry(in);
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

std::size_t StateFolder::save(SavedServer saved) {
  for (FileMark& file : saved.files) {
    file.sync(disk());
    file.path = std::filesystem::path(file.path).lexically_relative(resolved(folder_.path()));
  }
  std::string head = heading_of(kCheckpointFormat);
  append_frame(pack(saved, saved.inputs), head);
  const std::string query = saved.query->to_bytes();
  folder_.put(kCheckpointName, std::array<std::string_view, 2>{head, query});
  remove_needless(saved);
  return head.size() + query.size();
}

void StateFolder::remove_needless(const SavedServer& saved) const {
  for (const std::uint64_t number : store::numbers_in(folder_.path(), kLogFormat.stem)) {
    if (number < saved.segment) folder_.remove(segment_file(number).filename());
  }
  std::set<std::uint64_t> needed;
  for (const auto& [output, outbox] : saved.webhooks) {
    for (const auto& [number, count] : outbox.files) needed.insert(number);
  }
  for (const std::uint64_t number : store::numbers_in(folder_.path(), kPostsStem)) {
    if (number < saved.next_posts && !needed.contains(number))
      folder_.remove(store::numbered_name(kPostsStem, number));
  }
}

std::uint64_t StateFolder::put_posts(const Outbox::Posts& posts) {
  std::string bytes = heading_of(kPostsFormat);
  append_frame(pack(posts), bytes);
  const std::uint64_t number = next_posts_++;
  folder_.put(store::numbered_name(kPostsStem, number), bytes);
  return number;
}

Outbox::Posts StateFolder::read_posts(std::uint64_t number) const {
  const std::filesystem::path file = folder_.path() / store::numbered_name(kPostsStem, number);
  const std::string bytes = store::read_part(file);
  return store::blame_file(file, [&] {
    return Unpacker(FrameReader(kPostsFormat, bytes).next()).take<Outbox::Posts>();
  });
}

}  // namespace whilst::serve
