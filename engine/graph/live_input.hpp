#pragma once

#include "engine/exec/ingress.hpp"
#include "engine/exec/live_events.hpp"
#include "engine/plan/input_node.hpp"

namespace whilst {

bool has_other_field(const Schema& fields, const Schema& known);

/// One more reading of an input, which has all its columns and feeds no operator. It keeps the live
/// events, from which the readings that a reload adds can start.
class LiveInput {
 public:
  /// Edges are paired by the columns at `key`, so that those which no output reads need not agree.
  LiveInput(const InputSpec& spec, std::vector<std::size_t> key, TimeKind kind,
            std::size_t batch_size);
  LiveInput(const LiveInput&) = delete;
  LiveInput& operator=(const LiveInput&) = delete;
  ~LiveInput() = default;

  const InputSpec& spec() const { return *spec_; }
  Ingress& ingress() { return ingress_; }
  const Ingress& ingress() const { return ingress_; }
  Output& out() { return out_; }
  Time cti() const { return out_.cti(); }
  LiveEvents& live() { return live_; }
  const LiveEvents& live() const { return live_; }

  /// The live events, with the columns of that reading. Those that it does not know are null.
  Batch events_for(const InputNode& reading) const;
  /// How many are live after that.
  std::size_t count_after(Time time) const;
  /// From when it would have every live event, once it is declared so.
  Time complete_from(const InputSpec& next) const;
  void redeclare(const InputSpec& spec, std::vector<std::size_t> key);

  SavedState save() const;
  void restore(const SavedState& state);
  /// In place of that, for a checkpoint that has only the other readings.
  void follow(const Ingress& other);

 private:
  Time end_of_loss(const Schema& from, const Schema& to) const;
  void rearrange_from(const Schema& from, const Schema& to);

  std::shared_ptr<const InputSpec> spec_;
  Schema key_;
  Ingress ingress_;
  Output out_;
  LiveEvents live_;
};

}  // namespace whilst
