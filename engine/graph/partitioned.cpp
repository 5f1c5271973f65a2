#include "engine/graph/partitioned.hpp"

#include "engine/data/order.hpp"
#include "engine/graph/partition_job.hpp"

namespace whilst {
namespace {

/// While the workers are on these, the graph's thread takes in more and delivers what is done.
constexpr std::size_t kMostStepsUnderWay = 4;

class Partitioned : public SteppedOperator {
 public:
  Partitioned(const FragmentPlan& plan, OperatorContext context, Sharing sharing, Workers& workers)
      : SteppedOperator(plan.head->inputs.size(), context.batch_size * sharing.partitions),
        workers_(workers),
        plan_(plan),
        stages_(plan.stages()),
        context_(std::move(context)),
        sharing_(sharing),
        unordered_(sharing.keeps_order ? plan.tails.size() : 0) {
    context_.sort_space.bytes /= sharing.partitions;
    make_jobs(1);
  }

  bool has_results_under_way() const override { return steps_under_way_ > 0; }

  /// The partition that is furthest behind goes first, since the CTI waits for it.
  void collect(Output& out) override {
    Part& part = *std::ranges::min_element(
        parts_, {}, [](const Part& each) { return std::pair(each.has_ended_step, each.cti); });
    PartitionResults results = wait_for(*part.job);
    pass_on(results.given, out);
    part.cti = results.cti;
    part.has_ended_step = results.ends_step;
    part.held_bytes = std::move(results.held_bytes);
    part.peak_bytes = results.peak_bytes;
    if (std::ranges::all_of(parts_, &Part::has_ended_step)) {
      end_oldest_step(out);
    } else if (!unordered_.empty()) {
      return;
    }
    out.advance(std::ranges::min_element(parts_, {}, &Part::cti)->cti);
  }

  void on_downtime(Time stop, Time restart) override {
    for (PartitionJob& job : jobs_) job.note_downtime(stop, restart);
  }

  void resume(Output& out) override {
    for (PartitionJob& job : jobs_) pass_on(job.resume(), out);
  }

  void save_stage(std::size_t stage, SavedState& state) const {
    std::vector<SavedState> states(parts_.size());
    for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i].job->save(stage, states[i]);
    state.add_all(states);
  }

  /// The stages come in order.
  void restore_stage(std::size_t stage, SavedState state, Time reached) {
    if (stage == 0) {
      make_jobs(sharing_.partitions);
    } else {
      state.set_key_of_events(stages_[stage - 1]->gives.distribution.key);
    }
    for (Part& part : parts_) part.held_bytes[stage] = part.job->restore(stage, state, reached);
  }
  void restore_stage(std::size_t stage, const SavedState& state) {
    restore_stage(stage, state, reached());
  }

  std::size_t stage_bytes(std::size_t stage) const {
    std::size_t total = 0;
    for (const Part& part : parts_) total += part.held_bytes[stage];
    return total;
  }

 private:
  struct Part {
    PartitionJob* job;
    // As of the results that have been collected.
    std::vector<std::size_t> held_bytes;
    Time cti = kAlways;
    bool has_ended_step = false;
    std::size_t peak_bytes = 0;
  };
  /// A stream's results within one step.
  struct Unordered {
    BatchBuilder events;
    std::vector<Closes> closes;
  };

  void make_jobs(std::size_t count) {
    workers_.remove_jobs_of(*this);
    parts_.clear();
    jobs_.clear();
    for (std::size_t index = 0; index < count; ++index) {
      context_.partition = {index, count};
      parts_.push_back(
          {&jobs_.emplace_back(plan_, context_), std::vector<std::size_t>(stages_.size())});
      workers_.add(jobs_.back(), *this);
    }
    workers_.add(exchange_.emplace(*plan_.head->node, jobs_), *this);
  }

  /// An operator that holds less keeps no rows and has few keys, like a count by window. It takes
  /// a row in less time than sending that to its partition would.
  bool has_outgrown_one_partition() const {
    constexpr std::size_t kBytesPerRow = 192;
    return parts_.size() == 1 && parts_[0].peak_bytes > kBytesPerRow * context_.batch_size;
  }

  /// Even handing its rows to another core would cost more than it gains.
  bool works_in_place() const { return parts_.size() == 1 && !sharing_.is_one_of_many; }

  void divide(Output& out) {
    std::vector<SavedState> states(stages_.size());
    for (std::size_t stage = 0; stage < states.size(); ++stage) save_stage(stage, states[stage]);
    const Time reached = jobs_[0].reached();
    for (std::size_t stage = 0; stage < states.size(); ++stage)
      restore_stage(stage, std::move(states[stage]), reached);
    resume(out);
  }

  void begin_step(const Step& step, Output& out) override {
    if (steps_under_way_ == 0 && has_outgrown_one_partition()) divide(out);
    const Workers::Lock lock = workers_.lock();
    exchange_->add(step);
    ++steps_under_way_;
    // A few events are done on this thread sooner than another one would wake.
    if (step.events() > context_.batch_size / 8 && !works_in_place()) workers_.wake();
  }

  bool continue_step(Time until, Output& out) override {
    const bool waits = until == kForever || has_outgrown_one_partition() || works_in_place();
    const std::size_t most = waits ? 0 : kMostStepsUnderWay;
    if (steps_under_way_ > most) collect(out);
    return steps_under_way_ <= most;
  }

  /// `collect` moves the CTI.
  Time cti_after(Time /*until*/) override { return kAlways; }

  PartitionResults wait_for(PartitionJob& job) {
    Workers::Lock lock = workers_.lock();
    workers_.work_until(lock, job, [&] { return job.has_results() || exchange_->error(); });
    if (exchange_->error()) std::rethrow_exception(exchange_->error());
    const bool was_ready = job.is_ready();
    PartitionResults results = job.take_results();
    if (!was_ready && job.is_ready()) workers_.wake();
    return results;
  }

  void pass_on(const FragmentResults& results, Output& out) {
    for (const FragmentResults::Item& item : results.items) pass_on(item, out);
    if (results.error) std::rethrow_exception(results.error);
  }

  void pass_on(const FragmentResults::Item& item, Output& out) {
    if (const auto* bad = std::get_if<FragmentResults::BadRows>(&item.body)) {
      context_.report_faults(bad->batch, bad->faults);
    } else if (const auto* batch = std::get_if<Batch>(&item.body)) {
      unordered_.empty() ? stream_of(out, item.stream).send(*batch)
                         : unordered_[item.stream].events.append(*batch);
    } else {
      const auto& closes = std::get<Closes>(item.body);
      unordered_.empty() ? stream_of(out, item.stream).send(closes)
                         : unordered_[item.stream].closes.push_back(closes);
    }
  }

  void end_oldest_step(Output& out) {
    --steps_under_way_;
    for (Part& part : parts_) part.has_ended_step = false;
    for (std::size_t stream = 0; stream < unordered_.size(); ++stream) {
      const Unordered held = std::exchange(unordered_[stream], {});
      stream_of(out, stream).send(sort_by_start(held.events.share()));
      for (const Closes& closes : held.closes) stream_of(out, stream).send(closes);
    }
  }

  void save_held(SavedState& state) const override { save_stage(0, state); }
  void restore_held(const SavedState& state) override { restore_stage(0, state); }

  std::size_t held_bytes() const override {
    std::size_t total = stage_bytes(0);
    for (const Unordered& held : unordered_) total += held.events.bytes();
    return total;
  }

  Workers& workers_;
  const FragmentPlan& plan_;
  std::vector<const PlannedNode*> stages_;
  OperatorContext context_;
  Sharing sharing_;
  std::deque<PartitionJob> jobs_;
  std::optional<Exchange> exchange_;
  std::vector<Part> parts_;
  std::size_t steps_under_way_ = 0;
  std::vector<Unordered> unordered_;  // By stream. Empty unless it keeps their order.
};

class LaterStage : public Operator {
 public:
  LaterStage(Partitioned& whole, std::size_t stage) : whole_(whole), stage_(stage) {}

  void save(SavedState& state) const override { whole_.save_stage(stage_, state); }
  void restore(const SavedState& state) override { whole_.restore_stage(stage_, state); }
  std::size_t state_bytes() const override { return whole_.stage_bytes(stage_); }

 private:
  Partitioned& whole_;
  std::size_t stage_;
};

}  // namespace

std::unique_ptr<Operator> make_partitioned(const FragmentPlan& plan, const OperatorContext& context,
                                           Sharing sharing, Workers& workers) {
  return std::make_unique<Partitioned>(plan, context, sharing, workers);
}

std::unique_ptr<Operator> make_stage(Operator& partitioned, std::size_t stage) {
  return std::make_unique<LaterStage>(dynamic_cast<Partitioned&>(partitioned), stage);
}

}  // namespace whilst
