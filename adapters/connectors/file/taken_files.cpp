#include "adapters/connectors/file/taken_files.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <set>

#include "adapters/store/disk.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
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

TakenFiles::TakenFiles(std::string input, std::vector<std::string> places)
    : input_(std::move(input)), places_(std::move(places)) {
  std::ranges::replace(places_, std::string(kStandardPlace), "/dev/stdin");
}

void TakenFiles::restore(const Start& start) {
  notify_ = start.notify;
  if (start.saved != nullptr) Unpacker(start.saved->bytes)(taken_);
  lost_ = taken_.files;
  for (const std::string& place : places_) {
    if (const auto namesake = taken_.files.find(place); namesake != taken_.files.end())
      identify(place, {*namesake});
  }
  for (const std::string& place : places_) {
    if (!earlier_names_.contains(place)) identify(place, lost_);
    has_news_ |= !earlier_names_.contains(place) ||
                 taken_.files.at(earlier_names_.at(place)).size < present_.at(place).size;
  }
  has_news_ &= !taken_.files.empty();
}

/// Of several that it begins with, the longest.
void TakenFiles::identify(const std::string& place, const Files& among) {
  std::set<std::uint64_t> lengths;
  for (const auto& [name, file] : among) lengths.insert(file.size);
  const auto hashes = hashes_of(place, lengths);
  present_[place] = {hashes.rbegin()->first, hashes.rbegin()->second};
  std::optional<std::pair<std::uint64_t, std::string>> best;
  for (const auto& [name, file] : among) {
    if (hashes.contains(file.size) && hashes.at(file.size) == file.hash)
      best = std::max(best, std::optional(std::pair(file.size, name)));
  }
  if (best) lost_.erase(earlier_names_[place] = best->second);
}

std::string TakenFiles::reason_to_reset() const {
  if (!has_news_ || (lost_.empty() && !taken_.has_ended)) return {};
  return fmt::format("the files of input {} have changed", quote(input_));
}

void TakenFiles::reset(Time /*now*/, const std::map<std::string, Time>& /*ctis*/) {
  taken_ = {};
  earlier_names_.clear();
  lost_.clear();
  has_news_ = has_unread_news_ = false;
}

void TakenFiles::see(const Entry& entry) {
  auto& [files, uncounted, has_ended] = taken_;
  has_ended |= entry.as<Entry::End>() != nullptr;
  const auto records = records_in(entry.body);
  if (records == 0) return;
  if (files.size() <= 1) {
    (files.empty() ? uncounted : files.begin()->second.records) += records;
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

void TakenFiles::recovered(const Stats& stats) {
  const auto own = std::ranges::find(stats.inputs, input_, &InputStats::name);
  taken_.has_ended = own != stats.inputs.end() && own->cti == kForever;
  has_unread_news_ = taken_.has_ended && has_news_;
  tell_of_changes();
  if (taken_.has_ended && !taken_.files.empty()) return;
  const Files before = std::exchange(taken_.files, present_);
  for (const auto& [name, earlier] : earlier_names_)
    taken_.files.at(name).records = before.at(earlier).records;
  if (taken_.files.size() == 1)
    taken_.files.begin()->second.records += std::exchange(taken_.uncounted, 0);
}

void TakenFiles::tell_of_changes() const {
  const auto tell = [&](const std::string& text) {
    notify_(fmt::format("input {}: {}", quote(input_), text));
  };
  if (has_unread_news())
    tell("it has changed since it was read to its end; --on-change reset starts afresh with it");
  if (taken_.has_ended) return;
  if (taken_.files.empty() && !places_.empty() && taken_.uncounted > 0) {
    tell(
        fmt::format("the earlier release did not note what its files held, so their first {} are "
                    "skipped unchecked",
                    count_of(taken_.uncounted, "record")));
  }
  for (const auto& [name, file] : lost_) {
    tell(
        fmt::format("{} has {} after {} were taken from it", printable(name),
                    present_.contains(name) ? "been replaced, and is read from its start," : "gone",
                    count_of(taken_.files.at(name).records, "record")));
  }
}

Snapshot TakenFiles::snapshot() { return {.bytes = pack(taken_)}; }

Skipping TakenFiles::skipping() const {
  if (taken_.files.size() == 1) return Skipping(taken_.files.begin()->second.records);
  Skipping skipping(taken_.uncounted);
  for (const auto& [name, file] : taken_.files) skipping.add(name, file.records);
  return skipping;
}

}  // namespace whilst
