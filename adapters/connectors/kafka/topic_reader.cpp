#include "adapters/connectors/kafka/topic_reader.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "engine/text/times.hpp"

namespace whilst::kafka {
namespace {

using namespace std::chrono_literals;

/// Rounds are so far apart while messages come, and while none does.
constexpr auto kBusyPause = 25ms;
constexpr auto kQuietPause = 250ms;
constexpr std::size_t kMostBytesAtOnce = std::size_t{1} << 20U;

Properties scouting(const TopicReader::Options& options) {
  // What an open transaction has written lies before the end that an uncommitted reader is told.
  Properties needed = {
      {"isolation.level", options.is_bounded ? "read_committed" : "read_uncommitted"},
      {"allow.auto.create.topics", "false"}};
  if (options.group) needed["group.id"] = *options.group;
  return needed;
}

}  // namespace

TopicReader::TopicReader(Options options)
    : options_(std::move(options)),
      wake_up_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      scout_(options_.topic, {}, scouting(options_)),
      id_(options_.marks.empty() ? 0 : options_.marks.begin()->second.topic) {}

void TopicReader::take(std::vector<Message>& messages, std::size_t most) {
  eventfd_t unused = 0;
  ::eventfd_read(wake_up_.number(), &unused);
  if (has_ended() || (!problem_.empty() && Clock::now() < next_try_)) return;
  try {
    take_or_throw(messages, most);
  } catch (const Unavailable& error) {
    problem_ = error.what();
    next_check_of_id_ = {};
    next_try_ = Clock::now() + kQuietPause;
  }
}

void TopicReader::take_or_throw(std::vector<Message>& messages, std::size_t most) {
  if (!options_.is_bounded && Clock::now() >= next_check_of_id_) check_identity();
  if (!is_in_round_ && !is_round_due()) return;
  if (!is_in_round_) begin_round();
  using Head = std::pair<Time, Partition*>;
  std::vector<Head> heads;
  // False if its next message has yet to come.
  const auto add_head = [&](Partition& partition) {
    const Message* next = next_of(partition);
    if (next == nullptr) return partition.is_finished();
    heads.emplace_back(next->progress, &partition);
    std::ranges::push_heap(heads, std::greater());
    return true;
  };
  const auto awaited = std::ranges::find_if_not(partitions_, add_head);
  if (awaited != partitions_.end()) {
    look_into_wait(*awaited);
    return;
  }
  problem_.clear();
  has_moved_ = true;
  moved_at_ = Clock::now();
  for (std::size_t bytes = 0; !heads.empty();) {
    if (messages.size() >= most || bytes >= kMostBytesAtOnce) return;
    std::ranges::pop_heap(heads, std::greater());
    Partition& first = *heads.back().second;
    heads.pop_back();
    bytes += messages.emplace_back(first.reader->pop()).text().size();
    if (!add_head(first)) return;
  }
  is_in_round_ = false;
  caught_up_to_ = round_began_;
}

bool TopicReader::is_round_due() {
  const Clock::duration pause = Clock::now() - round_began_;
  if (pause < kBusyPause) return false;
  const auto has_more = [this](Partition& partition) { return peek(partition) != nullptr; };
  return pause >= kQuietPause || std::ranges::any_of(partitions_, has_more);
}

void TopicReader::begin_round() {
  round_began_ = Clock::now();
  Offsets ends = scout_.offsets_at(RD_KAFKA_OFFSET_END, scout_.partitions());
  if (options_.until && !options_.until->time()) {
    for (const auto& [id, offset] : options_.until->offsets(scout_, ends))
      ends[id] = std::min(ends[id], offset);
  }
  if (ends.size() > partitions_.size()) add_partitions(ends);
  for (Partition& partition : partitions_) {
    partition.end = ends[partition.reader->id()];
    // It may have fetched past the end that it was told, but not past a later one.
    if (!options_.is_bounded && partition.reader->next_offset() > partition.end)
      pass_gap(partition);
  }
  is_in_round_ = true;
}

/// Offsets of an earlier topic of the name would pass over this one's first messages.
void TopicReader::check_identity() {
  const TopicId id = ask_for_topic_id(scout_);
  next_check_of_id_ = Clock::now() + 1s;
  if (id_ != 0 && id != 0 && id != id_) {
    tell_of_gap("the topic has been made anew, or is on another cluster, so its offsets are lost");
    partitions_.clear();
    fetcher_.reset();
    is_in_round_ = false;
    options_.marks.clear();
    options_.since.reset();
    options_.group.reset();
  }
  if (id != 0) id_ = id;
}

void TopicReader::add_partitions(const Offsets& ends) {
  const Offsets firsts = first_offsets(ends);
  if (!fetcher_) {
    const std::size_t room = std::max<std::size_t>(1024, options_.most_bytes / 1024 / ends.size());
    fetcher_.emplace(options_.topic,
                     Properties{{"fetch.wait.max.ms", "50"},
                                {"fetch.queue.backoff.ms", "5"},
                                {"fetch.error.backoff.ms", "100"},
                                {"fetch.max.bytes", std::to_string(std::max<std::size_t>(
                                                        options_.most_bytes / 2, 1 << 20))},
                                {"queued.max.messages.kbytes", std::to_string(room)}},
                     Properties{{"isolation.level", "read_committed"},
                                {"enable.partition.eof", "true"},
                                {"enable.auto.commit", "false"},
                                {"allow.auto.create.topics", "false"},
                                {"auto.offset.reset", "error"}});
  }
  for (auto id = static_cast<PartitionId>(partitions_.size()); ends.contains(id); ++id) {
    const auto known = options_.marks.find(id);
    start(id, known != options_.marks.end() ? known->second : Mark{firsts.at(id)});
  }
}

/// A partition that is new since it began is read whole.
Offsets TopicReader::first_offsets(const Offsets& ends) {
  const auto count = static_cast<PartitionId>(ends.size());
  Offsets firsts = scout_.offsets_at(RD_KAFKA_OFFSET_BEGINNING, count);
  if (!options_.marks.empty() || !partitions_.empty()) return firsts;
  if (options_.since) {
    for (const auto& [id, offset] : options_.since->offsets(scout_, ends)) firsts[id] = offset;
  } else if (options_.group) {
    const PartitionList committed = scout_.committed(count);
    for (const rd_kafka_topic_partition_t& item : committed.items()) {
      if (item.offset >= 0) firsts[item.partition] = item.offset;
    }
  }
  return firsts;
}

void TopicReader::start(PartitionId id, Mark from) {
  const auto index = static_cast<std::size_t>(id);
  if (index < partitions_.size()) partitions_[index].reader.reset();
  auto reader = std::make_unique<PartitionReader>(*fetcher_, id, from, descriptor());
  if (index == partitions_.size()) partitions_.emplace_back();
  partitions_[index] = {std::move(reader), partitions_[index].end};
}

Message* TopicReader::peek(Partition& partition) {
  try {
    return partition.reader->peek();
  } catch (const PartitionReader::OutOfRange&) {
    pass_gap(partition);
    return nullptr;
  }
}

/// Null if it has no more in this round, or the next has yet to come.
Message* TopicReader::next_of(Partition& partition) {
  while (!partition.is_finished()) {
    Message* message = peek(partition);
    if (message == nullptr || partition.is_finished()) return nullptr;
    if (partition.admitted != message->offset() && is_left_out(partition, *message)) {
      partition.reader->pop();
      continue;
    }
    partition.admitted = message->offset();
    if (options_.prepare && partition.prepared < message->offset()) {
      const std::span<Message> at_hand = partition.reader->peek_all();
      options_.prepare(at_hand);
      partition.prepared = at_hand.back().offset();
    }
    return message;
  }
  return nullptr;
}

/// Timestamps are only roughly in order, so a partition is read on until it is well past `until`.
bool TopicReader::is_left_out(Partition& partition, const Message& message) const {
  constexpr std::size_t kEnoughBeyond = 10'000;
  constexpr std::int64_t kFarMilliseconds = 60'000;
  if (!options_.is_bounded) return false;
  const std::int64_t stamp = message.timestamp() / 1'000'000;
  const std::optional<std::int64_t> until = options_.until ? options_.until->time() : std::nullopt;
  partition.beyond = until && stamp >= *until ? partition.beyond + 1 : 0;
  if (partition.beyond >= kEnoughBeyond && stamp >= *until + kFarMilliseconds) partition.end = 0;
  return partition.beyond > 0 || (options_.since && stamp < options_.since->time());
}

void TopicReader::pass_gap(Partition& partition) {
  const PartitionId id = partition.reader->id();
  const std::int64_t next = partition.reader->next_offset();
  const std::int64_t first = scout_.offsets_at(RD_KAFKA_OFFSET_BEGINNING, id + 1).at(id);
  const std::int64_t end = scout_.offsets_at(RD_KAFKA_OFFSET_END, id + 1).at(id);
  if (first <= next && next <= end) {
    start(id, {next});
    return;
  }
  const std::string gap =
      next < first
          ? fmt::format("offsets {} to {} of partition {} were removed before they were read", next,
                        first - 1, id)
          : fmt::format(
                "partition {} ends at offset {}, and {} was to be read next, so the topic "
                "has been cut back or made anew",
                id, end, next);
  tell_of_gap(gap);
  start(id, {first});
}

void TopicReader::tell_of_gap(const std::string& gap) const {
  if (!options_.on_gap) throw RunError(gap + "; to go on with what it has, set `gaps` to 'skip'");
  options_.on_gap(gap);
}

/// Fetches fail in silence, so a long wait is a reason to ask.
void TopicReader::look_into_wait(const Partition& partition) {
  const auto longest_wait = options_.is_bounded ? kPatienceLater : 5min;
  if (time_stuck() < 1s || Clock::now() < next_try_) return;
  next_try_ = Clock::now() + 1s;
  scout_.offsets_at(RD_KAFKA_OFFSET_END, scout_.partitions());
  if (time_stuck() < longest_wait || !problem_.empty()) return;
  problem_ =
      fmt::format("partition {} gives nothing at offset {}, as if a transaction is open there",
                  partition.reader->id(), partition.reader->next_offset());
}

void TopicReader::check_patience() const {
  if (!problem_.empty() && time_stuck() >= (has_moved_ ? kPatienceLater : kPatienceAtFirst))
    throw RunError(problem_);
}

Offsets TopicReader::offsets() const {
  Offsets all;
  for (const Partition& each : partitions_) all[each.reader->id()] = each.reader->next_offset();
  return all;
}

std::vector<PartitionId> TopicReader::unfinished() const {
  std::vector<PartitionId> ids;
  for (const Partition& each : partitions_) {
    if (!each.is_finished()) ids.push_back(each.reader->id());
  }
  return ids;
}

std::uint64_t TopicReader::lag() const {
  std::int64_t left = 0;
  for (const Partition& each : partitions_)
    left += std::max<std::int64_t>(0, each.end - each.reader->next_offset());
  return static_cast<std::uint64_t>(left);
}

}  // namespace whilst::kafka
