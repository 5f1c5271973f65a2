#include "adapters/connectors/file/skipping.hpp"

#include "adapters/formats/record_copy.hpp"

namespace whilst {

bool Skipping::skips_next(std::string_view file) {
  if (first_ > 0) {
    --first_;
    return true;
  }
  const auto found = by_file_.find(file);
  if (found == by_file_.end()) return false;
  if (--found->second == 0) by_file_.erase(found);
  return true;
}

void Skipping::pass_on(Entry::Body body, std::string copies, const DecoderTarget& target) {
  const auto* events = std::get_if<EventBatch>(&body);
  if (is_done() || events == nullptr) {
    const auto* bad = std::get_if<Entry::BadRecord>(&body);
    if (bad == nullptr || !skips_next(bad->origin.source))
      target(std::move(body), std::move(copies));
    return;
  }
  // Each run of rows that are kept goes as one batch.
  std::size_t first = 0;
  std::string_view rest = copies;
  std::string_view kept = rest;
  const auto send_before = [&](std::size_t row) {
    if (row > first)
      target(events->slice(first, row - first),
             std::string(kept.substr(0, kept.size() - rest.size())));
  };
  for (std::size_t row = 0; row < events->size(); ++row) {
    const bool skips = skips_next(events->sources.size() == 0 ? "" : events->sources.string(row));
    if (skips) send_before(row);
    if (!rest.empty()) take_copy(rest);
    if (!skips) continue;
    first = row + 1;
    kept = rest;
  }
  send_before(events->size());
}

}  // namespace whilst
