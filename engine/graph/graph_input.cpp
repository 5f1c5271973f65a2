#include "engine/graph/graph_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace whilst {

bool GraphInput::is_news(const Reject& reject) {
  if (readings_.size() == 1) return true;
  Tally& tally = rejects_[{reject.kind, reject.source, reject.line}];
  const bool is_news = ++tally.by_this_reading > tally.reported;
  ++(is_news ? tally.reported : repeats_[reject.kind]);
  return is_news;
}

Time GraphInput::cti() const {
  Time greatest = readings_.empty() ? kForever : kAlways;
  for (const Reading& reading : readings_) greatest = std::max(greatest, reading.out->cti());
  return greatest;
}

bool GraphInput::is_among(const std::vector<bool>& vertices) const {
  return std::ranges::any_of(readings_,
                             [&](const Reading& reading) { return vertices[reading.vertex]; });
}

InputStats GraphInput::stats() const {
  InputStats all{.name = readings_.front().ingress->stats().name, .cti = kAlways};
  for (const Reading& reading : readings_) {
    const InputStats& own = reading.ingress->stats();
    all.events = std::max(all.events, own.events);
    all.empty = std::max(all.empty, own.empty);
    all.late += own.late;
    all.adjusted += own.adjusted;
    all.bad += own.bad;
    all.cti = std::max(all.cti, own.cti);
    all.state_bytes += reading.ingress->state_bytes();
    all.is_idle |= own.is_idle;
  }
  for (const auto& [kind, count] : repeats_)
    *std::array{&all.bad, &all.late, &all.adjusted}.at(static_cast<std::size_t>(kind)) -= count;
  return all;
}

void GraphInput::set_counts(InputStats counts) {
  for (const Reading& reading : readings_) {
    reading.ingress->set_counts(counts);
    counts.late = counts.adjusted = counts.bad = 0;
  }
}

void GraphInput::save(const std::string& name, SavedState& state) const {
  if (readings_.size() > 1) state.put("repeated rejects of " + name, repeats_);
  if (live_) state.add_part(fmt::format("all of {:?}", name), live_->save());
}

void GraphInput::restore(const std::string& name, SavedState& state) {
  if (state.has("repeated rejects of " + name)) state.get("repeated rejects of " + name, repeats_);
  if (!live_) return;
  if (const auto all = state.take_part(fmt::format("all of {:?}", name))) {
    live_->restore(*all);
  } else if (is_used() && name != kObservedInput) {
    live_->follow(*readings_.front().ingress);
  }
}

}  // namespace whilst
