#include "engine/exec/operator.hpp"

#include <algorithm>
#include <stdexcept>

#include "engine/vector/kernels.hpp"

namespace whilst {

void Operator::on_batch(Port /*port*/, const Batch& batch, Output& out) { out.send(batch); }

void Operator::on_closes(Port /*port*/, const Closes& closes, Output& out) { out.send(closes); }

void Operator::on_cti(Port /*port*/, Time cti, Output& out) { out.advance(cti); }

void Output::disconnect(const Operator& consumer) {
  std::erase_if(consumers_, [&](const Consumer& next) { return next.target == &consumer; });
  for (Output& branch : branches_) branch.disconnect(consumer);
}

void Output::disconnect_all() {
  consumers_.clear();
  for (Output& branch : branches_) branch.disconnect_all();
}

void Output::check_promise(const Array<Time>& times) const {
  if (kernels::any_less(times, cti_))
    throw std::logic_error("an operator broke the promise of its CTI");
}

void Output::deliver(const Batch& batch) {
  for (const Consumer& next : consumers_) next.target->on_batch(next.port, batch, *next.output);
}

void Output::send(const Batch& batch) {
  if (batch.empty()) return;
  check_promise(is_eager_ ? batch.starts : batch.ends);
  events_sent_ += batch.size();
  if (batch.size() <= 2 * batch_size_) {
    deliver(batch);
    return;
  }
  for (std::size_t first = 0; first < batch.size(); first += batch_size_) {
    deliver(batch.slice(first, std::min(batch_size_, batch.size() - first)));
  }
}

void Output::send(const Closes& closes) {
  if (closes.empty()) return;
  check_promise(closes.ends);
  closes_sent_ += closes.size();
  for (const Consumer& next : consumers_) next.target->on_closes(next.port, closes, *next.output);
}

std::size_t Output::queued_bytes() const {
  std::size_t most = 0;
  for (const Consumer& next : consumers_)
    most = std::max(most, next.target->queued_bytes(next.port));
  return most;
}

std::uint64_t Output::events_sent_on_all_branches() const {
  std::uint64_t total = events_sent_;
  for (const Output& branch : branches_) total += branch.events_sent_;
  return total;
}

void Output::advance(Time cti) {
  if (cti <= cti_) return;
  cti_ = cti;
  for (Output& branch : branches_) branch.advance(cti);
  for (const Consumer& next : consumers_) next.target->on_cti(next.port, cti, *next.output);
}

void Output::restore(const SavedState& state) {
  std::uint64_t sent_earlier = 0;
  state.get("output", cti_, sent_earlier);
  events_sent_ += sent_earlier;
  for (Output& branch : branches_) branch.cti_ = cti_;
}

}  // namespace whilst
