#include "engine/exec/input_spec.hpp"

#include <fmt/core.h>

#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// What is wrong with the input's delay, if anything.
std::string_view delay_problem(const InputSpec& spec, Length delay) {
  if (delay.ticks() < 0) return "`delay` cannot be negative";
  if (spec.advance() != Advance::increasing && spec.advance() != Advance::clock &&
      delay.ticks() != 0) {
    return "`delay` goes only with `advance = 'increasing'` or `advance = 'clock'`";
  }
  if (spec.options.time == TimeKind::calendar && delay.kind() == TimeKind::ticks) {
    return "its times are calendar times, so `delay` needs a unit, as in 30s or 5m";
  }
  if (spec.options.time == TimeKind::ticks && delay.kind() == TimeKind::calendar &&
      delay.ticks() != 0) {
    return "its times are plain ticks, so `delay` must be a plain number; or give the input a "
           "`unit`, such as 's', 'ms' or 'excel'";
  }
  return {};
}

/// The same for the options that read the clock.
std::string_view clock_problem(const InputSpec& spec) {
  const InputOptions& options = spec.options;
  if (options.idle && *options.idle <= Duration::zero()) return "`idle` must be more than zero";
  if (options.arrival && spec.advance() != Advance::clock) {
    return "it is stamped on arrival, so its CTI follows the clock; leave `advance` out";
  }
  if (spec.is_table()) return "it is a table, so it has no CTI that could follow the clock";
  if (options.time == TimeKind::ticks) {
    return "its times are plain ticks, so it cannot follow the clock; give it a `unit`, such as "
           "'s' or 'ms'";
  }
  return {};
}

}  // namespace

Advance InputSpec::advance() const {
  if (options.advance) return *options.advance;
  if (options.arrival) return Advance::clock;
  return options.delay ? Advance::increasing : Advance::manual;
}

Schema InputSpec::numbered_schema() const {
  Schema numbered = schema;
  numbered.push_back({std::string(kArrivalColumn), Type::integer});
  return numbered;
}

std::shared_ptr<const InputSpec> InputSpec::checked(InputSpec spec) {
  const auto refuse_if = [&](std::string_view problem) {
    if (!problem.empty()) throw QueryError(fmt::format("input {}: {}", quote(spec.name), problem));
  };
  if (same_name(spec.name, kObservedInput)) refuse_if("that name is taken");
  if (spec.follows_clock() || spec.options.arrival) {
    refuse_if(clock_problem(spec));
    spec.options.time = TimeKind::calendar;
  }
  if (const std::optional<Length> delay = spec.options.delay) {
    refuse_if(delay_problem(spec, *delay));
    if (spec.options.time == TimeKind::any) spec.options.time = delay->kind();
  }
  return std::make_shared<const InputSpec>(std::move(spec));
}

}  // namespace whilst
