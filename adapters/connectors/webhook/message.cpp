#include "adapters/connectors/webhook/message.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "adapters/job/alerts.hpp"
#include "adapters/live/http_peer.hpp"
#include "engine/expr/evaluate.hpp"
#include "engine/expr/functions.hpp"
#include "engine/store/frames.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

using Payload = nlohmann::ordered_json;

/// It is cut between two characters.
std::string within(std::string text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  std::size_t end = most_bytes - 3;
  while (is_continuation(text[end])) --end;
  return text.substr(0, end) + "...";
}

/// Slack makes a mention or a link only of what stands between angle brackets, once markup is off.
std::string escaped_for_slack(std::string text) {
  for (const auto& [plain, entity] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}})
    boost::replace_all(text, plain, entity);
  return text;
}

std::string text_in(const EdgeRecord& record, std::initializer_list<const char*> names,
                    const std::string& otherwise) {
  for (const char* name : names) {
    const std::string_view json = record.find(name);
    if (!json.empty() && json != R"("")") return json_unquoted(json);
  }
  return otherwise;
}

bool is_edge_field(const std::string& name) { return same_name(name, "edge") || name == "$edge"; }

}  // namespace

Message::Message(sql::Declaration& declared, const RecordLayout& layout)
    : output_(declared.name.text), routing_variable_{"PAGERDUTY_ROUTING_KEY", declared.name.at} {
  Settings& settings = declared.settings;
  const std::string format = lower_case(settings.text("format").value_or("jsonl"));
  if (format == "prometheus")
    declared.place->at.fail("gauges need no place: Prometheus scrapes them from /metrics");
  if (format == "slack") kind_ = Kind::slack;
  if (format == "pagerduty") kind_ = Kind::pagerduty;
  if (kind_ != Kind::record && (layout.shape == Shape::interval || layout.ctis))
    settings.find("format")->value_at.fail(
        "this format takes the shape 'edge' or 'point', and no CTIs");
  if (settings.find("key") != nullptr || settings.find("annotations") != nullptr) {
    key_.emplace();
    for (const std::size_t column : alert_key(settings, layout.columns))
      key_->insert(layout.columns[column].name);
  }
  if (const Setting* variable = settings.find("routing_key"))
    routing_variable_ = {variable->value, variable->value_at};
  if (const Setting* body = settings.find("body")) bind_body(*body, layout);
}

void Message::bind_body(const Setting& body, const RecordLayout& layout) {
  constexpr const char* kExample =
      "`body` is an expression that gives JSON, such as json_object('text', host)";
  if (kind_ != Kind::record) body.name_at.fail("give either `body` or `format`");
  if (!body.expression) body.value_at.fail(kExample);
  Schema known = layout.columns;
  const bool is_iso = layout.time_kind == TimeKind::calendar && !layout.time_unit;
  for (const std::string& name : layout.leading_names()) {
    if (!name.starts_with('$')) known.push_back({name, is_iso ? Type::timestamp : Type::json});
  }
  const auto lacks = [&](const char* name) {
    return std::ranges::none_of(known,
                                [&](const Field& field) { return same_name(field.name, name); });
  };
  for (const char* name : {"edge", "$edge"}) {
    if (lacks(name)) known.push_back({name, Type::string});
  }
  body_ = body.expression->bind(known);
  if (body_->type() != Type::json) body.value_at.fail(kExample);
  body_fields_ = std::move(known);
  kind_ = Kind::expression;
}

void Message::check_address(const net::Address& address, const Location& at) const {
  if (kind_ == Kind::slack && address.host == "hooks.slack.com")
    at.fail(
        "this URL is a secret, and the state folder keeps the script; put it in a variable, and "
        "write TO 'env://SLACK_WEBHOOK_URL'");
}

void Message::check_can_follow(const Message& old) const {
  if (old.kind_ != Kind::pagerduty) return;
  if (kind_ == old.kind_ && key_ == old.key_ &&
      routing_variable_.text == old.routing_variable_.text)
    return;
  routing_variable_.at.fail(
      "PagerDuty's open incidents could not be resolved with another `key`, `routing_key` or "
      "format; give the output another name too, which resolves them");
}

void Message::read_secrets() {
  if (kind_ != Kind::pagerduty) return;
  routing_key_ = secret_in(routing_variable_.text, routing_variable_.at);
  add_secret(routing_key_);
}

void Message::add_secret(std::string secret) {
  constexpr std::size_t kShortestSecret = 8;
  // A receiver may repeat just the token of `Bearer TOKEN`, or the last part of a path.
  secret.erase(0, secret.find_last_of(" /") + 1);
  if (secret.size() >= kShortestSecret) secrets_.push_back(std::move(secret));
}

std::string Message::without_secrets(std::string text) const {
  for (const std::string& secret : secrets_) boost::replace_all(text, secret, "...");
  return text;
}

std::string Message::of(const std::string& record, std::string& fault) const {
  if (kind_ == Kind::record) return record;
  const EdgeRecord edge(record);
  if (!edge.is_event) return record;
  if (kind_ == Kind::slack) return for_slack(edge);
  if (kind_ == Kind::pagerduty) return for_pagerduty(edge);
  const std::string body = evaluate_body(edge, fault);
  return fault.empty() ? body : record;
}

std::string Message::summary_of(const EdgeRecord& record) const {
  std::vector<std::string> values;
  for (const EdgeRecord::Member& column : record.columns) {
    if (!column.is_null()) values.push_back(column.name + '=' + column.text());
  }
  const std::string all = fmt::to_string(fmt::join(values, ", "));
  return values.empty() ? output_
                        : fmt::format("{}: {}", output_, text_in(record, {"summary"}, all));
}

std::string Message::for_slack(const EdgeRecord& record) const {
  // Escaped, it is within a section's 3,000 characters.
  constexpr std::size_t kMostBytes = 560;
  const std::string start = text_in(record, {"start", "time"}, "");
  std::string text = fmt::format("[{}] {}", record.is_end ? "RESOLVED" : "FIRING",
                                 within(summary_of(record), kMostBytes));
  if (!start.empty()) text += "\nSince " + start;
  if (record.is_end)
    text += (start.empty() ? "\nUntil " : ", until ") + text_in(record, {"end"}, "");
  text = escaped_for_slack(std::move(text));
  const Payload section = {{"type", "section"},
                           {"text", {{"type", "plain_text"}, {"text", text}, {"emoji", false}}}};
  return Payload{{"text", text},          {"mrkdwn", false},
                 {"parse", "none"},       {"unfurl_links", false},
                 {"unfurl_media", false}, {"blocks", Payload::array({section})}}
      .dump();
}

std::string Message::for_pagerduty(const EdgeRecord& record) const {
  constexpr std::size_t kMostNameBytes = 200;
  constexpr std::size_t kMostSummaryBytes = 1024;
  constexpr std::size_t kMostDetailBytes = std::size_t{256} * 1024;
  constexpr std::array<std::string_view, 4> kLevels = {"critical", "error", "warning", "info"};
  // It goes by the record's own columns, which a reload may have changed since its start.
  std::map<std::string, std::string_view> values;
  for (const EdgeRecord::Member& column : record.columns) {
    if (!key_ || key_->contains(column.name)) values[column.name] = column.json;
  }
  const std::string identity = fmt::format("{} {}", output_, values);
  Payload event = {{"routing_key", routing_key_},
                   {"event_action", record.is_end ? "resolve" : "trigger"},
                   {"dedup_key", fmt::format("{}-{:016x}", within(output_, kMostNameBytes),
                                             checksum(identity))}};
  if (record.is_end) return event.dump();
  const std::string severity = lower_case(text_in(record, {"severity"}, ""));
  Payload& payload = event["payload"] = {
      {"summary", within(summary_of(record), kMostSummaryBytes)},
      {"source", within(text_in(record, {"source", "host", "instance"}, "whilst"), kMostNameBytes)},
      {"severity", std::ranges::count(kLevels, severity) > 0 ? severity : "error"}};
  if (record.time("start", kAlways) != kAlways)
    payload["timestamp"] = text_in(record, {"start"}, "");
  const Payload details = Payload::parse(record.values, nullptr, false);
  if (details.is_object() && record.values.size() < kMostDetailBytes)
    payload["custom_details"] = details;
  return event.dump();
}

std::string Message::evaluate_body(const EdgeRecord& record, std::string& fault) const {
  std::vector<Column> columns;
  for (const auto& [name, type] : body_fields_) {
    const std::string_view json = record.find(name);
    Value value = Value::null_of(type);
    if (!json.empty()) {
      value = parse_value(type == Type::json ? std::string(json) : json_unquoted(json), type);
    } else if (is_edge_field(name) && type == Type::string) {
      value = Value(type, record.is_end ? "end" : "start");
    }
    columns.push_back(Column::repeat(value.is_null() ? Value::null_of(type) : value, 1));
  }
  Faults faults;
  const Column body = evaluate(*body_, columns, 1, faults);
  if (!faults.empty() || body.is_null(0)) fault = faults.empty() ? "it is null" : faults[0].reason;
  return fault.empty() ? std::string(body.string(0)) : "";
}

}  // namespace whilst::serve
