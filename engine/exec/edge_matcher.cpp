#include "engine/exec/edge_matcher.hpp"

namespace whilst {
namespace {

constexpr std::size_t kBytesPerEntry = 160;

}  // namespace

std::vector<std::pair<std::string_view, StartEdge>> EdgeMatcher::list_open() const {
  std::vector<std::pair<std::string_view, StartEdge>> starts;
  open_.list(starts);
  return starts;
}

void EdgeMatcher::rekey(const std::function<void(const StartEdge&, Buffer<char>&)>& write_key) {
  StartEdges rekeyed;
  Buffer<char> key;
  for (const auto& [old, edge] : list_open()) {
    key.clear();
    old.front() == EdgeKey::kIdMark ? key.append(old) : write_key(edge, key);
    rekeyed.add(EdgeKey::of({key.data(), key.size()}), edge);
  }
  open_ = std::move(rekeyed);
}

void EdgeMatcher::park(End end, Time deadline) {
  parked_bytes_ += 2 * (kBytesPerEntry + end.key.size());
  const auto parked = parked_.emplace(deadline, std::move(end));
  parked_by_key_.emplace(parked->second.key, parked);
}

EdgeMatcher::End EdgeMatcher::unpark(EndsByKey::iterator entry) {
  End end = std::move(entry->second->second);
  parked_.erase(entry->second);
  parked_by_key_.erase(entry);
  parked_bytes_ -= 2 * (kBytesPerEntry + end.key.size());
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
  std::vector<std::pair<std::string_view, StartEdge>> starts;
  dropped_.list(starts);
  open_.list(starts);
  state.put("start edges", starts);
  state.put("end edges", parked_);
}

void EdgeMatcher::restore(const SavedState& state) {
  std::vector<std::pair<std::string_view, StartEdge>> starts;
  state.get("start edges", starts);
  for (const auto& [key, start] : starts) open(EdgeKey::of(key), start);

  std::vector<std::pair<Time, End>> ends;
  state.get("end edges", ends);
  for (auto& [deadline, end] : ends) park(std::move(end), deadline);
}

}  // namespace whilst
