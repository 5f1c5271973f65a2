#include "adapters/connectors/kafka/bound.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "adapters/formats/values/cell_reader.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

/// Empty unless the whole text is such a list as "0@1200, 1@900".
Offsets offsets_in(re2::StringPiece text) {
  static const RE2 pair(R"(\s*(\d{1,6})@(\d{1,18})\s*(?:,|$))");
  Offsets offsets;
  for (PartitionId partition = 0; !text.empty();) {
    std::int64_t offset = 0;
    if (!RE2::Consume(&text, pair, &partition, &offset)) return {};
    offsets[partition] = offset;
  }
  return offsets;
}

std::optional<Time> time_in(std::string_view text, Settings& settings) {
  if (const std::optional<std::int64_t> ago = parse_duration(text))
    return Conventions::system_time() - *ago;
  const auto [time, has_offset] = parse_iso_time(text);
  if (!time.has_value()) return std::nullopt;
  const std::optional<TimeZone> zone = read_time_zone(settings);
  return zone && !has_offset ? static_cast<Time>(zone->from_clock(time.value).first) : time.value;
}

}  // namespace

std::optional<Bound> Bound::read(Settings& settings, std::string_view option) {
  constexpr Time kMillisecond = 1'000'000;
  const Setting* setting = settings.find(option);
  if (setting == nullptr) return std::nullopt;
  const std::string text = lower_case(trim(setting->value));
  Bound bound;
  bound.each_ = offsets_in(text);
  if (text == "earliest" || text == "latest") {
    bound.offset_ = text == "earliest" ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END;
  } else if (const std::optional<std::int64_t> offset = parse_integer(text); offset >= 0) {
    bound.offset_ = offset;
  } else if (const std::optional<Time> time = time_in(trim(setting->value), settings)) {
    bound.time_ = (std::max<Time>(*time, 0) + kMillisecond - 1) / kMillisecond;
  } else if (bound.each_.empty()) {
    setting->value_at.fail(
        fmt::format("{} is a time such as '2026-01-31 10:00', how long ago such as 2h, an offset, "
                    "offsets by partition such as '0@1200, 1@900', 'earliest' or 'latest'",
                    quote(option)));
  }
  return bound;
}

Offsets Bound::offsets(Client& client, const Offsets& ends) const {
  const auto count = static_cast<PartitionId>(ends.size());
  if (!each_.empty() && each_.rbegin()->first >= count)
    throw RunError(fmt::format("the topic has no partition {}", each_.rbegin()->first));
  if (!each_.empty()) return each_;
  if (offset_ == RD_KAFKA_OFFSET_END) return ends;
  if (offset_ == RD_KAFKA_OFFSET_BEGINNING) return client.offsets_at(*offset_, count);
  Offsets found = time_ ? client.offsets_at(*time_, count) : ends;
  if (offset_ > std::ranges::max(ends | std::views::values) + (std::int64_t{1} << 24U))
    throw RunError(
        fmt::format("the topic has no offset {}; write a time as '2026-01-31 10:00'", *offset_));
  for (auto& [partition, offset] : found) {
    if (offset_) offset = std::min(offset, *offset_);
    if (offset < 0) offset = ends.at(partition);
  }
  return found;
}

}  // namespace whilst::kafka
