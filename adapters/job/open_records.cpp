#include "adapters/job/open_records.hpp"

#include <fmt/core.h>

#include "engine/text/json.hpp"
#include "engine/text/times.hpp"

namespace whilst {

std::optional<OpenRecords> OpenRecords::of(const OutputFormat& format) {
  const RecordLayout& layout = format.layout();
  if (layout.shape != Shape::edge || layout.time_kind == TimeKind::timeless ||
      !(format.is_jsonl() || format.is_delimited()))
    return std::nullopt;
  OpenRecords records;
  records.kind_ = layout.time_kind;
  records.unit_ = layout.time_kind == TimeKind::calendar ? layout.time_unit.value_or(0) : 0;
  if (format.is_jsonl()) {
    records.prefix_ =
        layout.label ? fmt::format(R"({{"$output":{},)", json_string(*layout.label)) : "{";
    records.prefix_ += R"("$edge":)";
  } else {
    records.delimiter_ = format.delimiter();
    if (layout.label) records.prefix_ = *layout.label + format.delimiter();
  }
  return records;
}

OpenRecords OpenRecords::of_numbers(TimeKind kind, std::int64_t unit) {
  OpenRecords records;
  records.kind_ = kind;
  records.unit_ = kind == TimeKind::calendar ? unit : 0;
  records.delimiter_ = ',';
  return records;
}

std::size_t OpenRecords::see(std::string_view text) {
  std::size_t whole = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"' && !is_json()) is_quoted = !is_quoted;
    if (text[at] != '\n' || is_quoted) continue;
    see_record(text.substr(whole, at - whole));
    whole = at + 1;
  }
  return whole;
}

/// No time or kind of edge holds a separator. What is left begins with one.
std::string_view OpenRecords::take_field(std::string_view& rest, std::string_view key) const {
  rest.remove_prefix(
      std::min(rest.size(), is_json() ? key.size() : std::min<std::size_t>(key.size(), 1)));
  const std::string_view field =
      rest.substr(0, is_json() ? rest.find_first_of(",}") : rest.find(delimiter_));
  rest.remove_prefix(field.size());
  return field;
}

bool OpenRecords::see_record(std::string_view record, Key key, std::size_t most) {
  if (!record.starts_with(prefix_)) return true;
  record.remove_prefix(prefix_.size());
  const std::string_view edge = take_field(record, "");
  const bool is_start = edge == (is_json() ? R"("start")" : "start");
  if (!is_start && edge != (is_json() ? R"("end")" : "end")) return true;
  const std::string_view start = take_field(record, R"(,"start":)");
  const std::string_view end = is_start && is_json() ? "" : take_field(record, R"(,"end":)");
  if (kind_ == TimeKind::ticks) see_cti(is_start ? time_of(start) + 1 : time_of(end));
  if (is_start && open_.size() >= most) return false;
  std::pair<std::string, std::string> event(start, record);
  if (key) event.first.append(1, '\n').append(*key);
  if (is_start) {
    ++open_[std::move(event)];
  } else if (const auto open = open_.find(event); open != open_.end() && --open->second == 0) {
    open_.erase(open);
  }
  return true;
}

Time OpenRecords::time_of(std::string_view field) const {
  if (field.size() > 2 && field.starts_with('"')) field = field.substr(1, field.size() - 2);
  const Parsed time = kind_ == TimeKind::calendar && unit_ == 0
                          ? parse_iso_time(field).time
                          : parse_scaled(field, std::max<std::int64_t>(unit_, 1));
  return time.has_value() ? std::min(time.value, kForever - 2) : kAlways;
}

std::string OpenRecords::field_of(Time time) const {
  if (kind_ == TimeKind::ticks) return std::to_string(time);
  const std::string text =
      unit_ == 0 ? written(write_timestamp, time) : written(write_scaled, time, unit_);
  return is_json() && unit_ == 0 ? '"' + text + '"' : text;
}

void OpenRecords::end_each(Time now, const std::function<void(std::string_view, Key)>& take) {
  const Time least = kind_ == TimeKind::ticks ? latest_ : std::max(latest_, now);
  for (const auto& [event, count] : std::exchange(open_, {})) {
    const std::string_view first = event.first;
    const std::string_view start = first.substr(0, first.find('\n'));
    const Key key = start == first ? Key() : first.substr(start.size() + 1);
    const std::string end = field_of(std::max(least, time_of(start) + 1));
    const std::string edge = is_json() ? fmt::format(R"("end","start":{},"end":{})", start, end)
                                       : fmt::format("end{0}{1}{0}{2}", delimiter_, start, end);
    for (std::size_t i = 0; i < count; ++i) take(prefix_ + edge + event.second, key);
  }
}

std::string OpenRecords::end_all(Time now) {
  std::string text;
  end_each(now, [&](std::string_view record, Key /*none*/) { text.append(record) += '\n'; });
  return text;
}

}  // namespace whilst
