#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <unordered_map>
#include <whilst/array.hpp>

#include "engine/base/wide_time.hpp"
#include "engine/exec/input_spec.hpp"
#include "engine/state/saved_state.hpp"

namespace whilst {

using ProducerId = std::uint64_t;

/// An input's CTI, which moves after every event. Producers take turns to move it. It reads no
/// clock, but is told the time.
class InputCti {
 public:
  InputCti(const InputSpec& spec, TimeKind kind);

  Time cti() const { return std::max(floor_, std::min(others_, cti_of(turn_))); }
  bool is_idle() const { return is_idle_; }

  /// Producers do not outlive a run, and the time until it is idle begins anew. With grace, only
  /// explicit CTIs move it until one `idle` plus `delay` has passed.
  void begin_run(Time now, bool has_grace);
  void open(ProducerId producer, Time now);
  void close(ProducerId producer);
  /// `is_busy` says that records are waiting to be sent, so that no producer is idle.
  void see_clock(Time now, bool is_busy);
  void see_end_of_input() { floor_ = kForever; }

  /// The `see_` calls below come between these two.
  void begin_turn(ProducerId producer, Time arrival);
  void end_turn();

  void see_cti(Time cti);
  void see_start(Time start) {
    turn_.latest = std::max(turn_.latest, std::min(start, cap_));
    turn_.heard = arrival_;
  }
  void see_end(Time end) {
    see_start(advance_ == Advance::increasing && end != kForever ? end : kAlways);
  }
  /// Sees all the starts if none of them is late. Otherwise sees none, and returns false.
  bool see_starts_if_on_time(const Array<Time>& starts, bool are_in_order);

  void save(SavedState& state) const;
  void restore(const SavedState& state);
  /// Goes on from where the other is, unless that is behind.
  void follow(const InputCti& other);

  /// Why `time` is late, and what would have admitted it.
  std::string explain_late(Time time) const;

 private:
  /// How far one producer has come, or all of them where they share a CTI.
  struct Position {
    Time promised = kAlways;
    Time latest = kAlways;
    /// When a record was last accepted.
    Time heard = kAlways;
    bool is_idle = false;

    auto fields() { return std::tie(promised, latest, heard, is_idle); }
  };

  Time cti_of(const Position& position) const {
    if (has_grace()) return position.promised;
    Time implied = kAlways;
    if (advance_ == Advance::increasing) implied = add_clamped(position.latest, -delay_);
    // Only the end of the input may take the CTI to forever.
    if (advance_ == Advance::strict && position.latest != kAlways)
      implied = std::min(position.latest + 1, kForever - 1);
    return std::max(position.promised, implied);
  }
  bool has_grace() const { return grace_until_ != kAlways; }
  bool has_been_quiet(Time heard, Time now) const;
  void count_in(const Position& position);
  void count_out(const Position& position);
  void count_anew();
  void follow_the_least();

  Advance advance_;
  Time delay_;
  std::optional<Duration> idle_;
  TimeKind kind_;
  bool is_shared_;
  bool is_guarded_;
  bool is_held_to_clock_;
  bool is_live_by_calendar_;

  Time floor_ = kAlways;  // The CTI outside a turn.
  Time greatest_promise_ = kAlways;
  Time heard_ = kAlways;
  bool is_idle_ = false;
  Time grace_until_ = kAlways;  // Which it is unless there is grace just now.

  std::unordered_map<ProducerId, Position> producers_;
  std::multiset<Time> ctis_;  // Of those that are not idle, but for the one whose turn it is.

  Position turn_;
  ProducerId whose_turn_ = 0;
  Time others_ = kForever;
  Time arrival_ = kAlways;
  Time cap_ = kForever;  // Events count as if they started no later.
};

}  // namespace whilst
