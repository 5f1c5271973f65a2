#include "operators/join/table_join.hpp"

#include <fmt/core.h>

#include <deque>

namespace whilst {
namespace {

Batch lasting(Batch batch, Time start, Time end) {
  batch.starts = Buffer(batch.size(), start).share();
  batch.ends = Buffer(batch.size(), end).share();
  batch.ids = {};
  return batch;
}

/// It gives each batch of the passing side a tick of its own, during which all of the other is
/// live. The join then forgets those rows as it does any that have ended.
class TableJoin : public Operator {
 public:
  TableJoin(std::unique_ptr<Operator> join, bool keeps_right, std::size_t branches,
            const OperatorContext& context)
      : join_(std::move(join)),
        keeps_right_(keeps_right),
        results_(context.batch_size, context.is_eager) {
    results_.connect(relay_, 0, results_);
    for (std::size_t branch = 0; branch < branches; ++branch)
      results_.branch(branch).connect(relay_, branch + 1, results_);
  }

  void on_batch(Port port, const Batch& batch, Output& /*out*/) override {
    sides_[port].batches.push_back(batch);
    sides_[port].rows += batch.size();
    sides_[port].bytes += batch.bytes();
  }
  void on_closes(Port /*port*/, const Closes& /*closes*/, Output& /*out*/) override {}
  void on_cti(Port port, Time cti, Output& /*out*/) override {
    sides_[port].has_ended = cti == kForever;
  }

  bool has_work() const override {
    if (is_done_) return false;
    if (join_->has_work() || (sides_[kLeft].has_ended && sides_[kRight].has_ended)) return true;
    const std::optional<Port> side = passing_side();
    return side && !sides_[*side].batches.empty();
  }

  void work(Output& out) override {
    relay_.target = &out;
    if (!join_->has_work()) feed();
    join_->work(results_);
    is_done_ = results_.cti() == kForever;
    if (is_done_) out.advance(kForever);
  }

  /// As a join with no step behind it would, but without the rows that have passed.
  void save(SavedState& state) const override {
    state.put("reached", is_done_ ? kForever : kAlways);
    for (const Port port : {kLeft, kRight}) {
      BatchBuilder waiting;
      for (const Batch& batch : sides_[port].batches) waiting.append(batch);
      state.put(fmt::format("cti {}", port), sides_[port].has_ended ? kForever : kAlways);
      state.add(fmt::format("waiting events {}", port), SavedTable(waiting.share()));
    }
  }

  void restore(const SavedState& state) override {
    Time time = kAlways;
    state.get("reached", time);
    is_done_ = time == kForever;
    for (const Port port : {kLeft, kRight}) {
      const Batch waiting = state.table(fmt::format("waiting events {}", port)).events();
      if (!waiting.empty()) on_batch(port, waiting, results_);
      state.get(fmt::format("cti {}", port), time);
      on_cti(port, time, results_);
    }
  }

  std::size_t state_bytes() const override { return join_->state_bytes(); }
  std::size_t queued_bytes(Port port) const override { return sides_[port].bytes; }
  std::size_t backlog() const override {
    return is_done_ || passing_ ? 0 : sides_[kLeft].rows + sides_[kRight].rows;
  }

 private:
  struct Side {
    std::deque<Batch> batches;
    std::size_t bytes = 0;
    /// With those that have passed.
    std::size_t rows = 0;
    bool has_ended = false;
  };
  /// Makes the results rows of a table again.
  struct Relay : Operator {
    void on_batch(Port stream, const Batch& batch, Output& /*out*/) override {
      (stream == 0 ? *target : target->branch(stream - 1)).send(lasting(batch, kAlways, kForever));
    }
    void on_closes(Port /*stream*/, const Closes& /*closes*/, Output& /*out*/) override {}
    void on_cti(Port /*stream*/, Time /*cti*/, Output& /*out*/) override {}

    Output* target = nullptr;
  };

  /// The sizes alone decide it, so the order of the results does not depend on which side came
  /// first.
  std::optional<Port> passing_side() const {
    constexpr std::size_t kFewRows = std::size_t{1} << 16U;
    for (const Port side : {kLeft, kRight}) {
      const Side& kept = sides_[1 - side];
      if ((side == kLeft || !keeps_right_) && kept.has_ended &&
          sides_[side].rows > kFewRows + 2 * kept.rows)
        return side;
    }
    return std::nullopt;
  }

  void feed() {
    if (!passing_) {
      passing_ = passing_side();
      for (const Port port : {kLeft, kRight}) {
        if (port == passing_) continue;
        for (const Batch& batch : sides_[port].batches)
          join_->on_batch(port, lasting(batch, passing_ ? 0 : kAlways, kForever), results_);
        join_->on_cti(port, kForever, results_);
      }
    }
    if (passing_ && !sides_[*passing_].batches.empty()) {
      Side& side = sides_[*passing_];
      const Batch& batch = side.batches.front();
      ++tick_;
      join_->on_batch(*passing_, lasting(batch, tick_, tick_ + 1), results_);
      join_->on_cti(*passing_, tick_ + 1, results_);
      side.bytes -= batch.bytes();
      side.batches.pop_front();
      return;
    }
    if (passing_) join_->on_cti(*passing_, kForever, results_);
    sides_ = {Side{.batches = {}, .has_ended = true}, Side{.batches = {}, .has_ended = true}};
  }

  std::unique_ptr<Operator> join_;
  bool keeps_right_;
  Relay relay_;
  Output results_;
  std::array<Side, 2> sides_;
  std::optional<Port> passing_;
  Time tick_ = 0;
  bool is_done_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_table_join(std::unique_ptr<Operator> join, bool keeps_right,
                                          std::size_t branches, const OperatorContext& context) {
  return std::make_unique<TableJoin>(std::move(join), keeps_right, branches, context);
}

}  // namespace whilst
