#include "engine/plan/input_node.hpp"

#include <fmt/format.h>

#include "engine/graph/ingress.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// What is wrong with the input's delay, if anything.
std::string_view delay_problem(const InputSpec& spec, Length delay) {
  if (delay.ticks() < 0) return "`delay` cannot be negative";
  if (spec.advance() != Advance::increasing && delay.ticks() != 0) {
    return "`delay` goes only with `advance = 'increasing'`";
  }
  if (spec.options.time == TimeKind::calendar && delay.kind() == TimeKind::ticks) {
    return "its times are calendar times, so `delay` needs a unit, as in 30s or 5m";
  }
  if (spec.options.time == TimeKind::ticks && delay.kind() == TimeKind::calendar &&
      delay.ticks() != 0) {
    return "its times are plain ticks, so `delay` must be a plain number; or give the input a "
           "`unit`, such as 's' or 'ms'";
  }
  return {};
}

}  // namespace

Schema InputSpec::numbered_schema() const {
  Schema numbered = schema;
  numbered.push_back({"order of arrival", Type::integer});
  return numbered;
}

std::shared_ptr<const InputSpec> InputSpec::checked(InputSpec spec) {
  if (const std::optional<Length> delay = spec.options.delay) {
    if (const std::string_view problem = delay_problem(spec, *delay); !problem.empty()) {
      throw QueryError(fmt::format("input {}: {}", quote(spec.name), problem));
    }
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
  if (spec_->advance() == Advance::manual) return text;
  if (spec_->advance() == Advance::strict) return text + ", strict";
  return fmt::format("{}, delay {}", text, describe_length(spec_->delay(), time_kind()));
}

std::string InputNode::signature() const { return fmt::to_string(fmt::ptr(spec_.get())); }

Properties InputNode::gives(std::span<const Properties> /*inputs*/) const {
  const bool ordered = spec_->is_table() ||
                       (spec_->advance() == Advance::increasing && spec_->delay() == 0) ||
                       (spec_->advance() == Advance::strict);
  return {.order = ordered ? Order::by_start : Order::none,
          .lifetimes =
              spec_->options.points && !spec_->is_table() ? Lifetimes::points : Lifetimes::unknown};
}

Rebuilt InputNode::rebuild(const ColumnSet& wanted, std::span<const Rebuilt> /*inputs*/) const {
  std::vector<std::size_t> kept;
  for (const std::size_t column : members(wanted)) kept.push_back(columns_[column]);
  return {std::make_shared<InputNode>(spec_, std::move(kept)), packed_positions(wanted)};
}

std::unique_ptr<Operator> InputNode::make_operator(const OperatorContext& context) const {
  return std::make_unique<Ingress>(spec_, columns_, context);
}

}  // namespace whilst
