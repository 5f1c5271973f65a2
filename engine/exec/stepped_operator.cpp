#include "engine/exec/stepped_operator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/data/order.hpp"

namespace whilst {

std::size_t Step::events() const {
  std::size_t count = 0;
  for (const Input& input : inputs) {
    for (const Batch& batch : input.batches) count += batch.size();
  }
  return count;
}

void SteppedOperator::on_batch(Port port, const Batch& batch, Output& /*out*/) {
  Queue& queue = queues_[port];
  queue.batches.push_back(batch);
  queue.rows += batch.size();
  queue.bytes += batch.bytes();
}

void SteppedOperator::on_closes(Port port, const Closes& closes, Output& /*out*/) {
  Buffer<Time> last_ticks(closes.size());
  std::ranges::transform(closes.ends, last_ticks.data(), [](Time end) { return end - 1; });
  queues_[port].closes.add({last_ticks.share(), closes.ends, closes.ids});
}

void SteppedOperator::on_cti(Port port, Time cti, Output& /*out*/) {
  queues_[port].cti = cti;
  least_cti_ = std::ranges::min_element(queues_, {}, &Queue::cti)->cti;
}

Time SteppedOperator::limit_step(const Queue& queue, Time until) const {
  // A little more than a batch, or what one step leaves of it would split the next.
  std::size_t room = batch_size_ + batch_size_ / 2;
  for (const Batch& batch : queue.batches) {
    if (batch.starts[0] >= until) break;
    if (batch.size() > room) {
      const Time first = queue.batches.front().starts[0];
      return std::min(until, std::max(batch.starts[room], first + 1));
    }
    room -= batch.size();
  }
  return until;
}

Step::Input SteppedOperator::take(Queue& queue, Time until) {
  const Batch closes = queue.closes.take_before(until);
  Step::Input input{{}, {closes.ids, closes.ends}};
  while (!queue.batches.empty() && queue.batches.front().starts[0] < until) {
    Batch& next = queue.batches.front();
    const std::size_t count = count_before(next.starts, until);
    if (count == next.size()) {
      input.batches.push_back(std::move(next));
      queue.batches.pop_front();
    } else {
      input.batches.push_back(next.slice(0, count));
      next = next.slice(count, next.size() - count);
    }
    queue.rows -= count;
    queue.bytes -= input.batches.back().bytes();
  }
  return input;
}

void SteppedOperator::work(Output& out) {
  if (!in_step_) {
    Step step{.until = least_cti_, .inputs = {}};
    for (const Queue& queue : queues_) step.until = limit_step(queue, step.until);
    for (Queue& queue : queues_) step.inputs.push_back(take(queue, step.until));
    start_step(step, out);
  }
  go_on(out);
}

void SteppedOperator::start_step(const Step& step, Output& out) {
  reached_ = step.until;
  begin_step(step, out);
}

void SteppedOperator::go_on(Output& out) {
  in_step_ = !continue_step(reached_, out);
  if (!in_step_) out.advance(reached_ == kForever ? kForever : cti_after(reached_));
}

void SteppedOperator::save(SavedState& state) const {
  state.put("reached", reached_);
  for (Port port = 0; port < queues_.size(); ++port) {
    BatchBuilder waiting;
    for (const Batch& batch : queues_[port].batches) waiting.append(batch);
    state.put(fmt::format("cti {}", port), queues_[port].cti);
    state.add(fmt::format("waiting events {}", port), SavedTable(waiting.share()));
    state.add(fmt::format("waiting closes {}", port), SavedTable(queues_[port].closes.held()));
  }
  save_held(state);
}

void SteppedOperator::restore(const SavedState& state) {
  state.get("reached", reached_);
  Output unused(batch_size_);
  for (Port port = 0; port < queues_.size(); ++port) {
    const Batch waiting = state.table(fmt::format("waiting events {}", port)).events();
    if (!waiting.empty()) on_batch(port, waiting, unused);
    queues_[port].closes.add(state.table(fmt::format("waiting closes {}", port)).events());
    Time cti = kAlways;
    state.get(fmt::format("cti {}", port), cti);
    on_cti(port, cti, unused);
  }
  restore_held(state);
}

std::size_t SteppedOperator::state_bytes() const {
  std::size_t total = held_bytes();
  for (const Queue& queue : queues_) total += queue.closes.bytes();
  return total;
}

std::size_t SteppedOperator::backlog() const {
  std::size_t total = 0;
  for (const Queue& queue : queues_) total += queue.rows + queue.closes.size();
  return total;
}

}  // namespace whilst
