#pragma once

#include <chrono>
#include <map>
#include <set>

#include "adapters/connectors/follow/tail.hpp"
#include "adapters/job/places.hpp"

namespace whilst {

/// Where a followed input has come to.
struct FollowPosition {
  /// Each file has a number, which stays when its name changes.
  std::map<std::uint64_t, Bookmark> files{};
  /// A rotated file that was last written no later than this is not new.
  Time since = kAlways;

  auto fields() { return std::tie(files, since); }
};

/// Keeps a tail on each file that matches a pattern, and on each that rotation has made of those.
class FollowedFiles {
 public:
  using Clock = std::chrono::steady_clock;
  struct Followed {
    Tail tail;
    Clock::time_point last_grew = Clock::now();
    /// It can no longer be found. It is forgotten once its last record is taken.
    bool is_gone = false;
  };
  using MakeTail = std::function<Tail(Bookmark)>;

  FollowedFiles(std::string pattern, const FollowPosition& from, MakeTail make_tail, Notify notify);

  /// Looks for new files, and for those that were renamed, copied, truncated or removed.
  void scan();
  std::map<std::uint64_t, Followed>& all() { return all_; }
  Time since() const { return since_; }
  /// The numbers of those that it has forgotten since this was last called.
  std::vector<std::uint64_t> take_forgotten() { return std::exchange(forgotten_, {}); }

  // As of the last scan.
  std::uint64_t unread_bytes() const { return unread_bytes_; }
  /// Why something is not being read, or nothing.
  const std::string& problem() const { return problem_; }

 private:
  struct Found {
    FileStatus status;
    /// The matching name that it has, or had before it was rotated.
    std::string name;
  };
  using Listing = std::map<std::string, Found>;

  Listing list() const;
  void forget_the_gone();
  void look_after(Followed& followed, const Listing& listing);
  static std::map<std::string, FileStatus> files_near(const Bookmark& mark, const Listing& listing);
  bool find_again(Tail& tail, const Listing& listing);
  Bookmark start_of(const std::string& name) const;
  void follow_if_new(const std::string& path, const Found& found);
  bool is_copy(const LogFile& file);
  void attempt(const std::function<void()>& step);

  std::string pattern_;
  MakeTail make_tail_;
  Notify notify_;
  std::map<std::uint64_t, Followed> all_;
  Time since_;
  /// Before the first scan: when the last file that was taken in had been written.
  std::optional<Time> stopped_at_;
  /// The inodes that have a tail, and the packed files that one was found in. Two may claim one,
  /// until the tail that has lost its file finds that out.
  std::multiset<std::uint64_t> claimed_;
  std::size_t open_ = 0;
  std::vector<std::uint64_t> forgotten_;
  std::uint64_t next_number_ = 0;
  std::uint64_t unread_bytes_ = 0;
  std::string problem_;
};

/// The regular files that the name or glob stands for now, but for packed ones.
std::vector<std::string> files_to_follow(const std::string& pattern);

}  // namespace whilst
