#include <fmt/core.h>

#include <whilst/runtime.hpp>

#include "engine/plan/output_node.hpp"
#include "engine/runtime/driver.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using detail::Driver;
using detail::HostLoop;

/// Its number among the outputs.
std::size_t find_output_with_open_events(const PlannedQuery& plan, std::string_view name) {
  std::vector<std::string> names;
  for (const PlannedNode& planned : plan.nodes) {
    const auto* output = planned.node->as<OutputNode>();
    if (output == nullptr) continue;
    names.push_back(output->name());
    if (!same_name(output->name(), name)) continue;
    if (output->options().keeps_open_events) return names.size() - 1;
    throw QueryError(fmt::format("output {} needs the option `keeps_open_events`", quote(name)));
  }
  throw QueryError(fmt::format("no output {}{}", quote(name), suggest(name, names, "there is")));
}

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
  return BatchProducer(
      driver_->open_feed(plan().internals().input_index(input), std::move(options)));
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

void Runtime::stop() { driver_->stop(); }

bool Runtime::is_over() const { return driver_->is_over(); }

std::exception_ptr Runtime::error() const { return driver_->error(); }

Stats Runtime::stats() const { return driver_->stats(); }

const Plan& Runtime::plan() const { return driver_->plan(); }

void Runtime::open_events(std::string_view output, std::function<void(const EventBatch&)> take) {
  driver_->open_events(find_output_with_open_events(plan().internals(), output), std::move(take));
}

}  // namespace whilst
