#include <whilst/runtime.hpp>

#include "engine/runtime/runtime_state.hpp"

namespace whilst {

Runtime::Runtime(const Plan& plan, RuntimeOptions options)
    : state_(std::make_shared<detail::RuntimeState>(nullptr, plan, std::move(options))) {}

Runtime::Runtime(boost::asio::io_context& loop, const Plan& plan, RuntimeOptions options)
    : state_(std::make_shared<detail::RuntimeState>(&loop, plan, std::move(options))) {
  state_->wake();
}

Runtime::~Runtime() { state_->stop(); }

BatchProducer Runtime::find_producer(std::string_view input) {
  return {state_, state_->plan().input_index(input)};
}

// These two hold the state themselves, since a callback may destroy the Runtime.
bool Runtime::step() { return std::shared_ptr(state_)->step(); }

void Runtime::drain() {
  for (const auto state = state_; state->step();) {
  }
}

bool Runtime::finished() const { return state_->finished(); }

std::size_t Runtime::backlog() const { return state_->graph().backlog(); }

Stats Runtime::stats() const { return state_->graph().stats(); }

}  // namespace whilst
