#include "adapters/live/edge_record.hpp"

#include "adapters/formats/prometheus/sample.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {

std::string EdgeRecord::Member::text() const { return json_unquoted(json); }

void EdgeRecord::Member::add_labels(std::map<std::string, std::string>& labels) const {
  const auto is_blank = [](std::string_view value) { return value == "null" || value == R"("")"; };
  if (!json.starts_with('{')) {
    if (!is_blank(json)) labels[prometheus::as_name(name)] = text();
    return;
  }
  for (JsonItems items(json); items.next();) {
    if (!is_blank(items.value()))
      labels.try_emplace(prometheus::as_name(json_unquoted(items.key())),
                         json_unquoted(items.value()));
  }
}

EdgeRecord::EdgeRecord(std::string_view line) {
  bool is_edge = false;
  for (JsonItems items(line); items.next();) {
    Member member{json_unquoted(items.key()), items.value()};
    const bool is_time = member.name == "start" || member.name == "end" ||
                         (member.name == "time" && !is_edge && times.empty());
    if (member.name == "$edge") {
      is_edge = true;
      is_end = member.json == R"("end")";
    } else if (member.name == "$cti") {
      is_event = false;
    } else if (is_time) {
      times.push_back(std::move(member));
    } else if (member.name != "$output") {
      values.append(values.empty() ? "{" : ",").append(items.key()).append(":").append(member.json);
      columns.push_back(std::move(member));
    }
  }
  values += values.empty() ? "{}" : "}";
}

std::string_view EdgeRecord::find(std::string_view name) const {
  for (const std::vector<Member>* some : {&columns, &times}) {
    for (const Member& member : *some) {
      if (same_name(member.name, name) && !member.is_null()) return member.json;
    }
  }
  return {};
}

Time EdgeRecord::time(std::string_view name, Time otherwise) const {
  if (find(name).empty()) return otherwise;
  const Parsed parsed = parse_iso_time(json_unquoted(find(name))).time;
  return parsed.has_value() ? parsed.value : otherwise;
}

}  // namespace whilst::serve
