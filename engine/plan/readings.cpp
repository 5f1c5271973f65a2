#include "engine/plan/readings.hpp"

#include <algorithm>
#include <map>

#include "engine/plan/output_node.hpp"

namespace whilst {
namespace {

using Columns = std::set<std::size_t>;

/// An output, and the columns that it reads of each input, by name.
struct Reader {
  NodePtr root;
  std::set<NodePtr> nodes;
  std::map<std::string, Columns> reads{};
};

std::vector<const InputNode*> inputs_among(std::span<const NodePtr> nodes) {
  std::vector<const InputNode*> inputs;
  for (const NodePtr& node : nodes) {
    if (const auto* input = node->as<InputNode>()) inputs.push_back(input);
  }
  return inputs;
}

Reader reader_of(const NodePtr& output) {
  const std::vector<NodePtr> nodes = in_order({output});
  Reader reader{output, {nodes.begin(), nodes.end()}};
  const std::vector<NodePtr> alone = in_order(prune_columns({output}, true));
  for (const InputNode* input : inputs_among(alone)) {
    Columns& columns = reader.reads[input->spec().name];
    columns.insert(input->columns().begin(), input->columns().end());
    columns.erase(input->spec().number_column());
  }
  return reader;
}

/// Makes the readers of the node read the same of each input below it. Returns whether any changed.
bool share_readings_below(const NodePtr& node, std::vector<Reader>& readers) {
  std::vector<Reader*> sharing;
  for (Reader& reader : readers) {
    if (reader.nodes.contains(node)) sharing.push_back(&reader);
  }
  if (sharing.size() < 2) return false;
  bool changed = false;
  for (const InputNode* input : inputs_among(in_order({node}))) {
    const std::string& name = input->spec().name;
    Columns all;
    for (Reader* reader : sharing) all.merge(Columns(reader->reads[name]));
    for (Reader* reader : sharing) changed |= std::exchange(reader->reads[name], all) != all;
  }
  return changed;
}

std::vector<Reader> readers_of(const Roots& roots) {
  std::vector<Reader> readers;
  for (const NodePtr& root : roots) {
    if (root->as<OutputNode>() != nullptr) readers.push_back(reader_of(root));
  }
  std::vector<NodePtr> once = in_order(roots);
  std::erase_if(
      once, [](const NodePtr& node) { return node->is_repeatable() && !node->runs_user_code(); });
  for (bool changed = true; changed;) {
    changed = false;
    for (const NodePtr& node : once) changed |= share_readings_below(node, readers);
  }
  return readers;
}

bool is_read_alike(const std::string& input, std::span<const Reader> readers) {
  std::set<Columns> readings;
  for (const Reader& reader : readers) {
    if (reader.reads.contains(input)) readings.insert(reader.reads.at(input));
  }
  return readings.size() < 2;
}

/// The reader's output, and then the views on its way, over its own readings of the inputs.
Roots over_own_readings(const Reader& reader, const Roots& roots,
                        const std::set<std::string>& inputs) {
  Roots own = {reader.root};
  std::ranges::copy_if(roots, std::back_inserter(own), [&](const NodePtr& root) {
    return root->as<OutputNode>() == nullptr && reader.nodes.contains(root->inputs()[0]);
  });
  return transform(own, [&](const NodePtr& node, const PlanNode& /*original*/) {
    const auto* input = node->as<InputNode>();
    if (input == nullptr || !inputs.contains(input->spec().name)) return node;
    return input->as_reading(reader.reads.at(input->spec().name));
  });
}

}  // namespace

Roots separate_readings(const Roots& roots, std::set<std::string>& inputs) {
  const std::vector<Reader> readers = inputs.empty() ? std::vector<Reader>() : readers_of(roots);
  std::erase_if(inputs, [&](const std::string& input) { return is_read_alike(input, readers); });
  if (inputs.empty()) return roots;

  Roots separate(readers.size());
  for (std::size_t i = 0; i < readers.size(); ++i) {
    const Roots own = over_own_readings(readers[i], roots, inputs);
    separate[i] = own.front();
    separate.insert(separate.end(), own.begin() + 1, own.end());
  }
  separate = share_equal_nodes(separate);
  std::set<NodePtr> seen;
  std::erase_if(separate, [&](const NodePtr& root) { return !seen.insert(root).second; });
  return prune_columns(separate, true);
}

}  // namespace whilst
