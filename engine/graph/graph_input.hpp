#pragma once

#include <map>
#include <tuple>

#include "engine/graph/live_input.hpp"

namespace whilst {

/// The way into a graph for one input: an ingress for each of its readings, of which there is
/// mostly one, and none if no output uses it. A record that several of them reject is counted and
/// reported once.
class GraphInput {
 public:
  struct Reading {
    Ingress* ingress;
    Output* out;
    std::size_t vertex;
  };

  void add(Reading reading) { readings_.push_back(reading); }
  std::span<const Reading> readings() const { return readings_; }
  bool is_used() const { return !readings_.empty(); }

  /// Null unless the run can be reloaded.
  LiveInput* live() const { return live_.get(); }
  void set_live(std::unique_ptr<LiveInput> live) { live_ = std::move(live); }
  std::unique_ptr<LiveInput> take_live() { return std::move(live_); }

  /// Does the same to each reading in turn.
  template <class Action>
  void for_each(const Action& action) {
    rejects_.clear();
    for (const Reading& reading : readings_) {
      for (auto& [record, tally] : rejects_) tally.by_this_reading = 0;
      action(reading);
    }
  }
  /// During `for_each`: notes the reject, and says whether no earlier reading has made it.
  bool is_news(const Reject& reject);

  /// The greatest of the readings', since one that takes late events has none.
  Time cti() const;
  /// Whether any reading's vertex is among those that are marked.
  bool is_among(const std::vector<bool>& vertices) const;
  InputStats stats() const;
  /// After a reload: its counts go on from those.
  void set_counts(InputStats counts);

  void save(const std::string& name, SavedState& state) const;
  /// Once the readings have been restored.
  void restore(const std::string& name, SavedState& state);

 private:
  /// Records that have no line numbers cannot be told apart, only counted.
  struct Tally {
    std::size_t by_this_reading = 0;
    std::size_t reported = 0;
  };

  std::vector<Reading> readings_;
  std::unique_ptr<LiveInput> live_;
  std::map<std::tuple<Reject::Kind, std::string, std::int64_t>, Tally> rejects_;
  std::map<Reject::Kind, std::uint64_t> repeats_;
};

}  // namespace whilst
