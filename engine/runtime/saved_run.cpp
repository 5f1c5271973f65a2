#include "engine/runtime/saved_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/store/frames.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace detail {
namespace {

using Lines = std::vector<std::string>;

std::string line_of(const PlanNode& node, const std::vector<std::size_t>& inputs) {
  Lines columns;
  for (const Field& field : node.schema())
    columns.push_back(fmt::format("{} {}", field.name, type_name(field.type)));
  return fmt::format("{} {}; gives ({}); reads {}", node.kind(), node.meaning(),
                     fmt::join(columns, ", "), inputs);
}

Lines lines_of(std::span<const PlannedNode> nodes) {
  Lines lines;
  for (const PlannedNode& planned : nodes) lines.push_back(line_of(*planned.node, planned.inputs));
  return lines;
}

/// Stands in for an input of a node that is being described. Names repeat after a join, so its
/// columns' names have their positions too.
class Numbered : public PlanNode {
 public:
  explicit Numbered(const PlanNode& input)
      : PlanNode(numbered(input.schema()), {}, input.time_kind()) {}

  std::string_view kind() const override { return "numbered"; }
  Properties gives(std::span<const Properties> /*inputs*/) const override { return {}; }
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override { return {}; }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> /*inputs*/) const override {
    return {};
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& /*context*/) const override {
    return nullptr;
  }

 private:
  static Schema numbered(Schema schema) {
    for (std::size_t i = 0; i < schema.size(); ++i) schema[i].name += fmt::format("#{}", i);
    return schema;
  }
};

Lines query_of(const Recipe& recipe) {
  Lines lines = {recipe.time_kind == TimeKind::calendar ? "calendar time" : "no calendar time"};
  std::map<NodePtr, std::size_t> positions;
  for (const NodePtr& node : in_order(recipe.outputs)) {
    std::vector<NodePtr> stand_ins;
    std::vector<std::size_t> inputs;
    for (const NodePtr& input : node->inputs()) {
      stand_ins.push_back(std::make_shared<Numbered>(*input));
      inputs.push_back(positions.at(input));
    }
    positions[node] = lines.size();
    lines.push_back(line_of(inputs.empty() ? *node : *node->with_inputs(stand_ins), inputs));
  }
  return lines;
}

void check_equal(const Lines& saved, const Lines& own, std::string_view complaint) {
  const auto [theirs, ours] = std::ranges::mismatch(saved, own);
  if (theirs == saved.end() && ours == own.end()) return;
  throw QueryError(fmt::format("the checkpoint is of {}\n  it has:   {}\n  this has: {}", complaint,
                               theirs == saved.end() ? "nothing more" : printable(*theirs),
                               ours == own.end() ? "nothing more" : printable(*ours)));
}

}  // namespace

SavedRun describe_run(const PlannedQuery& plan) {
  SavedRun saved{query_of(plan.recipe), lines_of(plan.nodes), plan.recipe.applied, {}, {}, {}};
  for (const InputUse& input : plan.inputs) saved.records.emplace_back(input.name, 0);
  saved.run.put("is live", plan.is_live);
  return saved;
}

Plan plan_as_saved(const Plan& plan, const SavedRun& saved) {
  Recipe recipe = plan.internals().recipe;
  if (const Lines present = query_of(recipe); saved.query != present) {
    recipe.choose_edition(Edition::version_1);
    if (saved.query != query_of(recipe)) check_equal(saved.query, present, "a different query");
  }
  bool was_live = false;
  saved.run.get("is live", was_live);
  if (was_live != plan.internals().is_live) {
    throw QueryError(fmt::format("the checkpoint is of a run that was {}, so `live` must be {}",
                                 was_live ? "live" : "not live", was_live));
  }
  recipe.allowed = saved.rewrites;
  recipe.is_as_saved = true;
  const Plan again = was_live ? follow(recipe).live() : follow(recipe);
  check_equal(saved.plan, lines_of(again.internals().nodes),
              "a plan that this version cannot make");
  return again;
}

bool lacks_amendments(const Plan& as_saved, const Plan& plan) {
  const Recipe& saved = as_saved.internals().recipe;
  const Recipe& own = plan.internals().recipe;
  return query_of(saved) != query_of(own) ||
         saved.applied.contains(kBridgingRestarts) != own.applied.contains(kBridgingRestarts) ||
         !std::ranges::includes(saved.inputs_read_apart(), own.inputs_read_apart());
}

}  // namespace detail

namespace {

constexpr StoredFormat kFormat{"checkpoint", "WHILSTCP", 1};

}  // namespace

std::string Checkpoint::to_bytes() const {
  std::string bytes = heading_of(kFormat);
  Packer head;
  run_->run.write(head(run_->query, run_->plan, run_->rewrites, run_->records, run_->nodes.size()));
  append_frame(head.bytes(), bytes);
  for (const SavedState& node : run_->nodes) {
    Packer packer;
    node.write(packer);
    append_frame(packer.bytes(), bytes);
  }
  return bytes;
}

Checkpoint Checkpoint::from_bytes(std::string_view bytes) {
  FrameReader frames(kFormat, bytes);
  const auto saved = std::make_shared<detail::SavedRun>();
  Unpacker head(frames.next());
  head(saved->query, saved->plan, saved->rewrites, saved->records);
  const auto nodes = head.take<std::size_t>();
  saved->run = SavedState::read(head);
  while (saved->nodes.size() < nodes) {
    Unpacker node(frames.next());
    saved->nodes.push_back(SavedState::read(node));
  }
  if (!frames.is_done()) throw RunError("more follows the checkpoint's end");
  return Checkpoint(saved);
}

std::uint64_t Checkpoint::records(std::string_view input) const {
  std::vector<std::string> names;
  for (const auto& [name, count] : run_->records) {
    if (same_name(names.emplace_back(name), input)) return count;
  }
  throw QueryError(fmt::format("no input {}{}", quote(input), suggest(input, names, "there is")));
}

}  // namespace whilst
