#include "adapters/connectors/follow/followed_files.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "adapters/io/glob.hpp"
#include "adapters/io/transcoder.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

namespace fs = std::filesystem;

/// With more files than this, none stays open while it has nothing to read.
constexpr std::size_t kMostKeptOpen = 64;
/// A backlog in more files than this is read the oldest first.
constexpr std::size_t kMostOpen = 256;
/// A file that has lost its name may still be written to for a while.
constexpr auto kLastLineTime = std::chrono::seconds(2);
constexpr auto kOpenTime = std::chrono::seconds(30);
/// A packed copy may be dated a little before the last that was read of its original.
constexpr Time kCopyingTime = 60 * kSecond;

std::vector<std::string> paths_beside(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  std::vector<std::string> paths;
  std::error_code unlisted;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, unlisted))
    paths.push_back(folder / entry.path().filename());
  return paths;
}

/// Whether it is what rotation adds to a name, as in app.log.1 and app.log-20260101.gz.
bool is_rotation_suffix(std::string_view text) {
  static const RE2 form(R"([-._]\d[-\d._T]*(\.gz|\.zst)?)");
  return RE2::FullMatch({text.data(), text.size()}, form);
}

/// Whether the first could be a rotated copy of the second.
bool is_named_after(std::string_view copy, std::string_view original) {
  const std::size_t name = original.rfind('/') + 1;
  return copy.rfind('/') + 1 == name &&
         copy.starts_with(original.substr(0, original.find('.', name + 1)));
}

bool may_be_copy(const std::string& path, const FileStatus& status, const Bookmark& mark,
                 bool is_listed) {
  const Time slack = mark.offset > 0 ? kCopyingTime : 0;
  return !mark.head.empty() && (!is_packed(path) || status.modified + slack > mark.modified) &&
         (is_listed || is_named_after(path, mark.name) ||
          (!mark.target.empty() && is_named_after(path, mark.target)));
}

}  // namespace

std::vector<std::string> files_to_follow(const std::string& pattern) {
  std::vector<std::string> paths =
      FileStatus::of(pattern) ? std::vector{pattern} : glob_matches(pattern);
  std::erase_if(paths, [](const auto& path) { return is_packed(path) || !FileStatus::of(path); });
  return paths;
}

FollowedFiles::FollowedFiles(std::string pattern, const FollowPosition& from, MakeTail make_tail,
                             Notify notify)
    : pattern_(std::move(pattern)),
      make_tail_(std::move(make_tail)),
      notify_(std::move(notify)),
      since_(from.since),
      stopped_at_(from.since) {
  for (const auto& [number, mark] : from.files) {
    all_.emplace(number, Followed{make_tail_(mark)});
    stopped_at_ = std::max(*stopped_at_, mark.modified);
    next_number_ = number + 1;
  }
}

FollowedFiles::Listing FollowedFiles::list() const {
  Listing listing;
  std::set<std::string, std::less<>> names;
  std::map<fs::path, std::string> one_in_each_folder;
  const auto add = [&](const std::string& path, std::string_view name) {
    if (const auto status = FileStatus::of(path))
      listing.try_emplace(path, Found{*status, std::string(name)});
  };
  for (const std::string& path : files_to_follow(pattern_)) add(*names.insert(path).first, path);
  for (const auto& [number, followed] : all_) names.insert(followed.tail.mark().name);
  for (const std::string& name : names) one_in_each_folder[fs::path(name).parent_path()] = name;
  for (const auto& [folder, one] : one_in_each_folder) {
    for (const std::string& path : paths_beside(one)) {
      for (std::size_t at = 0; (at = path.find_first_of("-._", at + 1)) != std::string::npos;) {
        const std::string_view name = std::string_view(path).substr(0, at);
        if (names.contains(name) && is_rotation_suffix(path.substr(at))) add(path, name);
      }
    }
  }
  return listing;
}

void FollowedFiles::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const RunError& error) {
    problem_ = error.what();
  }
}

void FollowedFiles::forget_the_gone() {
  for (auto entry = all_.begin(); entry != all_.end();) {
    Followed& followed = entry->second;
    if (!followed.is_gone || followed.tail.peek(0) != nullptr) {
      ++entry;
      continue;
    }
    since_ = std::max(since_, followed.tail.mark().modified);
    forgotten_.push_back(entry->first);
    entry = all_.erase(entry);
  }
}

void FollowedFiles::scan() {
  const std::string told = std::exchange(problem_, {});
  Listing listing;
  attempt([&] { listing = list(); });
  claimed_.clear();
  unread_bytes_ = open_ = 0;
  forget_the_gone();
  for (auto& [number, followed] : all_) {
    if (!followed.is_gone) claimed_.insert(followed.tail.mark().inode);
    if (followed.tail.file() != nullptr) ++open_;
  }
  for (auto& entry : all_) attempt([&] { look_after(entry.second, listing); });
  // The older first, since records with no time of their own are taken in that order.
  std::multimap<Time, const Listing::value_type*> by_age;
  for (const auto& entry : listing) by_age.emplace(entry.second.status.modified, &entry);
  for (const auto& aged : by_age)
    attempt([&] { follow_if_new(aged.second->first, aged.second->second); });
  stopped_at_.reset();
  if (all_.empty() && problem_.empty())
    problem_ = printable(pattern_) + ": there is no such file yet";
  if (!problem_.empty() && problem_ != told) notify_(problem_);
}

void FollowedFiles::look_after(Followed& followed, const Listing& listing) {
  Tail& tail = followed.tail;
  const Bookmark& mark = tail.mark();
  const std::optional<FileStatus> at_path = FileStatus::of(mark.path);
  const bool is_in_place = at_path && at_path->inode == mark.inode;
  const auto quiet_for = [&] { return Clock::now() - followed.last_grew; };
  const bool is_rotated = !is_in_place || mark.path != mark.name;
  if (followed.is_gone) return;
  const bool is_unchanged =
      is_in_place && at_path->size == mark.offset && at_path->modified == mark.modified;
  if (tail.file() == nullptr && (is_unchanged || (is_in_place && open_++ >= kMostOpen))) return;
  if ((tail.file() == nullptr || !tail.check()) && !find_again(tail, listing)) {
    if (mark.path == mark.name && mark.offset > 0 && (stopped_at_ || is_in_place)) {
      notify_(
          fmt::format("{} has been {}, and no copy is beside it; if it had a line {}, that and any "
                      "later ones are lost",
                      printable(mark.name), is_in_place ? "truncated" : "replaced", mark.line));
    }
    claimed_.extract(mark.inode);
    followed.is_gone = true;
    tail.end_last_line();
    return;
  }
  const FileStatus status = tail.file()->status();
  unread_bytes_ += tail.unread_bytes(status);
  if (tail.is_behind(status)) {
    followed.last_grew = Clock::now();
    return;
  }
  if (is_rotated && quiet_for() > kLastLineTime) tail.end_last_line();
  if (tail.peek(0) != nullptr) return;
  if (is_packed(mark.path)) {
    followed.is_gone = true;
    tail.end_last_line();
  }
  tail.rest(status);
  if (all_.size() > kMostKeptOpen || quiet_for() > kOpenTime) tail.detach();
}

/// Those that are listed, and those beside the marked file or the target of its link.
std::map<std::string, FileStatus> FollowedFiles::files_near(const Bookmark& mark,
                                                            const Listing& listing) {
  std::map<std::string, FileStatus> nearby;
  for (const auto& [path, found] : listing) nearby.emplace(path, found.status);
  for (const std::string& known :
       std::set{mark.path, mark.target.empty() ? mark.path : mark.target}) {
    for (const std::string& path : paths_beside(known)) {
      if (const auto status = FileStatus::of(path)) nearby.insert_or_assign(path, *status);
    }
  }
  return nearby;
}

/// By its inode, or else as a copy: one that continues it, or one that it was read beyond.
bool FollowedFiles::find_again(Tail& tail, const Listing& listing) {
  const Bookmark mark = tail.mark();
  const auto go_on_in = [&](const std::string& path, const FileStatus& status,
                            bool may_be_shorter) {
    LogFile file(path);
    const bool is_shorter = file.status().size < mark.offset || mark.offset == 0;
    if (!file.continues(mark) && !(may_be_shorter && is_shorter && file.begins_like(mark)))
      return false;
    tail.attach(std::move(file));
    claimed_.extract(mark.inode);
    claimed_.insert(status.inode);
    return true;
  };
  const std::optional<FileStatus> at_path = FileStatus::of(mark.path);
  if (at_path && at_path->inode == mark.inode && go_on_in(mark.path, *at_path, false)) return true;
  std::map<std::string, FileStatus> nearby = files_near(mark, listing);
  for (const auto& [path, status] : nearby) {
    if (status.inode == mark.inode && !is_packed(path) &&
        (!mark.head.empty() || listing.contains(path)) && go_on_in(path, status, false))
      return true;
  }
  std::erase_if(nearby, [&](const auto& file) {
    return claimed_.contains(file.second.inode) ||
           !may_be_copy(file.first, file.second, mark, listing.contains(file.first));
  });
  for (const bool wants_packed : {false, true}) {
    for (const bool may_be_shorter : {false, true}) {
      const auto goes_on = [&](const auto& file) {
        return is_packed(file.first) == wants_packed &&
               go_on_in(file.first, file.second, may_be_shorter);
      };
      if (std::ranges::any_of(nearby, goes_on)) return true;
    }
  }
  return false;
}

/// A writer does not know that its file was truncated, and so writes no new header.
Bookmark FollowedFiles::start_of(const std::string& name) const {
  Bookmark start{.name = name, .modified = since_};
  std::error_code unknown;
  if (fs::is_symlink(name, unknown)) start.target = fs::canonical(name, unknown);
  for (const auto& [number, followed] : all_) {
    const Bookmark& earlier = followed.tail.mark();
    if (earlier.name == name && !earlier.header.empty()) start.header = earlier.header;
  }
  return start;
}

void FollowedFiles::follow_if_new(const std::string& path, const Found& found) {
  if (claimed_.contains(found.status.inode)) return;
  if (path != found.name && found.status.modified <= since_) return;
  // Only while nobody was looking can a file have been both written and packed unseen.
  if (is_packed(path) && found.status.modified <= stopped_at_.value_or(kForever)) return;
  if (open_ >= kMostOpen && !is_packed(path)) return;
  LogFile file(path);
  if (claimed_.contains(file.status().inode) || is_copy(file)) return;
  Tail& tail =
      all_.emplace(next_number_++, Followed{make_tail_(start_of(found.name))}).first->second.tail;
  tail.attach(std::move(file));
  tail.check();
  claimed_.insert(tail.mark().inode);
  unread_bytes_ += found.status.size;
  ++open_;
}

/// Rotation by copying makes one a moment before it truncates the original.
bool FollowedFiles::is_copy(const LogFile& file) {
  const std::uint64_t size = file.status().size;
  const std::size_t checked = std::min<std::uint64_t>(size, Bookmark::kCheckedBytes);
  return std::ranges::any_of(all_, [&](auto& entry) {
    const Bookmark& mark = entry.second.tail.mark();
    if (entry.second.is_gone || file.path() == mark.name || !is_named_after(file.path(), mark.path))
      return false;
    if (size == 0) return true;
    if (!file.begins_like(mark)) return false;
    const LogFile original(mark.path);
    return original.read(size - checked, checked) == file.read(size - checked, checked) ||
           !original.continues(mark);
  });
}

}  // namespace whilst
