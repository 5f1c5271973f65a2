#include "operators/why/wording.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/plan/input_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst::why {
namespace {

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) return printable(text);
  return printable(text.substr(0, next_character(text, most - 1))) + "…";
}

std::string values_text(const Schema& schema, const Record& values, const ColumnSet& shown) {
  std::vector<std::string> parts;
  for (const std::size_t column : members(shown)) {
    if (schema[column].name == kArrivalColumn) continue;
    std::string part =
        printable(schema[column].name) + " = " + shortened(values[column].to_sql(), 80);
    if (std::ranges::count(parts, part) == 0) parts.push_back(std::move(part));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

/// Each line break and the indentation after it become one space.
std::string on_one_line(std::string_view text) {
  std::string line;
  for (std::size_t end = text.find_first_of("\r\n"); end != std::string_view::npos;
       end = text.find_first_of("\r\n")) {
    line.append(text.substr(0, end)) += ' ';
    text.remove_prefix(std::min(text.find_first_not_of("\r\n\t ", end), text.size()));
  }
  return line.append(text);
}

std::string sql_of(const Expr& expr, const Schema& schema) {
  return shortened(to_sql(expr, schema), 300);
}

}  // namespace

std::string Wording::time(Time time) const {
  if (time == kAlways) return "always";
  return time == kForever ? "forever" : write_time_(time);
}

std::string Wording::event(const PlanNode& node, const Event& event) const {
  std::string text = values_of(node, event);
  if (event.start == kAlways && event.end == kForever) return text;
  if (event.end == kForever && goes_on_)
    return fmt::format("{} from {}, and still open", text, time(event.start));
  if (event.end - 1 == event.start) return fmt::format("{} at {}", text, time(event.start));
  return fmt::format("{} during [{}, {})", text, time(event.start), time(event.end));
}

std::string Wording::span(Span span) const {
  if (span.first == span.last) return "at " + time(span.first);
  if (span.first == kAlways) return "by " + time(span.last);
  // A bound that is a nanosecond off a round time reads better as that time.
  const auto shorter = [](const std::string& a, const std::string& b) {
    return b.size() + 3 < a.size() ? b : a;
  };
  std::string from = shorter("from " + time(span.first), "after " + time(span.first - 1));
  if (span.last == kForever) return from;
  return from + shorter(" up to " + time(span.last), " and before " + time(span.last + 1));
}

std::string Wording::bounds(Bounds bounds) const {
  const bool any_start = bounds.starts == Span();
  const bool any_end = bounds.ends == Span();
  if (any_start && any_end) return {};
  if (any_end) return " that starts " + span(bounds.starts);
  if (any_start) return " that ends " + span(bounds.ends);
  const Span live = bounds.span();
  const Bounds overlapping = Bounds::live_in(live);
  if (overlapping.starts == bounds.starts && overlapping.ends == bounds.ends)
    return (live.first == live.last ? " that is live " : " that is live at some time ") +
           span(live);
  return fmt::format(" that starts {} and ends {}", span(bounds.starts), span(bounds.ends));
}

std::string values_of(const PlanNode& node, const Event& event) {
  const Schema& schema = node.schema();
  const std::string text = values_text(schema, event.values, ColumnSet(schema.size(), true));
  return text.empty() ? "a row" : text;
}

std::string where(const Schema& schema, const Terms& terms) {
  std::vector<std::string> parts;
  for (const Expr& term : terms) {
    const bool wrap = terms.size() > 1 && is_call_of(term, "OR");
    std::string sql = wrap ? fmt::format("({})", sql_of(term, schema)) : sql_of(term, schema);
    if (std::ranges::count(parts, sql) == 0) parts.push_back(std::move(sql));
  }
  return terms.empty() ? "" : fmt::format(" where {}", fmt::join(parts, " AND "));
}

std::string first_failure(const PlanNode& node, const Event& event, const Terms& terms) {
  std::vector<Column> columns;
  for (const Value& value : event.values) columns.push_back(Column::repeat(value, 1));
  for (const Expr& term : terms) {
    Faults faults;
    if (!select_rows(term, columns, 1, faults).empty()) continue;
    ColumnSet read(columns.size());
    mark_columns(term, read);
    const std::string values = values_text(node.schema(), event.values, read);
    return fmt::format("{} fails{}{}{}", sql_of(term, node.schema()), values.empty() ? "" : " for ",
                       values, faults.empty() ? "" : ": " + printable(faults[0].reason));
  }
  return sql_of(conjunction(terms), node.schema()) + " fails";
}

std::string record_line(const Origin& origin, const std::string& source, const std::string& input) {
  const std::string& file = origin.source.empty() ? source : origin.source;
  const std::string place = place_in(file.empty() ? input : file, origin.line);
  return fmt::format("{}: {}", place, shortened(on_one_line(origin.text), 300));
}

}  // namespace whilst::why
