#include "adapters/connectors/file/taken_files.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <set>

#include "adapters/store/disk.hpp"

namespace whilst::serve {
namespace {

/// By length: the hash of the whole file, and of each of those beginnings that it is long enough
/// for.
std::map<std::uint64_t, std::uint64_t> hashes_of(const std::string& file,
                                                 const std::set<std::uint64_t>& lengths) {
  constexpr std::uint64_t kPiece = std::uint64_t{1} << 20U;
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  std::map<std::uint64_t, std::uint64_t> hashes;
  for (std::uint64_t at = 0;;) {
    const auto next = lengths.upper_bound(at);
    const std::string piece =
        store::read_part(file, at, next == lengths.end() ? kPiece : std::min(kPiece, *next - at));
    if (piece.empty() || lengths.contains(at)) hashes[at] = XXH3_64bits_digest(&state);
    if (piece.empty()) return hashes;
    XXH3_64bits_update(&state, piece.data(), piece.size());
    at += piece.size();
  }
}

}  // namespace

void TakenFiles::see(const Entry& entry) {
  has_ended |= entry.as<Entry::End>() != nullptr;
  if (files.size() <= 1) {
    (files.empty() ? uncounted : files.begin()->second.records) += records_in(entry.body);
    return;
  }
  if (const auto* bad = entry.as<Entry::BadRecord>()) ++files[bad->origin.source].records;
  const auto* events = entry.as<EventBatch>();
  auto file = files.begin();
  for (std::size_t row = 0; events != nullptr && row < events->size(); ++row) {
    const std::string_view name = events->sources.string(row);
    if (name != file->first) file = files.try_emplace(std::string(name)).first;
    ++file->second.records;
  }
}

TakenFiles::Comparison TakenFiles::compare_with(std::span<const std::string> places) const {
  Comparison now;
  std::map<std::string, File> unclaimed = files;
  // Of several that fit, the longest.
  const auto identify = [&](const std::string& place, const std::map<std::string, File>& among) {
    std::set<std::uint64_t> lengths;
    for (const auto& [name, file] : among) lengths.insert(file.size);
    const auto hashes = hashes_of(place, lengths);
    now.files[place] = {hashes.rbegin()->first, hashes.rbegin()->second};
    std::optional<std::pair<std::uint64_t, std::string>> best;
    for (const auto& [name, file] : among) {
      if (hashes.contains(file.size) && hashes.at(file.size) == file.hash)
        best = std::max(best, std::optional(std::pair(file.size, name)));
    }
    if (best) unclaimed.erase(now.earlier_names[place] = best->second);
  };
  for (const std::string& place : places) {
    if (const auto namesake = files.find(place); namesake != files.end())
      identify(place, {*namesake});
  }
  for (const std::string& place : places) {
    const auto earlier = now.earlier_names.find(place);
    if (earlier == now.earlier_names.end()) identify(place, unclaimed);
    now.has_news |= !now.earlier_names.contains(place) ||
                    files.at(now.earlier_names.at(place)).size < now.files.at(place).size;
  }
  now.has_news &= !files.empty();
  now.has_lost_one = !unclaimed.empty();
  return now;
}

void TakenFiles::go_on_with(const Comparison& now) {
  const std::map<std::string, File> before = std::exchange(files, now.files);
  for (const auto& [name, earlier] : now.earlier_names)
    files.at(name).records = before.at(earlier).records;
  if (files.size() == 1) files.begin()->second.records += std::exchange(uncounted, 0);
}

}  // namespace whilst::serve
