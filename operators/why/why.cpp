#include "operators/why/why.hpp"

#include <fmt/format.h>

#include <ranges>

#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"
#include "operators/why/lineage_tracer.hpp"

namespace whilst::why {
namespace {

std::string nearest_rows(const Inquiry& inquiry, const Batch& rows, const Wording& wording) {
  const Batch earlier = within(rows, {.ends = {kAlways, inquiry.at}});
  const Batch later = within(rows, {.starts = {inquiry.at, kForever}});
  if (rows.empty()) return "It has none at any other time.\n";
  const auto line = [&](std::string_view which, const Batch& some, std::ptrdiff_t row) {
    const Event event = event_at(*inquiry.output, some, static_cast<RowIndex>(row));
    return fmt::format("The nearest {} it: {}\n", which, wording.event(*inquiry.output, event));
  };
  std::string text;
  if (!earlier.empty())
    text += line("before", earlier, std::ranges::max_element(earlier.ends) - earlier.ends.begin());
  if (!later.empty())
    text += line("after", later, std::ranges::min_element(later.starts) - later.starts.begin());
  return text;
}

std::string note_on_progress(const Inquiry& inquiry, Time cti, const Wording& wording) {
  if (inquiry.at < cti) return {};
  return fmt::format("The output was not final then: the recording ends {}.\n",
                     cti == kAlways ? "before the output has any CTI"
                                    : "with the output's CTI at " + wording.time(cti));
}

}  // namespace

void prepare(const Inquiry& inquiry, Trace& trace) {
  const NodePtr& results = inquiry.output->inputs()[0];
  std::map<const PlanNode*, Span> spans{{results.get(), Span::at(inquiry.at)}};
  const std::vector<NodePtr> nodes = in_order({results});
  for (const NodePtr& node : std::views::reverse(nodes)) {
    const Span span = spans.at(node.get());
    trace.wish_for(*node, {span});
    for (Port port = 0; port < node->inputs().size(); ++port) {
      // What ends just before a row, or starts just after it, tells why it has its lifetime.
      const Span needed = node->reach(port, span).moved(-1, 1);
      Span& known = spans.try_emplace(node->inputs()[port].get(), needed).first->second;
      known = known.hull(needed);
    }
  }
  trace.wish_for(*results, {});
}

Answer answer(const Inquiry& inquiry, const PlannedQuery& plan, const Trace& trace) {
  const OutputNode& output = *inquiry.output;
  const PlanNode& results = *output.inputs()[0];
  const Wording wording(inquiry.write_time, trace.of(results).cti() != kForever);
  LineageTracer tracer(plan, trace, wording, inquiry.limit);
  const Terms terms = conjuncts(inquiry.where);
  const Bounds live = Bounds::live_in(Span::at(inquiry.at));
  const Batch matching = tracer.find(results, terms, {});
  const Batch rows = within(matching, live);

  const bool is_table = output.time_kind() == TimeKind::timeless;
  const std::string headline =
      fmt::format("{} {} has {}{}{}.", inquiry.noun, quote(output.name()),
                  rows.empty() ? "no row" : count_of(rows.size(), "row"),
                  where(output.schema(), terms), is_table ? "" : " at " + wording.time(inquiry.at));
  const std::string progress = note_on_progress(inquiry, trace.of(results).cti(), wording);
  const auto answer_with = [&](const Findings& findings, const std::string& notes) {
    const std::string text = draw(headline, findings) + notes;
    return Answer{
        text,
        fmt::format(R"({{"name":{},"at":{},"rows":{},"headline":{},"findings":{},"text":{}}})",
                    json_string(output.name()),
                    is_table ? "null" : json_string(wording.time(inquiry.at)), rows.size(),
                    json_string(headline), json_of(findings), json_string(text))};
  };
  if (rows.empty()) {
    return answer_with(tracer.stops(results, {.terms = terms, .when = live}),
                       (is_table ? "" : nearest_rows(inquiry, matching, wording)) + progress);
  }
  const auto explain = [&](const Event& row) {
    const std::string copies = row.copies > 1 ? fmt::format(", {} times", row.copies) : "";
    return tracer.step(wording.event(output, row) + copies,
                       tracer.sources(results, row, Span::at(inquiry.at)));
  };
  return answer_with(tracer.each(results, rows, explain), progress);
}

}  // namespace whilst::why
