#pragma once

#include <map>
#include <tuple>

#include "engine/exec/ingress.hpp"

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

  /// The least of the readings'.
  Time cti() const;
  /// Whether any reading's vertex is among those that are marked.
  bool is_among(const std::vector<bool>& vertices) const;
  InputStats stats() const;

  void save(const std::string& name, SavedState& state) const;
  void restore(const std::string& name, const SavedState& state);

 private:
  /// Records that have no line numbers cannot be told apart, only counted.
  struct Tally {
    std::size_t by_this_reading = 0;
    std::size_t reported = 0;
  };

  std::vector<Reading> readings_;
  std::map<std::tuple<Reject::Kind, std::string, std::int64_t>, Tally> rejects_;
  std::map<Reject::Kind, std::uint64_t> repeats_;
};

}  // namespace whilst
