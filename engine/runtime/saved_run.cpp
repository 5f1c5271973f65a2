#include "engine/runtime/saved_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/plan/output_node.hpp"
#include "engine/plan/reloadable.hpp"
#include "engine/store/frames.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace detail {
namespace {

using Keys = std::vector<NodeKey>;

std::string line_of(const PlanNode& node, const std::vector<std::size_t>& inputs) {
  std::vector<std::string> columns;
  for (const Field& field : node.schema())
    columns.push_back(fmt::format("{} {}", field.name, type_name(field.type)));
  return fmt::format("{} {}; gives ({}); reads {}", node.kind(), node.meaning(),
                     fmt::join(columns, ", "), inputs);
}

Keys keys_of(std::span<const PlannedNode> nodes) {
  Identities identities;
  Keys keys;
  for (const PlannedNode& planned : nodes)
    keys.push_back({line_of(*planned.node, planned.inputs), identities.of(*planned.node)});
  std::vector<std::set<std::string>> readers(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (const auto* output = nodes[i].node->as<OutputNode>()) readers[i] = {output->name()};
    keys[i].readers = checksum(pack(readers[i]));
    for (const std::size_t input : nodes[i].inputs)
      readers[input].insert(readers[i].begin(), readers[i].end());
  }
  return keys;
}

/// Names repeat after a join, so a line has its inputs' columns' positions too.
NodePtr over_numbered_columns(const NodePtr& node) {
  std::vector<NodePtr> stand_ins;
  for (const NodePtr& input : node->inputs()) {
    Schema schema = input->schema();
    for (std::size_t i = 0; i < schema.size(); ++i) schema[i].name += fmt::format("#{}", i);
    stand_ins.push_back(make_stand_in(std::move(schema), input->time_kind()));
  }
  return stand_ins.empty() ? node : node->with_inputs(stand_ins);
}

Keys query_of(const Recipe& recipe) {
  std::vector<PlannedNode> nodes;
  std::map<NodePtr, std::size_t> positions;
  for (const NodePtr& node : in_order(recipe.outputs)) {
    positions[node] = nodes.size();
    nodes.push_back({node, {}, {}});
    for (const NodePtr& input : node->inputs()) nodes.back().inputs.push_back(positions.at(input));
  }
  Keys keys = keys_of(nodes);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (std::size_t& input : nodes[i].inputs) ++input;  // The kind of time comes first.
    keys[i].line = line_of(*over_numbered_columns(nodes[i].node), nodes[i].inputs);
  }
  const std::string time =
      recipe.time_kind == TimeKind::calendar ? "calendar time" : "no calendar time";
  keys.insert(keys.begin(), {time, {checksum(time)}});
  return keys;
}

bool is_version_1(const Keys& keys) { return !keys.empty() && keys[0].identity == Identity(); }

/// For each of `own`, its position in `saved`. Nothing unless they are the same nodes.
std::optional<std::vector<std::size_t>> match(const Keys& saved, const Keys& own) {
  if (saved.size() != own.size()) return std::nullopt;
  const auto name_of = [&](const NodeKey& key) {
    return is_version_1(saved) ? key.line : pack(key.identity, key.readers);
  };
  std::multimap<std::string, std::size_t> unmatched;
  for (std::size_t i = 0; i < saved.size(); ++i) unmatched.emplace(name_of(saved[i]), i);
  std::vector<std::size_t> positions;
  for (const NodeKey& key : own) {
    const auto [first, past] = unmatched.equal_range(name_of(key));
    if (first == past || (is_version_1(saved) && first->second != positions.size()))
      return std::nullopt;
    positions.push_back(unmatched.extract(first).mapped());
  }
  return positions;
}

/// The first of `keys` that means what none of the others does.
Keys::const_iterator first_not_among(const Keys& keys, const Keys& others) {
  return std::ranges::find_if(keys, [&](const NodeKey& key) {
    return std::ranges::count(others, key.identity, &NodeKey::identity) == 0;
  });
}

void check_match(const Keys& saved, const Keys& own, std::string_view complaint) {
  if (match(saved, own)) return;
  std::ranges::mismatch_result<Keys::const_iterator, Keys::const_iterator> differing{
      first_not_among(saved, own), first_not_among(own, saved)};
  if (is_version_1(saved) || (differing.in1 == saved.end() && differing.in2 == own.end()))
    differing = std::ranges::mismatch(saved, own, {}, &NodeKey::line, &NodeKey::line);
  const auto [theirs, ours] = differing;
  throw QueryError(fmt::format("the checkpoint is of {}\n  it has:   {}\n  this has: {}", complaint,
                               theirs == saved.end() ? "nothing more" : printable(theirs->line),
                               ours == own.end() ? "nothing more" : printable(ours->line)));
}

}  // namespace

SavedRun describe_run(const PlannedQuery& plan) {
  SavedRun saved{query_of(plan.recipe), keys_of(plan.nodes), plan.recipe.applied, {}, {}, {}};
  for (const InputUse& input : plan.inputs) saved.records.emplace_back(input.name, 0);
  saved.run.put("is live", plan.is_live);
  return saved;
}

Plan plan_as_saved(const Plan& plan, const SavedRun& saved) {
  Recipe recipe = plan.internals().recipe;
  if (const Keys present = query_of(recipe); !match(saved.query, present)) {
    recipe.choose_edition(Edition::version_1);
    if (!match(saved.query, query_of(recipe)))
      check_match(saved.query, present, "a different query");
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
  check_match(saved.plan, keys_of(again.internals().nodes), "a plan that this version cannot make");
  return again;
}

std::vector<SavedState> states_in_order(const SavedRun& saved, const SavedRun& own) {
  const std::vector<std::size_t> positions = match(saved.plan, own.plan).value();
  std::vector<SavedState> states;
  for (const std::size_t position : positions) states.push_back(saved.nodes.at(position));
  return states;
}

bool lacks_amendments(const Plan& as_saved, const Plan& plan) {
  const Recipe& saved = as_saved.internals().recipe;
  const Recipe& own = plan.internals().recipe;
  return !match(query_of(saved), query_of(own)) ||
         saved.applied.contains(kBridgingRestarts) != own.applied.contains(kBridgingRestarts) ||
         !(saved.applied.contains(kPlanningApart) ||
           std::ranges::includes(saved.inputs_read_apart(), own.inputs_read_apart()));
}

}  // namespace detail

namespace {

constexpr StoredFormat kFormat{"checkpoint", "WHILSTCP", 2};

std::vector<detail::NodeKey> read_keys(Unpacker& in, std::uint64_t version) {
  if (version > 1) return in.take<std::vector<detail::NodeKey>>();
  std::vector<detail::NodeKey> keys;
  for (std::string& line : in.take<std::vector<std::string>>()) keys.push_back({std::move(line)});
  return keys;
}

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
  saved->query = read_keys(head, frames.version());
  saved->plan = read_keys(head, frames.version());
  head(saved->rewrites, saved->records);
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
