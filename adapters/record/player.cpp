#include "adapters/record/player.hpp"

#include "engine/text/wording.hpp"

namespace whilst::record {

void Player::bind(const PlannedQuery& plan, const Inputs& inputs, bool keep_text) {
  plan_ = &plan;
  inputs_.clear();
  for (const auto& input : inputs) {
    if (!input->use().used && !input->read_test()) continue;
    inputs_[lower_case(input->name())] = input;
    input->send_to(
        [this, index = plan.input_index(input->name())](Entry entry) {
          entry.input = index;
          take(std::move(entry));
        },
        keep_text);
  }
}

void Player::see(Entry recorded, const RunDescription& run) {
  if (!recorded.has_input()) {
    take(std::move(recorded));
  } else if (const auto input = inputs_.find(lower_case(run.inputs.at(recorded.input).name));
             input != inputs_.end()) {
    input->second->decode(std::move(recorded));
  }
}

void Player::take(Entry entry) {
  now_ = std::max(now_, entry.time);
  const bool is_beginning = entry.as<Entry::Begin>() != nullptr;
  is_stopped_ = entry.as<Entry::Stop>() != nullptr || (is_stopped_ && !is_beginning);
  if (is_beginning) open_.clear();
  // It may have been opened in a segment that has been dropped.
  if (entry.producer != 0 && open_.insert(entry.producer).second &&
      entry.as<Entry::Open>() == nullptr)
    run_->take_and_work({Entry::Open(), entry.time, entry.input, entry.producer});
  if (entry.as<Entry::Close>()) open_.erase(entry.producer);
  run_->take_and_work(std::move(entry));
}

void Player::stop(Entry::Stop::Kind kind) {
  if (is_stopped_ || now_ == kAlways) return;
  const Time now = now_;
  take({Entry::Stop{kind}, now});
  for (const auto& [name, input] : inputs_) {
    take({input->is_reloaded() ? Entry::Body(Entry::Cti{now + 1}) : Entry::Tick{false}, now + 1,
          plan_->input_index(name)});
  }
}

std::vector<std::string> Player::unfinished_inputs() const {
  std::vector<std::string> names;
  for (const auto& [name, input] : inputs_) {
    if (run_->graph().input_cti(plan_->input_index(name)) != kForever)
      names.push_back(input->name());
  }
  return names;
}

}  // namespace whilst::record
