#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "adapters/serve/open_records.hpp"

namespace whilst::serve {

class StateFolder;

/// The records that a webhook has yet to take, in order. The query's thread adds to it, and the
/// network's takes from it.
class Backlog {
 public:
  struct Post {
    std::string body;
    std::string key;

    std::size_t bytes() const { return sizeof(Post) + body.size() + key.size(); }
    auto fields() { return std::tie(body, key); }
  };
  using Posts = std::deque<Post>;

  /// All that a checkpoint has of it.
  struct Contents {
    Posts oldest;
    /// The number of each file that comes next, and how many posts it has.
    std::deque<std::pair<std::uint64_t, std::size_t>> files;
    Posts newest;
    /// How often each recent record has come, by its hash, in two generations.
    std::unordered_map<std::string, std::uint64_t> seen;
    std::unordered_map<std::string, std::uint64_t> seen_before;
    /// One, if the output writes edges and there is a state folder.
    std::vector<OpenRecords> open;

    std::size_t size() const;
    auto fields() { return std::tie(oldest, files, newest, seen, seen_before, open); }
  };

  Backlog(std::string output, std::size_t most_bytes)
      : output_(std::move(output)), most_bytes_(most_bytes) {}

  /// From now on, what is past the limit waits in the folder.
  void keep_in(StateFolder& folder, Contents contents);
  /// Replaces what it knows of open events.
  void follow(const std::optional<OpenRecords>& open);
  Contents contents() const;

  /// Whole lines. They are held until `release` is given the result.
  std::uint64_t add(std::string_view lines);
  void release(std::uint64_t added);
  /// Adds and releases the end edges of the events that are open.
  void end_open_events(Time now, Time cti);

  /// One at a time. It is still in the backlog, until it is `done` or `put_back`.
  std::optional<Post> take();
  void done();
  void put_back();

  std::size_t size() const;
  /// Drops the oldest records while it is past its limit, and returns how many.
  std::uint64_t trim();

 private:
  std::string key_of(std::string_view record);
  void push(Post post);
  void refill();
  void pop();

  std::string output_;
  std::size_t most_bytes_;
  StateFolder* folder_ = nullptr;

  mutable std::mutex mutex_;
  Contents contents_;
  std::optional<Post> taken_;
  std::size_t oldest_bytes_ = 0;
  std::size_t newest_bytes_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t released_ = 0;
};

}  // namespace whilst::serve
