#include "engine/plan/explain.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "engine/plan/output_node.hpp"
#include "engine/plan/view_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Tree = nlohmann::ordered_json;
using Nodes = std::span<const PlannedNode>;

/// Those that a node gave, or that an output took.
std::uint64_t rows_of(const PlanNode& node, const Figures& figures) {
  return node.as<OutputNode>() != nullptr ? figures.rows_in : figures.rows_out;
}

std::string time_text(Duration time) {
  return fmt::format("{:.2f} ms", std::chrono::duration<double, std::milli>(time).count());
}

/// Draws each output as a tree. A node with several readers is numbered, and drawn in full once.
class TreeWriter {
 public:
  TreeWriter(Nodes nodes, std::span<const Figures> figures)
      : nodes_(nodes), figures_(figures), readers_(nodes.size()), marks_(nodes.size()) {
    for (const PlannedNode& node : nodes) {
      if (node.node->as<ViewNode>() != nullptr) continue;
      for (const std::size_t input : node.inputs) ++readers_[input];
    }
  }

  std::string write() && {
    write_figures("rows", "time", "peak state");
    if (!figures_.empty()) text_ += "operator\n";
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].node->as<OutputNode>() != nullptr) write_node(i, "", "");
    }
    return std::move(text_);
  }

 private:
  void write_figures(std::string_view rows, std::string_view time, std::string_view state) {
    if (!figures_.empty()) text_ += fmt::format("{:>10}  {:>11}  {:>10}  ", rows, time, state);
  }

  void write_node(std::size_t index, const std::string& lead, const std::string& indent) {
    const PlannedNode& node = nodes_[index];
    if (marks_[index] != 0) {
      write_figures("", "", "");
      text_ += fmt::format("{}[{}] as above\n", lead, marks_[index]);
      return;
    }
    if (!figures_.empty()) {
      const Figures& own = figures_[index];
      write_figures(std::to_string(rows_of(*node.node, own)), time_text(own.time),
                    size_text(own.peak_state_bytes));
    }
    text_ += lead;
    if (readers_[index] > 1) {
      marks_[index] = ++last_mark_;
      text_ += fmt::format("[{}] ", last_mark_);
    }
    text_ += title(*node.node) + '\n';
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const bool last = port + 1 == node.inputs.size();
      write_node(node.inputs[port], indent + (last ? "└─ " : "├─ "),
                 indent + (last ? "   " : "│  "));
    }
  }

  Nodes nodes_;
  std::span<const Figures> figures_;
  std::vector<std::size_t> readers_;
  std::vector<std::size_t> marks_;
  std::size_t last_mark_ = 0;
  std::string text_;
};

std::string use_of_threads(const PlanNode& node) {
  const std::optional<std::string_view> reason = why_not_partitioned(node);
  return reason ? fmt::format("not partitioned, since {}", *reason) : "partitioned by key";
}

/// A line for each node that keeps something by key.
std::string use_of_threads(Nodes nodes) {
  std::string text;
  for (const PlannedNode& planned : nodes) {
    if (planned.node->partitioning() != Partitioning::needless)
      text += fmt::format("  {}: {}\n", planned.node->kind(), use_of_threads(*planned.node));
  }
  return text.empty() ? "" : "\nOn several threads:\n" + text;
}

Tree to_tree(Order order, const Distribution& distribution, const Schema& schema) {
  Tree json = {{"order", order == Order::by_start ? "start" : "none"},
               {"distribution", distribution.kind == Distribution::Kind::any ? "any" : "single"}};
  if (distribution.kind == Distribution::Kind::by_key) {
    json["distribution"] = "key";
    for (const std::size_t column : distribution.key) json["key"].push_back(schema[column].name);
  }
  return json;
}

std::string as_json(Nodes nodes, std::span<const Figures> figures) {
  Tree list = Tree::array();
  for (const PlannedNode& planned : nodes) {
    const PlanNode& node = *planned.node;
    Tree columns = Tree::array();
    for (const Field& field : node.schema()) {
      columns.push_back({{"name", field.name}, {"type", type_name(field.type)}});
    }
    Tree needs = Tree::array();
    for (Port port = 0; port < node.inputs().size(); ++port) {
      const Needs needed = node.needs(port);
      needs.push_back(to_tree(needed.order, needed.distribution, node.inputs()[port]->schema()));
    }
    list.push_back(
        {{"id", list.size()},
         {"kind", node.kind()},
         {"detail", node.detail()},
         {"inputs", planned.inputs},
         {"columns", columns},
         {"needs", needs},
         {"threads", use_of_threads(node)},
         {"gives", to_tree(planned.gives.order, planned.gives.distribution, node.schema())}});
    if (figures.empty()) continue;
    const Figures& own = figures[list.size() - 1];
    list.back().update({{"rows", rows_of(node, own)},
                        {"seconds", std::chrono::duration<double>(own.time).count()},
                        {"peak_state_bytes", own.peak_state_bytes}});
  }
  return Tree{{"nodes", list}}.dump(2, ' ', false, Tree::error_handler_t::replace) + '\n';
}

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
    // Graphviz reads entities even in a quoted label.
    if (c == '&') quoted += "amp;";
  }
  return quoted + '"';
}

std::string as_dot(Nodes nodes, std::span<const Figures> figures) {
  std::string text = "digraph plan {\n  node [shape=box];\n";
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const PlannedNode& planned = nodes[i];
    const bool at_edge = planned.inputs.empty() || planned.node->as<OutputNode>() != nullptr;
    std::string label = dot_string(title(*planned.node));
    if (!figures.empty()) {
      label.insert(label.size() - 1,
                   fmt::format("\\n{}, {}, {}", count_of(rows_of(*planned.node, figures[i]), "row"),
                               time_text(figures[i].time), size_text(figures[i].peak_state_bytes)));
    }
    text += fmt::format("  n{} [label={}{}];\n", i, label, at_edge ? ", style=rounded" : "");
    for (Port port = 0; port < planned.inputs.size(); ++port) {
      const bool sided = planned.inputs.size() == 2 && planned.node->waits_for_ctis();
      text += fmt::format("  n{} -> n{}", planned.inputs[port], i);
      text += sided ? fmt::format(" [label={}];\n", port == 0 ? "left" : "right") : ";\n";
    }
  }
  return text + "}\n";
}

}  // namespace

std::string title(const PlanNode& node) {
  const std::string detail = printable(node.detail());
  return fmt::format("{}{}{}", node.kind(), detail.empty() ? "" : " ", detail);
}

std::string explain(const PlannedQuery& plan, ExplainFormat format,
                    std::span<const Figures> figures) {
  if (format == ExplainFormat::json) return as_json(plan.nodes, figures);
  if (format == ExplainFormat::dot) return as_dot(plan.nodes, figures);
  return TreeWriter(plan.nodes, figures).write() + use_of_threads(plan.nodes);
}

std::string Plan::explain(ExplainFormat format) const { return whilst::explain(*query_, format); }

}  // namespace whilst
