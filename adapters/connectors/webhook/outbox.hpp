#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "adapters/formats/reject_line.hpp"
#include "adapters/job/checkpointed.hpp"
#include "adapters/job/open_records.hpp"
#include "adapters/net/http_client.hpp"

namespace whilst::serve {

/// The records that a webhook has yet to take, in order. The query's thread adds to it, and the
/// webhook's takes from it. Neither holds up any other thread while it uses the disk.
class Outbox : public Checkpointed {
 public:
  struct Post {
    std::string body;
    std::string key;

    std::size_t bytes() const { return sizeof(Post) + body.size() + key.size(); }
    auto fields() { return std::tie(body, key); }
  };
  using Posts = std::deque<Post>;
  /// Posts are numbered as they are taken.
  using Number = std::uint64_t;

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
    Snapshot snapshot() const;
    auto fields() { return std::tie(oldest, files, newest, seen, seen_before, open); }
  };

  /// `open` is set if the output writes edges.
  Outbox(std::string output, std::size_t most_bytes, std::optional<OpenRecords> open)
      : output_(std::move(output)), most_bytes_(most_bytes), blank_(std::move(open)) {}

  /// From now on, what is past the limit waits in the folder.
  void restore(const Start& start) override;
  void see_note(std::string_view lines) override { add(lines); }
  /// Adds and releases the end edges of the events that are open.
  void reset(Time now, const std::map<std::string, Time>& ctis) override;
  Snapshot snapshot() override;

  /// Whole lines. They are held until `release` is given the result.
  std::uint64_t add(std::string_view lines);
  void release(std::uint64_t added);

  /// Whether `take` has a post to give. It has none while too many that were taken are left.
  bool has_next() const;
  /// The post is still in the outbox, and its reference valid, until it is `done` or given up.
  std::optional<Number> take();
  const Post& taken(Number number) const;
  void done(Number number);
  /// A checkpoint has the post until `take_given_up` has passed it on.
  void give_up(Number number, std::string reason, net::HttpAnswer answer);

  /// Not counting what has been given up.
  std::size_t size() const;
  /// Gives up the oldest posts while it is past its limit, and returns how many.
  std::uint64_t trim();
  /// Once nothing takes from it, and if it is not kept in a folder.
  void give_up_all(const std::string& reason);
  std::vector<Undelivered> take_given_up();

 private:
  void follow_afresh();
  std::string key_of(std::string_view record);
  void push(Post post, std::unique_lock<std::mutex>& lock);
  void refill(std::unique_lock<std::mutex>& lock);
  bool can_take() const;
  Post pop();
  void give_up(Post post, std::string reason, net::HttpAnswer answer = {});

  std::string output_;
  std::size_t most_bytes_;
  std::optional<OpenRecords> blank_;
  StateStore* folder_ = nullptr;

  mutable std::mutex mutex_;
  Contents contents_;
  std::map<Number, Post> taken_;
  std::vector<Undelivered> given_up_;
  /// Meanwhile `newest` is being written to a file, and is not to be touched.
  bool is_spilling_ = false;
  Number next_number_ = 0;
  std::size_t taken_bytes_ = 0;
  std::size_t oldest_bytes_ = 0;
  std::size_t newest_bytes_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t released_ = 0;
};

/// The posts in a snapshot that no outbox has taken.
std::vector<Undelivered> abandon_outbox(const std::string& output, const Snapshot& saved,
                                        StateStore& store);

}  // namespace whilst::serve
