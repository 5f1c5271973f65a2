#include "adapters/connectors/webhook/outbox.hpp"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "adapters/live/streaming_sink.hpp"
#include "engine/store/pack.hpp"

namespace whilst::serve {
namespace {

/// What is in memory goes into every checkpoint, so it is kept small.
constexpr std::size_t kFileBytes = std::size_t{1} << 20U;

std::size_t bytes_of(const Outbox::Posts& posts) {
  std::size_t total = 0;
  for (const Outbox::Post& post : posts) total += post.bytes();
  return total;
}

}  // namespace

std::size_t Outbox::Contents::size() const {
  std::size_t total = oldest.size() + newest.size();
  for (const auto& [number, count] : files) total += count;
  return total;
}

Snapshot Outbox::Contents::snapshot() const {
  Snapshot saved{.bytes = pack(*this)};
  for (const auto& [number, count] : files) saved.blobs.push_back(number);
  return saved;
}

void Outbox::restore(const Start& start) {
  folder_ = &start.store;
  start.saved != nullptr ? Unpacker(start.saved->bytes)(contents_) : follow_afresh();
  oldest_bytes_ = bytes_of(contents_.oldest);
  newest_bytes_ = bytes_of(contents_.newest);
}

void Outbox::follow_afresh() {
  contents_.open.clear();
  if (blank_) contents_.open.push_back(*blank_);
}

Snapshot Outbox::snapshot() {
  const std::scoped_lock lock(mutex_);
  Contents all = contents_;
  Posts first;
  for (const Undelivered& record : given_up_) first.push_back({record.text, record.key});
  for (const auto& [number, post] : taken_) first.push_back(post);
  all.oldest.insert(all.oldest.begin(), first.begin(), first.end());
  return all.snapshot();
}

/// Equal records are separate results, so each after the first also has its number.
std::string Outbox::key_of(std::string_view record) {
  constexpr std::size_t kGeneration = 16'384;
  const XXH128_hash_t hash = XXH3_128bits_withSeed(record.data(), record.size(),
                                                   XXH3_64bits(output_.data(), output_.size()));
  const std::string key = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  auto& seen = contents_.seen;
  if (seen.size() == kGeneration) contents_.seen_before = std::exchange(seen, {});
  if (const auto before = contents_.seen_before.find(key); before != contents_.seen_before.end())
    seen.insert(*before);
  const std::uint64_t count = ++seen[key];
  return count == 1 ? key : fmt::format("{}-{}", key, count);
}

std::uint64_t Outbox::add(std::string_view lines) {
  std::unique_lock lock(mutex_);
  for (OpenRecords& open : contents_.open) open.see(lines);
  for_each_line(
      lines, [&](std::string_view record) { push({std::string(record), key_of(record)}, lock); });
  return added_;
}

void Outbox::push(Post post, std::unique_lock<std::mutex>& lock) {
  ++added_;
  const std::size_t file_bytes = std::min(kFileBytes, most_bytes_ / 2);
  if (folder_ == nullptr ||
      (contents_.files.empty() && contents_.newest.empty() && oldest_bytes_ < file_bytes)) {
    oldest_bytes_ += contents_.oldest.emplace_back(std::move(post)).bytes();
    return;
  }
  newest_bytes_ += contents_.newest.emplace_back(std::move(post)).bytes();
  if (newest_bytes_ < file_bytes) return;
  is_spilling_ = true;
  lock.unlock();
  const std::uint64_t file = folder_->put_blob(pack(contents_.newest));
  lock.lock();
  is_spilling_ = false;
  contents_.files.emplace_back(file, contents_.newest.size());
  contents_.newest.clear();
  newest_bytes_ = 0;
}

void Outbox::release(std::uint64_t added) {
  const std::scoped_lock lock(mutex_);
  released_ = std::max(released_, added);
}

void Outbox::reset(Time now, const std::map<std::string, Time>& ctis) {
  std::string ends;
  for (OpenRecords& open : contents_.open) {
    if (ctis.contains(output_)) open.see_cti(ctis.at(output_));
    ends += open.end_all(now);
  }
  release(add(ends));
  follow_afresh();
}

bool Outbox::has_next() const {
  const std::scoped_lock lock(mutex_);
  return can_take();
}

bool Outbox::can_take() const {
  // A few records that are each over the limit must not stop the rest.
  constexpr std::size_t kAlwaysTaken = 16;
  return contents_.size() > added_ - released_ && !is_spilling_ &&
         (taken_bytes_ < most_bytes_ / 2 || taken_.size() < kAlwaysTaken);
}

std::optional<Outbox::Number> Outbox::take() {
  std::unique_lock lock(mutex_);
  if (!can_take()) return std::nullopt;
  if (contents_.oldest.empty()) refill(lock);
  taken_bytes_ += taken_.emplace(next_number_, pop()).first->second.bytes();
  return next_number_++;
}

void Outbox::refill(std::unique_lock<std::mutex>& lock) {
  if (contents_.files.empty()) {
    contents_.oldest = std::exchange(contents_.newest, {});
    newest_bytes_ = 0;
  } else {
    const std::uint64_t file = contents_.files.front().first;
    lock.unlock();
    auto posts = Unpacker(folder_->read_blob(file)).take<Posts>();
    lock.lock();
    contents_.oldest = std::move(posts);
    contents_.files.pop_front();
  }
  oldest_bytes_ = bytes_of(contents_.oldest);
}

Outbox::Post Outbox::pop() {
  Post post = std::move(contents_.oldest.front());
  contents_.oldest.pop_front();
  oldest_bytes_ -= post.bytes();
  return post;
}

const Outbox::Post& Outbox::taken(Number number) const {
  const std::scoped_lock lock(mutex_);
  return taken_.at(number);
}

void Outbox::done(Number number) {
  const std::scoped_lock lock(mutex_);
  taken_bytes_ -= taken_.extract(number).mapped().bytes();
}

void Outbox::give_up(Number number, std::string reason, net::HttpAnswer answer) {
  const std::scoped_lock lock(mutex_);
  Post post = std::move(taken_.extract(number).mapped());
  taken_bytes_ -= post.bytes();
  give_up(std::move(post), std::move(reason), std::move(answer));
}

void Outbox::give_up(Post post, std::string reason, net::HttpAnswer answer) {
  given_up_.push_back({output_, std::move(reason), std::move(post.body), std::move(post.key),
                       answer.status, std::move(answer.text)});
}

std::size_t Outbox::size() const {
  const std::scoped_lock lock(mutex_);
  return contents_.size() + taken_.size();
}

std::uint64_t Outbox::trim() {
  const std::scoped_lock lock(mutex_);
  const std::size_t before = contents_.oldest.size();
  const std::size_t room = most_bytes_ - std::min(taken_bytes_, most_bytes_ / 2);
  while (folder_ == nullptr && oldest_bytes_ > room && contents_.oldest.size() > 1)
    give_up(pop(), "the webhook's queue was past `queue_limit`");
  return before - contents_.oldest.size();
}

void Outbox::give_up_all(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  for (auto& [number, post] : std::exchange(taken_, {})) give_up(std::move(post), reason);
  while (!contents_.oldest.empty()) give_up(pop(), reason);
}

std::vector<Undelivered> Outbox::take_given_up() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(given_up_, {});
}

std::vector<Undelivered> abandon_outbox(const std::string& output, const Snapshot& saved,
                                        StateStore& store) {
  const auto contents = Unpacker(saved.bytes).take<Outbox::Contents>();
  std::vector<Undelivered> records;
  const auto add = [&](const Outbox::Posts& posts) {
    for (const Outbox::Post& post : posts)
      records.push_back({output, "the output is no longer a webhook", post.body, post.key, 0, ""});
  };
  add(contents.oldest);
  for (const auto& [number, count] : contents.files)
    add(Unpacker(store.read_blob(number)).take<Outbox::Posts>());
  add(contents.newest);
  return records;
}

}  // namespace whilst::serve
