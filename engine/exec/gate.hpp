#pragma once

#include "engine/exec/open_events.hpp"
#include "engine/exec/operator.hpp"

namespace whilst {

/// Cuts off what a stream has before an instant. Each call returns the events that may go on.
class Gate {
 public:
  explicit Gate(Time from = kAlways) : from_(from) {}

  /// Whether it changes nothing any more.
  bool is_open() const { return from_ == kAlways; }

  Batch take(const Batch& batch);
  /// The closes go on too, after those.
  Batch close(const Closes& closes);
  Batch advance(Time cti);

  SavedState save() const;
  void restore(const SavedState& state);
  std::size_t bytes() const { return held_.bytes(); }

 private:
  Time from_;
  /// They may yet end before it.
  OpenEvents held_{false, 64};
};

/// A gate ahead of one port of an operator that answers as it is called.
class GatedPort : public Operator {
 public:
  explicit GatedPort(Operator& reader) : reader_(reader) {}

  Gate& gate() { return gate_; }
  const Gate& gate() const { return gate_; }

  void on_batch(Port port, const Batch& batch, Output& out) override;
  void on_closes(Port port, const Closes& closes, Output& out) override;
  void on_cti(Port port, Time cti, Output& out) override;

 private:
  void pass_on(Port port, const Batch& batch, Output& out);

  Operator& reader_;
  Gate gate_;
};

}  // namespace whilst
