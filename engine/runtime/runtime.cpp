#include <whilst/runtime.hpp>

#include "engine/runtime/between_steps.hpp"
#include "engine/runtime/driver.hpp"

namespace whilst {
namespace {

using detail::Driver;
using detail::HostLoop;

}  // namespace

Runtime::Runtime(const Plan& plan, RuntimeOptions options)
    : driver_(std::make_shared<Driver>(nullptr, plan, std::move(options))) {
  driver_->start();
}

Runtime::Runtime(boost::asio::io_context& loop, const Plan& plan, RuntimeOptions options)
    : driver_(
          std::make_shared<Driver>(std::make_unique<HostLoop>(&loop), plan, std::move(options))) {
  driver_->start();
}

Runtime::Runtime(OwnLoop /*tag*/, const Plan& plan, RuntimeOptions options)
    : driver_(
          std::make_shared<Driver>(std::make_unique<HostLoop>(nullptr), plan, std::move(options))) {
  driver_->start();
}

Runtime::~Runtime() { driver_->leave(); }

BatchProducer Runtime::open_producer(std::string_view input, ProducerOptions options) {
  return BatchProducer(driver_->open_feed(input, std::move(options)));
}

// These hold the driver themselves, since a callback may destroy the Runtime before they return.
bool Runtime::step() { return std::shared_ptr(driver_)->step(); }
void Runtime::drain() { std::shared_ptr(driver_)->drain(); }
void Runtime::wait() { std::shared_ptr(driver_)->wait(); }
void Runtime::end_inputs() { std::shared_ptr(driver_)->end_inputs(); }
void Runtime::shut_down() { std::shared_ptr(driver_)->shut_down(); }

Checkpoint Runtime::checkpoint() { return std::shared_ptr(driver_)->checkpoint(); }

void Runtime::checkpoint(std::function<void(const Checkpoint&)> take) {
  driver_->checkpoint(std::move(take));
}

void Runtime::reload(const Plan& plan) { std::shared_ptr(driver_)->reload(plan); }

void Runtime::stop() { driver_->stop(); }

bool Runtime::is_over() const { return driver_->is_over(); }

std::exception_ptr Runtime::error() const { return driver_->error(); }

Stats Runtime::stats() const { return driver_->stats(); }

const Plan& Runtime::plan() const { return driver_->plan(); }

void Runtime::open_events(std::string_view output, std::function<void(const EventBatch&)> take) {
  driver_->open_events(std::string(output), std::move(take));
}

void detail::between_steps(Runtime& runtime, const std::function<void(const QueryRun&)>& action) {
  runtime.internals().between_steps(action);
}

void detail::switch_plan(Runtime& runtime, const Plan& plan, Reload reload, SavedRun description) {
  runtime.internals().switch_to(plan, std::move(reload), std::move(description));
}

}  // namespace whilst
