#include "engine/graph/partition_job.hpp"

#include <numeric>

namespace whilst {
namespace {

constexpr std::size_t kMostWaitingResults = 8;
constexpr std::size_t kBatchesInOneGo = 8;

Step gathered(const Share& share) {
  Step own{share.step->until, {}};
  const Buffer<RowIndex>* rows = share.rows.data();
  for (const Step::Input& whole : share.step->inputs) {
    // A close says nothing of its event's key, and is ignored where its id is unknown.
    Step::Input& input = own.inputs.emplace_back(Step::Input{{}, whole.closes});
    for (Batch batch : whole.batches) {
      batch.records = {};
      if (!share.rows.empty()) batch = batch.gather(*rows++);
      if (!batch.empty()) input.batches.push_back(std::move(batch));
    }
  }
  return own;
}

}  // namespace

PartitionJob::PartitionJob(const FragmentPlan& plan, const OperatorContext& context)
    : partition_(context.partition),
      fragment_(plan, context),
      operator_(dynamic_cast<SteppedOperator&>(fragment_.op(0))) {}

PartitionResults PartitionJob::take_results() {
  PartitionResults first = std::move(results_.front());
  results_.pop_front();
  return first;
}

bool PartitionJob::is_ready() const {
  return !is_taken_ && !shares_.empty() && results_.size() < kMostWaitingResults;
}

void PartitionJob::run(Workers::Lock& lock) noexcept {
  const Share& share = shares_.front();
  is_taken_ = true;
  lock.unlock();
  PartitionResults results{fragment_.run([&] { work_on(share); }), fragment_.cti(),
                           !fragment_.has_work()};
  // An operator that has thrown is in no state to go on.
  const bool has_failed = results.given.error != nullptr;
  for (std::size_t stage = 0; stage < fragment_.size(); ++stage)
    results.held_bytes.push_back(has_failed ? 0 : held_bytes(stage));
  results.peak_bytes = peak_bytes_ =
      std::max(peak_bytes_, std::reduce(results.held_bytes.begin(), results.held_bytes.end()));
  lock.lock();
  if (results.ends_step) shares_.pop_front();
  results_.push_back(std::move(results));
  is_taken_ = has_failed;
}

void PartitionJob::work_on(const Share& share) {
  if (!fragment_.has_work()) {
    operator_.start_step(gathered(share), fragment_.out(0));
    peak_bytes_ = std::max(peak_bytes_, operator_.held_bytes());
    operator_.go_on(fragment_.out(0));
  }
  for (std::size_t pieces = 1; pieces < kBatchesInOneGo && fragment_.has_work(); ++pieces)
    fragment_.work();
}

// The head's queues are on the graph's thread, and so are not among what it holds or saves.

std::size_t PartitionJob::held_bytes(std::size_t stage) const {
  return stage == 0 ? operator_.held_bytes() : fragment_.op(stage).state_bytes();
}

void PartitionJob::save(std::size_t stage, SavedState& state) const {
  stage == 0 ? operator_.save_held(state) : fragment_.op(stage).save(state);
}

std::size_t PartitionJob::restore(std::size_t stage, const SavedState& all, Time reached) {
  operator_.reached_ = reached;
  const SavedState own = all.share_of(partition_);
  stage == 0 ? operator_.restore_held(own) : fragment_.op(stage).restore(own);
  return held_bytes(stage);
}

FragmentResults PartitionJob::resume() {
  return fragment_.run([this] {
    for (std::size_t stage = 0; stage < fragment_.size(); ++stage)
      fragment_.op(stage).resume(fragment_.out(stage));
  });
}

Exchange::Exchange(const PlanNode& node, std::deque<PartitionJob>& partitions)
    : partitions_(partitions) {
  for (Port port = 0; port < node.inputs().size(); ++port)
    keys_.push_back(node.needs(port).distribution.key);
}

void Exchange::run(Workers::Lock& lock) noexcept {
  const std::shared_ptr<const Step> step = std::move(steps_.front());
  steps_.pop_front();
  is_taken_ = true;
  lock.unlock();
  try {
    std::vector<Share> shares = divide(step);
    lock.lock();
    for (std::size_t i = 0; i < shares.size(); ++i) partitions_[i].add(std::move(shares[i]));
    is_taken_ = false;
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    error_ = std::current_exception();
  }
}

std::vector<Share> Exchange::divide(const std::shared_ptr<const Step>& step) const {
  std::vector<Share> shares(partitions_.size());
  for (Share& share : shares) share.step = step;
  if (shares.size() == 1) return shares;
  for (Port port = 0; port < keys_.size(); ++port) {
    for (const Batch& batch : step->inputs[port].batches) {
      const Buffer<std::uint64_t> hashes =
          hash_rows(pick(batch.columns, keys_[port]), batch.size());
      for (std::size_t i = 0; i < shares.size(); ++i)
        shares[i].rows.push_back(Partition{i, shares.size()}.select(hashes));
    }
  }
  return shares;
}

}  // namespace whilst
