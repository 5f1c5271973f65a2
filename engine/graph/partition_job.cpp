#include "engine/graph/partition_job.hpp"

namespace whilst {
namespace {

constexpr std::size_t kMostWaitingResults = 8;
constexpr std::size_t kBatchesInOneGo = 8;

}  // namespace

void PartitionJob::Collector::on_batch(Port stream, const Batch& batch, Output& /*out*/) {
  results.items.push_back({stream, batch});
  results.rows += batch.size();
}

void PartitionJob::Collector::on_closes(Port stream, const Closes& closes, Output& /*out*/) {
  results.items.push_back({stream, closes});
  results.rows += closes.size();
}

PartitionJob::PartitionJob(const PlanNode& node, std::size_t branches, OperatorContext context)
    : partition_(context.partition),
      batch_size_(context.batch_size),
      out_(batch_size_, context.is_eager) {
  for (Port port = 0; port < node.inputs().size(); ++port)
    keys_.push_back(node.needs(port).distribution.key);
  out_.connect(collector_, 0, out_);
  for (std::size_t branch = 0; branch < branches; ++branch)
    out_.branch(branch).connect(collector_, branch + 1, out_);
  context.report_faults = [this](const Batch& batch, const Faults& faults) {
    collector_.results.items.push_back({0, PartitionResults::BadRows{batch, faults}});
  };
  operator_.reset(&dynamic_cast<SteppedOperator&>(*node.make_operator(context).release()));
}

PartitionResults PartitionJob::take_results() {
  PartitionResults first = std::move(results_.front());
  results_.pop_front();
  return first;
}

bool PartitionJob::is_ready() const {
  return !is_taken_ && !steps_.empty() && results_.size() < kMostWaitingResults;
}

void PartitionJob::run(Workers::Lock& lock) noexcept {
  const std::shared_ptr<const Step> step = steps_.front();
  is_taken_ = true;
  lock.unlock();
  try {
    work_on(*step);
  } catch (...) {
    collector_.results.error = std::current_exception();
  }
  lock.lock();
  const PartitionResults& given = results_.emplace_back(std::exchange(collector_.results, {}));
  if (given.ends_step) steps_.pop_front();
  // An operator that has thrown is in no state to go on.
  is_taken_ = given.error != nullptr;
}

Step PartitionJob::own_share(const Step& step) const {
  Step share{step.until, {}};
  for (Port port = 0; port < keys_.size(); ++port) {
    // A close says nothing of its event's key, and is ignored where its id is unknown.
    Step::Input& input = share.inputs.emplace_back(Step::Input{{}, step.inputs[port].closes});
    for (Batch batch : step.inputs[port].batches) {
      batch.records = {};
      const Buffer<RowIndex> rows =
          partition_.select(pick(batch.columns, keys_[port]), batch.size());
      if (!rows.empty()) input.batches.push_back(batch.gather(rows));
    }
  }
  return share;
}

void PartitionJob::work_on(const Step& step) {
  PartitionResults& results = collector_.results;
  if (!operator_->in_step_) operator_->start_step(own_share(step), out_);
  do {
    operator_->go_on(out_);
  } while (operator_->in_step_ && results.rows < kBatchesInOneGo * batch_size_);
  results.cti = out_.cti();
  results.ends_step = !operator_->in_step_;
  results.held_bytes = operator_->held_bytes();
}

std::size_t PartitionJob::restore(const SavedState& all, Time reached) {
  operator_->reached_ = reached;
  operator_->restore_held(all.share_of(partition_));
  return operator_->held_bytes();
}

PartitionResults PartitionJob::resume() {
  operator_->resume(out_);
  return std::exchange(collector_.results, {});
}

}  // namespace whilst
