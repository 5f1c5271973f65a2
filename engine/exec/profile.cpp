#include "engine/exec/profile.hpp"

#include <algorithm>

namespace whilst {
namespace {

class Metered : public Operator {
 public:
  Metered(Profile& profile, std::size_t node, std::size_t ports, std::unique_ptr<Operator> op,
          std::uint64_t& rows_in)
      : profile_(profile), node_(node), ports_(ports), op_(std::move(op)), rows_in_(rows_in) {}

  void on_batch(Port port, const Batch& batch, Output& out) override {
    const Profile::Turn turn = begin(out);
    rows_in_ += batch.size();
    op_->on_batch(port, batch, out);
  }
  void on_closes(Port port, const Closes& closes, Output& out) override {
    const Profile::Turn turn = begin(out);
    op_->on_closes(port, closes, out);
  }
  void on_cti(Port port, Time cti, Output& out) override {
    const Profile::Turn turn = begin(out);
    op_->on_cti(port, cti, out);
  }
  void work(Output& out) override {
    const Profile::Turn turn = begin(out);
    op_->work(out);
  }

  bool has_work() const override { return op_->has_work(); }
  bool can_hold_back() const override { return op_->can_hold_back(); }
  bool has_results_under_way() const override { return op_->has_results_under_way(); }
  void collect(Output& out) override { op_->collect(out); }
  void save(SavedState& state) const override { op_->save(state); }
  void restore(const SavedState& state) override { op_->restore(state); }
  void resume(Output& out) override { op_->resume(out); }
  void on_downtime(Time stop, Time restart) override { op_->on_downtime(stop, restart); }
  std::size_t state_bytes() const override { return op_->state_bytes(); }
  std::size_t queued_bytes(Port port) const override { return op_->queued_bytes(port); }
  std::size_t backlog() const override { return op_->backlog(); }

 private:
  Profile::Turn begin(const Output& out) { return {profile_, node_, *op_, ports_, out}; }

  Profile& profile_;
  std::size_t node_;
  std::size_t ports_;
  std::unique_ptr<Operator> op_;
  std::uint64_t& rows_in_;
};

}  // namespace

std::unique_ptr<Operator> Profile::metered(std::size_t node, std::size_t ports,
                                           std::unique_ptr<Operator> op) {
  return std::make_unique<Metered>(*this, node, ports, std::move(op), figures_[node].rows_in);
}

Figures* Profile::switch_to(Figures* next) {
  const auto now = std::chrono::steady_clock::now();
  if (running_ != nullptr) running_->time += now - since_;
  since_ = now;
  return std::exchange(running_, next);
}

Profile::Turn::Turn(Profile& profile, std::size_t node, const Operator& op, std::size_t ports,
                    const Output& out)
    : profile_(profile),
      figures_(profile.figures_[node]),
      caller_(profile.switch_to(&figures_)),
      op_(op),
      ports_(ports),
      out_(out),
      sent_before_(out.events_sent_on_all_branches()) {}

Profile::Turn::~Turn() {
  figures_.rows_out += out_.events_sent_on_all_branches() - sent_before_;
  note_state();
  profile_.switch_to(caller_);
}

void Profile::Turn::note_state() {
  std::size_t bytes = op_.state_bytes();
  for (Port port = 0; port < ports_; ++port) bytes += op_.queued_bytes(port);
  figures_.peak_state_bytes = std::max(figures_.peak_state_bytes, bytes);
}

}  // namespace whilst
