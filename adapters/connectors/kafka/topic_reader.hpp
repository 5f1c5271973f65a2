#pragma once

#include <functional>

#include "adapters/connectors/kafka/bound.hpp"
#include "adapters/connectors/kafka/partition_reader.hpp"
#include "adapters/io/descriptor.hpp"

namespace whilst::kafka {

/// Gives a topic's messages in order of time, as far as each partition's own order allows.
///
/// It goes in *rounds*. Each asks the brokers where the partitions end, and merges them up to
/// there. So a message is given only when no earlier one can be waiting elsewhere, and a partition
/// with nothing new holds up no other.
class TopicReader {
 public:
  using Clock = std::chrono::steady_clock;

  struct Options {
    Topic topic;
    /// Whether there is only one round, which waits for no open transaction.
    bool is_bounded;
    std::optional<Bound> since{};
    std::optional<Bound> until{};
    /// With no `since`, it begins at the offsets of this consumer group, as far as that has any.
    std::optional<std::string> group{};
    /// If not empty, it goes on from these in place of all that.
    Marks marks{};
    /// Sees the messages before they are merged, and may change their `progress`. If it throws
    /// Unavailable, it is shown them again.
    std::function<void(std::span<Message>)> prepare{};
    /// If set, it is told of each gap in the offsets, which is then no error.
    std::function<void(const std::string&)> on_gap{};
    /// Of the messages that are fetched ahead, though each partition has room for one fetch.
    std::size_t most_bytes = std::size_t{32} << 20U;
  };

  explicit TopicReader(Options options);

  /// Appends up to so many messages, and waits only for requests. Throws RunError for a gap.
  void take(std::vector<Message>& messages, std::size_t most);
  /// It becomes readable when there may be more to take.
  int descriptor() const { return wake_up_.number(); }

  bool has_ended() const { return options_.is_bounded && caught_up_to_.has_value(); }
  /// Of a topic that is not bounded, once a round has begun.
  TopicId topic_id() const { return id_; }
  /// Of the next message of each partition.
  Offsets offsets() const;
  /// The partitions that have yet to reach the end of this round.
  std::vector<PartitionId> unfinished() const;
  /// How many offsets are left of this round.
  std::uint64_t lag() const;
  /// All that had been written by then has been taken.
  std::optional<Clock::time_point> caught_up_to() const { return caught_up_to_; }
  /// Why it cannot go on, or nothing.
  const std::string& problem() const { return problem_; }
  /// Throws that once it has lasted for longer than a run waits.
  void check_patience() const;

 private:
  struct Partition {
    std::unique_ptr<PartitionReader> reader;
    /// Of this round.
    std::int64_t end = 0;
    /// The offsets of the last messages that `prepare` and `is_left_out` have seen.
    std::int64_t prepared = -1;
    std::int64_t admitted = -1;
    /// How many messages in a row have been past the time of `until`.
    std::size_t beyond = 0;

    bool is_finished() const { return reader->next_offset() >= end; }
  };

  Clock::duration time_stuck() const { return Clock::now() - moved_at_; }
  void take_or_throw(std::vector<Message>& messages, std::size_t most);
  bool is_round_due();
  void begin_round();
  void check_identity();
  void add_partitions(const Offsets& ends);
  Offsets first_offsets(const Offsets& ends);
  void start(PartitionId id, Mark from);
  Message* peek(Partition& partition);
  Message* next_of(Partition& partition);
  bool is_left_out(Partition& partition, const Message& message) const;
  void pass_gap(Partition& partition);
  void tell_of_gap(const std::string& gap) const;
  void look_into_wait(const Partition& partition);

  Options options_;
  Descriptor wake_up_;
  /// It asks the questions, which on the other's connections would queue behind the fetches.
  Client scout_;
  std::optional<Client> fetcher_;
  std::vector<Partition> partitions_;
  TopicId id_;
  Clock::time_point next_check_of_id_;
  bool is_in_round_ = false;
  bool has_moved_ = false;
  Clock::time_point round_began_;
  std::optional<Clock::time_point> caught_up_to_;
  Clock::time_point moved_at_ = Clock::now();
  Clock::time_point next_try_;
  std::string problem_;
};

}  // namespace whilst::kafka
