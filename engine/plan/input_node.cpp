#include "engine/plan/input_node.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/exec/ingress.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
std::string InputNode::meaning() const {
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
