#include "engine/exec/gate.hpp"

namespace whilst {
namespace {

Batch without_empty_events(const Batch& whole) {
  return whole.gather(
      rows_where(whole.size(), [&](RowIndex row) { return whole.starts[row] < whole.ends[row]; }));
}

}  // namespace

Batch Gate::take(const Batch& batch) {
  if (is_open() || batch.empty()) return batch;
  Buffer<Time> starts(batch.size());
  std::ranges::transform(batch.starts, starts.data(),
                         [this](Time start) { return std::max(start, from_); });
  return without_empty_events(
      held_.hold({starts.share(), batch.ends, batch.ids, {}, batch.columns}));
}

Batch Gate::close(const Closes& closes) {
  return is_open() ? Batch() : without_empty_events(held_.close(closes));
}

Batch Gate::advance(Time cti) {
  if (is_open() || cti <= from_) return {};
  return std::exchange(*this, Gate()).held_.save().events();
}

SavedState Gate::save() const {
  SavedState state;
  state.put("from", from_);
  state.add("held", held_.save());
  return state;
}

void Gate::restore(const SavedState& state) {
  state.get("from", from_);
  held_.restore(state.table("held"));
}

void GatedPort::pass_on(Port port, const Batch& batch, Output& out) {
  if (!batch.empty()) reader_.on_batch(port, batch, out);
}

void GatedPort::on_batch(Port port, const Batch& batch, Output& out) {
  pass_on(port, gate_.take(batch), out);
}

void GatedPort::on_closes(Port port, const Closes& closes, Output& out) {
  pass_on(port, gate_.close(closes), out);
  reader_.on_closes(port, closes, out);
}

void GatedPort::on_cti(Port port, Time cti, Output& out) {
  pass_on(port, gate_.advance(cti), out);
  reader_.on_cti(port, cti, out);
}

}  // namespace whilst
