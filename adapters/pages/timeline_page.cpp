#include "adapters/pages/timeline_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "adapters/formats/encoder.hpp"
#include "engine/plan/explain.hpp"
#include "engine/plan/output_node.hpp"
#include "engine/plan/view_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Tree = nlohmann::json;

constexpr std::size_t kMostPageEvents = 100'000;
constexpr std::size_t kMostRejects = 1000;
constexpr std::string_view kDataMark = "/*DATA*/";
constexpr const char* kPage =
#include "timeline.html.inc"
    ;

struct Lane {
  std::string_view kind;
  std::string name;
  const PlanNode* stream;
  Schema fields;
  /// Of each field in the stream.
  std::vector<std::size_t> columns;
};

Lane lane_of(std::string_view kind, std::string name, const PlanNode& stream, Schema fields) {
  if (!fields.empty() && kind == "input" && fields.back().name == kArrivalColumn) fields.pop_back();
  std::vector<std::size_t> columns = members(ColumnSet(fields.size(), true));
  return {kind, std::move(name), &stream, std::move(fields), std::move(columns)};
}

/// Of the input's readings, the one with the most columns. Null if it is not used.
const InputNode* fullest_reading(const PlannedQuery& plan, const std::string& name) {
  const InputNode* fullest = nullptr;
  for (const PlannedNode& planned : plan.nodes) {
    const auto* input = planned.node->as<InputNode>();
    if (input == nullptr || input->spec().name != name) continue;
    if (fullest == nullptr || input->columns().size() > fullest->columns().size()) fullest = input;
  }
  return fullest;
}

/// The inputs in their order, then the views, then the outputs.
std::vector<Lane> lanes_of(const PlannedQuery& plan) {
  std::vector<Lane> lanes;
  for (const InputUse& use : plan.inputs) {
    if (const InputNode* input = fullest_reading(plan, use.name))
      lanes.push_back(lane_of("input", use.name, *input, input->schema()));
  }
  // A view is there once for each reading of its inputs.
  const bool has_copies = !plan.recipe.inputs_read_apart().empty();
  std::set<std::string> drawn;
  for (const NodePtr& root : plan.roots) {
    const auto* view = root->as<ViewNode>();
    if (view == nullptr || (has_copies && !drawn.insert(view->detail()).second)) continue;
    lanes.push_back(
        {"view", view->detail(), view->inputs()[0].get(), view->schema(), view->columns()});
  }
  for (const NodePtr& root : plan.roots) {
    if (const auto* output = root->as<OutputNode>())
      lanes.push_back(lane_of("output", output->name(), *output->inputs()[0], output->schema()));
  }
  return lanes;
}

/// What the page's script reads. A time is a string, since a double cannot hold it.
class PageData {
 public:
  PageData(const PlannedQuery& plan, const Trace& trace, const TimelineOptions& options)
      : plan_(plan),
        trace_(trace),
        options_(options),
        layout_{.columns = {}, .time_unit = options.time_unit} {}

  Tree make() {
    Tree lanes = Tree::array();
    for (const Lane& lane : lanes_of(plan_)) {
      if (options_.shows_inputs || lane.kind != "input") lanes.push_back(tree_of(lane));
    }
    // A reject's time may be far out, so it counts only where there is nothing else to draw.
    if (times_.empty()) times_ = reject_times_;
    const Tree unit = options_.time_unit ? Tree(*options_.time_unit) : Tree();
    return {{"name", options_.title},
            {"plan", explain(plan_, ExplainFormat::text)},
            {"unit", plan_.time_kind == TimeKind::calendar ? unit : Tree(1)},
            {"has_times", !times_.empty()},
            {"first", std::to_string(times_.empty() ? 0 : times_.first)},
            {"last", std::to_string(times_.empty() ? 0 : times_.last)},
            {"omissions", omissions_},
            {"skipped_rows", options_.skipped.count},
            {"skipped_reasons", options_.skipped.reasons},
            {"lanes", std::move(lanes)}};
  }

 private:
  static Tree time_tree(Time time) {
    return time == kAlways || time == kForever ? Tree() : Tree(std::to_string(time));
  }

  static Tree drawn(Time time, Span& all) {
    if (time != kAlways && time != kForever) all = all.hull(Span::at(time));
    return time_tree(time);
  }

  Tree tree_of(const Lane& lane) {
    const Tap& tap = trace_.of(*lane.stream);
    const Batch& events = tap.events();
    Tree tree = {{"kind", lane.kind},
                 {"name", lane.name},
                 {"events", tap.events_seen()},
                 {"rejected", 0},
                 {"key", key_of(lane)}};
    for (const char* list : {"columns", "values", "starts", "ends", "ctis", "rejects"})
      tree[list] = Tree::array();
    for (std::size_t i = 0; i < lane.fields.size(); ++i) {
      tree["columns"].push_back(lane.fields[i].name);
      tree["values"].push_back(events.empty() ? Tree::array()
                                              : values_of(events.columns[lane.columns[i]]));
    }
    for (const Time start : events.starts) tree["starts"].push_back(drawn(start, times_));
    for (const Time end : events.ends) tree["ends"].push_back(drawn(end, times_));
    for (const Time cti : tap.ctis()) tree["ctis"].push_back(time_tree(cti));
    note_omission(lane, events.size(), tap.events_seen(), "the first", "events");
    note_omission(lane, tap.ctis().size(), tap.ctis_seen(), "an evenly spread", "CTIs");
    if (lane.kind == "input") add_records(lane, tap, tree);
    return tree;
  }

  /// The column that most likely tells its events apart: one that an operator goes by, or else
  /// text, or else one that is no aggregate. Null if there is none.
  Tree key_of(const Lane& lane) const {
    std::set<std::string> keys;
    const Properties* gives = nullptr;
    for (const PlannedNode& planned : plan_.nodes) {
      if (planned.node.get() == lane.stream) gives = &planned.gives;
      for (Port port = 0; port < planned.inputs.size(); ++port) {
        for (const std::size_t column : planned.node->needs(port).distribution.key)
          keys.insert(planned.node->inputs()[port]->schema()[column].name);
      }
    }
    const auto rank = [&](std::size_t field) {
      const std::size_t column = lane.columns[field];
      return std::tuple(
          !gives->is_aggregated(column), std::ranges::count(gives->distribution.key, column) > 0,
          keys.contains(lane.fields[field].name), lane.fields[field].type == Type::string);
    };
    if (lane.fields.empty()) return {};
    const std::size_t best = std::ranges::max(all_rows(lane.fields.size()), {}, rank);
    return gives->is_aggregated(lane.columns[best]) ? Tree() : Tree(best);
  }

  Tree values_of(const Column& column) const {
    Tree values = Tree::array();
    for (std::size_t row = 0; row < column.size(); ++row)
      values.push_back(column.is_null(row) ? Tree()
                                           : Tree(cut_short(layout_.text_for_people(column, row))));
    return values;
  }

  void add_records(const Lane& lane, const Tap& tap, Tree& tree) {
    const InputSpec& spec = lane.stream->as<InputNode>()->spec();
    const auto source_of = [&](const Origin& origin) {
      const std::string& source = origin.source.empty() ? spec.options.source : origin.source;
      return source.empty() ? spec.name : source;
    };
    std::map<std::string, std::size_t> sources;
    for (RowIndex row = 0; row < tap.events().size(); ++row) {
      const Origin origin = Tap::origin(tap.events(), row);
      const auto [source, is_new] = sources.try_emplace(source_of(origin), sources.size());
      if (is_new) tree["sources"].push_back(source->first);
      tree["source_of"].push_back(source->second);
      tree["lines"].push_back(origin.line);
      // The columns that the query does not read are never decoded.
      if (lane.fields.size() < spec.schema.size()) tree["texts"].push_back(cut_short(origin.text));
    }
    for (const LeftOut& record : tap.left_out()) {
      tree["rejects"].push_back({{"time", drawn(record.time, reject_times_)},
                                 {"fate", record.fate},
                                 {"reason", record.reason},
                                 {"source", source_of(record.origin)},
                                 {"line", record.origin.line},
                                 {"text", cut_short(record.origin.text)}});
    }
    tree["rejected"] = tap.left_out_seen();
    note_omission(lane, tap.left_out().size(), tap.left_out_seen(), "the first", "rejects");
  }

  void note_omission(const Lane& lane, std::size_t kept, std::uint64_t seen, std::string_view which,
                     std::string_view noun) {
    if (kept >= seen) return;
    omissions_.push_back(fmt::format("{} {} has {} {}, of which {} {} are drawn", lane.kind,
                                     printable(lane.name), seen, noun, which, kept));
    if (noun != "CTIs") options_.notify("on the timeline, " + omissions_.back());
  }

  const PlannedQuery& plan_;
  const Trace& trace_;
  const TimelineOptions& options_;
  RecordLayout layout_;
  Span times_{kForever, kAlways};
  Span reject_times_{kForever, kAlways};
  std::vector<std::string> omissions_;
};

/// No text can then end the element.
std::string for_script_element(const Tree& tree) {
  std::string text;
  for (const char c : tree.dump(-1, ' ', false, Tree::error_handler_t::replace))
    c == '<' ? text += "\\u003c" : text += c;
  return text;
}

}  // namespace

void SkippedRows::see(const Reject& reject) {
  if (reject.input.empty() && ++count <= kMostRejects) reasons.push_back(reject.reason);
}

void wish_for_timeline(const PlannedQuery& plan, Trace& trace) {
  for (const Lane& lane : lanes_of(plan))
    trace.wish_for(*lane.stream, {.most = kMostPageEvents, .most_left_out = kMostRejects});
}

std::string timeline_page(const PlannedQuery& plan, const Trace& trace,
                          const TimelineOptions& options) {
  std::string page = kPage;
  return page.replace(page.find(kDataMark), kDataMark.size(),
                      for_script_element(PageData(plan, trace, options).make()));
}

}  // namespace whilst
