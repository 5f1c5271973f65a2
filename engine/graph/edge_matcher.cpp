#include "engine/graph/edge_matcher.hpp"

#include <array>
#include <bit>

#include "engine/data/order.hpp"

namespace whilst {
namespace {

constexpr std::size_t kBytesPerEntry = 96;

void append_word(std::string& key, std::int64_t word) {
  const auto bytes = std::bit_cast<std::array<char, sizeof word>>(word);
  key.append(bytes.data(), bytes.size());
}

void append_value(std::string& key, const Column& column, std::size_t row) {
  key += column.is_null(row) ? '0' : '1';
  if (column.is_null(row)) return;
  if (holds_text(column.type())) {
    append_word(key, std::ssize(column.string(row)));
    key += column.string(row);
  } else {
    append_word(key,
                column.type() == Type::real ? comparable(column.real(row)) : column.integer(row));
  }
}

}  // namespace

std::string EdgeMatcher::key(const EventBatch& events, Time start, std::span<const Column> values,
                             std::size_t row) {
  if (events.edge_ids.size() > 0 && !events.edge_ids.is_null(row)) {
    return std::string(1, kIdMark).append(events.edge_ids.string(row));
  }
  std::string key = "=";
  append_word(key, start);
  for (const Column& column : values) append_value(key, column, row);
  return key;
}

void EdgeMatcher::open(std::string key, Start start) {
  bytes_ += kBytesPerEntry + key.size();
  (start.id == kWhole ? dropped_ : open_).emplace(std::move(key), start);
}

std::optional<EdgeMatcher::Start> EdgeMatcher::find_open(const std::string& key) const {
  for (const Starts* starts : {&open_, &dropped_}) {
    if (const auto found = starts->find(key); found != starts->end()) return found->second;
  }
  return std::nullopt;
}

void EdgeMatcher::close(const std::string& key) {
  bytes_ -= kBytesPerEntry + key.size();
  if (const auto found = open_.find(key); found != open_.end()) {
    open_.erase(found);
  } else {
    dropped_.erase(dropped_.find(key));
  }
}

void EdgeMatcher::park(End end, Time deadline) {
  bytes_ += 2 * (kBytesPerEntry + end.key.size());
  const auto parked = parked_.emplace(deadline, std::move(end));
  parked_by_key_.emplace(parked->second.key, parked);
}

EdgeMatcher::End EdgeMatcher::unpark(EndsByKey::iterator entry) {
  End end = std::move(entry->second->second);
  parked_.erase(entry->second);
  parked_by_key_.erase(entry);
  bytes_ -= 2 * (kBytesPerEntry + end.key.size());
  return end;
}

std::optional<EdgeMatcher::End> EdgeMatcher::take_parked(const std::string& key) {
  const auto first = parked_by_key_.lower_bound(key);
  if (first == parked_by_key_.end() || first->first != key) return std::nullopt;
  return unpark(first);
}

std::optional<EdgeMatcher::End> EdgeMatcher::take_overdue(Time cti) {
  if (parked_.empty() || (parked_.begin()->first >= cti && cti != kForever)) return std::nullopt;
  auto entry = parked_by_key_.lower_bound(parked_.begin()->second.key);
  while (entry->second != parked_.begin()) ++entry;
  return unpark(entry);
}

void EdgeMatcher::save(SavedState& state) const {
  state.put("start edges", open_, dropped_);
  state.put("end edges", parked_);
}

void EdgeMatcher::restore(const SavedState& state) {
  using Listed = std::vector<std::pair<std::string, Start>>;
  std::array<Listed, 2> starts;
  state.get("start edges", starts[0], starts[1]);
  // In the order in which they came, which decides among those that look alike.
  std::ranges::sort(starts[0], {}, [](const auto& entry) { return entry.second.id; });
  for (auto& [key, start] : std::views::join(starts)) open(std::move(key), start);

  std::vector<std::pair<Time, End>> ends;
  state.get("end edges", ends);
  for (auto& [deadline, end] : ends) park(std::move(end), deadline);
}

}  // namespace whilst
