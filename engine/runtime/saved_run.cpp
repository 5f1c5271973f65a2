#include "engine/runtime/saved_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/store/frames.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace detail {
namespace {

using Lines = std::vector<std::string>;

Lines lines_of(std::span<const PlannedNode> nodes) {
  Lines lines;
  for (const auto& [node, inputs, gives] : nodes) {
    Lines columns;
    for (const Field& field : node->schema())
      columns.push_back(fmt::format("{} {}", field.name, type_name(field.type)));
    lines.push_back(fmt::format("{} {}; gives ({}); reads {}", node->kind(), node->meaning(),
                                fmt::join(columns, ", "), inputs));
  }
  return lines;
}

Lines query_of(const PlannedQuery& plan) {
  const Recipe& recipe = plan.recipe;
  return lines_of(lay_out(recipe.inputs, recipe.outputs, plan.time_kind).nodes);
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
  SavedRun saved{query_of(plan), lines_of(plan.nodes), plan.recipe.rewrites, {}, {}, {}};
  saved.run.put("is live", plan.is_live);
  return saved;
}

Plan plan_as_saved(const Plan& plan, const SavedRun& saved) {
  check_equal(saved.query, query_of(plan.internals()), "a different query");
  bool was_live = false;
  saved.run.get("is live", was_live);
  if (was_live != plan.internals().is_live) {
    throw QueryError(fmt::format("the checkpoint is of a run that was {}, so `live` must be {}",
                                 was_live ? "live" : "not live", was_live));
  }
  Recipe recipe = plan.internals().recipe;
  recipe.rewrites = saved.rewrites;
  const Plan again = was_live ? follow(recipe).live() : follow(recipe);
  check_equal(saved.plan, lines_of(again.internals().nodes),
              "a plan that this version cannot make");
  return again;
}

}  // namespace detail

namespace {

constexpr StoredFormat kFormat{"checkpoint", "WHILSTCP", 1};

}  // namespace

std::string Checkpoint::to_bytes() const {
  std::string bytes = heading_of(kFormat);
  Packer head;
  run_->run.write(head(run_->query, run_->plan, run_->rewrites, run_->records));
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
  saved->run = SavedState::read(head);
  while (saved->nodes.size() < saved->plan.size()) {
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
