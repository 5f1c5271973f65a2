#include "engine/plan/input_node.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/graph/ingress.hpp"
#include "engine/text/times.hpp"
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

std::string InputNode::detail() const {
  std::vector<std::string> parts;
  for (const Field& field : schema()) {
    parts.push_back(fmt::format("{} {}", field.name, type_name(field.type)));
  }
  std::string text = fmt::format("{} ({})", spec_->name, fmt::join(parts, ", "));
  if (spec_->is_table()) return text + ", a table";
  if (spec_->advance() == Advance::strict) text += ", strict";
  if (spec_->advance() == Advance::clock)
    text += spec_->options.arrival ? ", by arrival" : ", by the clock";
  if (spec_->advance() == Advance::increasing || spec_->delay() != 0)
    text += ", delay " + describe_length(spec_->delay(), time_kind());
  if (spec_->options.idle) text += ", idle " + format_duration(spec_->options.idle->count());
  return text;
}

std::string InputNode::signature() const {
  return fmt::format("{} {}", fmt::ptr(spec_.get()), reading_);
}

Properties InputNode::gives(std::span<const Properties> /*inputs*/) const {
  const bool cti_follows_each_start =
      (spec_->advance() == Advance::strict ||
       (spec_->advance() == Advance::increasing && spec_->delay() == 0)) &&
      spec_->progress() == Progress::shared && !spec_->is_guarded();
  const bool ordered = spec_->is_table() || cti_follows_each_start;
  return {.order = ordered ? Order::by_start : Order::none,
          .lifetimes =
              spec_->options.points && !spec_->is_table() ? Lifetimes::points : Lifetimes::unknown};
}

NodePtr InputNode::when_live(TimeKind kind) const {
  if (spec_->options.never_stalls) return nullptr;
  InputSpec live = *spec_;
  live.is_live = true;
  if (live.options.time == TimeKind::any) live.options.time = kind;
  return std::make_shared<InputNode>(std::make_shared<const InputSpec>(std::move(live)), columns_);
}

Rebuilt InputNode::rebuild(const ColumnSet& wanted, std::span<const Rebuilt> /*inputs*/) const {
  std::vector<std::size_t> kept;
  for (const std::size_t column : members(wanted)) kept.push_back(columns_[column]);
  return {std::make_shared<InputNode>(spec_, std::move(kept), reading_), packed_positions(wanted)};
}

std::unique_ptr<Operator> InputNode::make_operator(const OperatorContext& context) const {
  return std::make_unique<Ingress>(spec_, columns_, context);
}

NodePtr make_observed_input() {
  const InputOptions options{
      .time = TimeKind::calendar, .advance = Advance::strict, .never_stalls = true};
  return std::make_shared<InputNode>(
      std::make_shared<const InputSpec>(InputSpec{std::string(kObservedInput), {}, options}),
      std::vector<std::size_t>());
}

}  // namespace whilst
