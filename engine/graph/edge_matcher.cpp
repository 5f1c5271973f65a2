#include "engine/graph/edge_matcher.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>

#include "engine/data/order.hpp"

namespace whilst {
namespace {

constexpr std::size_t kBytesPerEntry = 160;

void append_word(Buffer<char>& key, char mark, std::int64_t word) {
  char* out = key.extend(1 + sizeof word);
  *out = mark;
  std::memcpy(out + 1, &word, sizeof word);
}

void append_value(Buffer<char>& key, const Column& column, std::size_t row) {
  if (column.is_null(row)) {
    key.push_back('0');
  } else if (holds_text(column.type())) {
    append_word(key, '1', std::ssize(column.string(row)));
    key.append(column.string(row));
  } else {
    append_word(key, '1',
                column.type() == Type::real ? comparable(column.real(row)) : column.integer(row));
  }
}

}  // namespace

std::size_t EdgeMatcher::Hash::operator()(std::string_view key) const {
  return XXH3_64bits(key.data(), key.size());
}

std::string_view EdgeMatcher::key(const EventBatch& events, Time start,
                                  std::span<const Column> values, std::size_t row,
                                  Buffer<char>& room) {
  const std::size_t first = room.size();
  if (events.edge_ids.size() > 0 && !events.edge_ids.is_null(row)) {
    room.push_back(kIdMark);
    room.append(events.edge_ids.string(row));
  } else {
    append_word(room, '=', start);
    for (const Column& column : values) append_value(room, column, row);
  }
  return {room.data() + first, room.size() - first};
}

void EdgeMatcher::open(std::string_view key, Start start) {
  bytes_ += kBytesPerEntry + key.size();
  Alike& alike = open_[key];
  if (start.id == kWhole) {
    alike.insert(std::ranges::find_if(alike, &Start::id), start);
  } else {
    alike.push_back(start);
  }
}

std::optional<EdgeMatcher::Start> EdgeMatcher::find_open(std::string_view key) {
  found_ = open_.find(key);
  return found_ == open_.end() ? std::nullopt : std::optional(found_->second.back());
}

void EdgeMatcher::close_found() {
  bytes_ -= kBytesPerEntry + std::string_view(found_->first).size();
  found_->second.pop_back();
  if (found_->second.empty()) open_.erase(found_);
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

std::optional<EdgeMatcher::End> EdgeMatcher::take_parked(std::string_view key) {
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
  std::vector<std::pair<std::string_view, Start>> starts;
  for (const auto& [key, alike] : open_) {
    for (const Start& start : alike) starts.emplace_back(key, start);
  }
  state.put("start edges", starts);
  state.put("end edges", parked_);
}

void EdgeMatcher::restore(const SavedState& state) {
  std::vector<std::pair<std::string_view, Start>> starts;
  state.get("start edges", starts);
  for (const auto& [key, start] : starts) open(key, start);

  std::vector<std::pair<Time, End>> ends;
  state.get("end edges", ends);
  for (auto& [deadline, end] : ends) park(std::move(end), deadline);
}

}  // namespace whilst
