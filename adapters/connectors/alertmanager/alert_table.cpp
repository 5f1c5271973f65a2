#include "adapters/connectors/alertmanager/alert_table.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "adapters/formats/prometheus/sample.hpp"
#include "adapters/job/alerts.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {

bool AlertTable::Alert::is_forgotten(Time now) const {
  return rows == 0 && now > std::max(changed, end) + kSecond * 15 * 60;
}

AlertTable::Labelling::Labelling(sql::Declaration& declared, const Schema& columns)
    : name(declared.name.text) {
  for (const std::size_t column : alert_key(declared.settings, columns))
    labels.insert(columns[column].name);
  for (const Field& column : columns) {
    if (prometheus::as_name(column.name) == column.name) continue;
    declared.name.at.fail(fmt::format(
        "Alertmanager takes names of letters, digits and `_` alone; give {} another with AS",
        quote(column.name)));
  }
}

void AlertTable::see(const EdgeRecord& record, const Labelling& labelling, Time now) {
  if (record.is_end) {
    const auto row = rows_.find(record.values);
    if (row == rows_.end()) return;
    Alert& alert = alerts_.at(*changed_.insert(row->second.first).first);
    alert.end = std::max(alert.end, record.time("end", now));
    alert.changed = now;
    --alert.rows;
    if (--row->second.second == 0) rows_.erase(row);
    return;
  }
  using Pairs = std::map<std::string, std::string>;
  Pairs labels{{"alertname", labelling.name}};
  Pairs annotations;
  for (const EdgeRecord::Member& column : record.columns)
    column.add_labels(labelling.labels.contains(column.name) ? labels : annotations);
  auto& [identity, copies] =
      rows_.try_emplace(record.values, nlohmann::json(labels).dump(), 0).first->second;
  ++copies;
  Alert& alert = alerts_[*changed_.insert(identity).first];
  const Time start = record.time("start", now);
  if (alert.rows++ == 0 && (alert.start == kAlways || start > alert.end)) alert.start = start;
  alert.annotations = nlohmann::json(annotations).dump();
  alert.changed = now;
}

void AlertTable::end_all(Time now) {
  for (const auto& [values, row] : std::exchange(rows_, {})) {
    Alert& alert = alerts_.at(*changed_.insert(row.first).first);
    alert = {alert.annotations, alert.start, now, 0, now};
  }
}

void AlertTable::forget_old(Time now) {
  std::erase_if(alerts_, [&](const auto& each) {
    return each.second.is_forgotten(now) && !changed_.contains(each.first);
  });
}

AlertTable::Alerts AlertTable::take_changes() {
  Alerts changes;
  for (const std::string& labels : std::exchange(changed_, {}))
    changes[labels] = alerts_.at(labels);
  return changes;
}

std::string AlertTable::save() const { return pack(alerts_, rows_); }

void AlertTable::restore(std::string_view bytes) {
  Unpacker{bytes}(alerts_, rows_);
  for (const auto& [labels, alert] : alerts_) changed_.insert(labels);
}

std::string json_of(const std::string& labels, const AlertTable::Alert& alert, Time timeout) {
  const Time end = std::max(alert.start, alert.rows > 0 ? timeout : alert.end);
  return fmt::format(R"({{"labels":{},"annotations":{},"startsAt":"{}","endsAt":"{}"}})", labels,
                     alert.annotations, written(write_timestamp, alert.start),
                     written(write_timestamp, end));
}

}  // namespace whilst::serve
