#include "engine/graph/sliced.hpp"

namespace whilst {
namespace {

/// Fewer are done sooner than another thread would wake.
constexpr std::size_t kLeastRowsInSlice = 16;
constexpr std::size_t kMostSlicesInBatch = 32;

struct SliceJob final : Workers::Job {
  SliceJob(const FragmentPlan& plan, const OperatorContext& context) : fragment(plan, context) {}

  bool is_ready() const override { return !slice.empty(); }
  void run(Workers::Lock& lock) noexcept override {
    const Batch taken = std::exchange(slice, {});
    lock.unlock();
    FragmentResults given =
        fragment.run([&] { fragment.op(0).on_batch(0, taken, fragment.out(0)); });
    lock.lock();
    results = std::move(given);
  }

  Fragment fragment;
  // Under the lock.
  Batch slice;
  std::optional<FragmentResults> results;
};

class Sliced : public Operator {
 public:
  Sliced(const FragmentPlan& plan, const OperatorContext& context, std::size_t threads,
         Workers& workers)
      : workers_(workers),
        report_faults_(context.report_faults),
        least_rows_(std::max(kLeastRowsInSlice, context.batch_size / kMostSlicesInBatch)) {
    while (jobs_.size() < threads) workers.add(jobs_.emplace_back(plan, context), *this);
  }

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    for (const FragmentResults& results : run_slices(batch)) {
      for (const FragmentResults::Item& item : results.items) {
        const auto* bad = std::get_if<FragmentResults::BadRows>(&item.body);
        bad != nullptr ? report_faults_(bad->batch, bad->faults)
                       : out.send(std::get<Batch>(item.body));
      }
      if (results.error) std::rethrow_exception(results.error);
    }
  }

 private:
  std::vector<FragmentResults> run_slices(const Batch& batch) {
    std::vector<FragmentResults> all(
        std::clamp<std::size_t>(batch.size() / least_rows_, 1, jobs_.size()));
    const auto first_of = [&](std::size_t slice) { return batch.size() * slice / all.size(); };
    Workers::Lock lock = workers_.lock();
    for (std::size_t i = 0; i < all.size(); ++i)
      jobs_[i].slice = batch.slice(first_of(i), first_of(i + 1) - first_of(i));
    if (all.size() > 1) workers_.wake();
    for (std::size_t i = 0; i < all.size(); ++i) {
      workers_.work_until(lock, jobs_[i], [&] { return jobs_[i].results.has_value(); });
      all[i] = *std::exchange(jobs_[i].results, std::nullopt);
    }
    return all;
  }

  Workers& workers_;
  std::function<void(const Batch&, const Faults&)> report_faults_;
  std::size_t least_rows_;
  std::deque<SliceJob> jobs_;
};

}  // namespace

std::unique_ptr<Operator> make_sliced(const FragmentPlan& plan, const OperatorContext& context,
                                      std::size_t threads, Workers& workers) {
  return std::make_unique<Sliced>(plan, context, threads, workers);
}

}  // namespace whilst
