#include "adapters/formats/syslog/syslog_message.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr unsigned kLastPriority = 191;

bool take(std::string_view& rest, std::string_view start) {
  const bool is_there = rest.starts_with(start);
  if (is_there) rest.remove_prefix(start.size());
  return is_there;
}

/// Up to one of the `ends`, which stays.
std::string_view take_until(std::string_view& rest, std::string_view ends) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(ends));
  rest.remove_prefix(taken.size());
  return taken;
}

std::optional<unsigned> take_priority(std::string_view& rest) {
  std::string_view after = rest;
  if (!take(after, "<")) return std::nullopt;
  const std::string_view digits = take_until(after, ">");
  unsigned priority = 0;
  const auto [past, error] = std::from_chars(digits.begin(), digits.end(), priority);
  if (error != std::errc() || past != digits.end() || priority > kLastPriority || !take(after, ">"))
    return std::nullopt;
  rest = after;
  return priority;
}

/// From after the opening quote to after the closing one.
std::optional<std::string> take_quoted(std::string_view& rest) {
  std::string value;
  for (value += take_until(rest, "\\\""); take(rest, "\\"); value += take_until(rest, "\\\"")) {
    // Only these three are escaped. Before any other, a backslash stands for itself.
    const bool is_escape = rest.find_first_of("\\\"]") == 0;
    value += is_escape ? rest.front() : '\\';
    rest.remove_prefix(is_escape ? 1 : 0);
  }
  return take(rest, "\"") ? std::optional(value) : std::nullopt;
}

/// A parameter that is repeated becomes a list.
void add_parameter(nlohmann::json& slot, std::string value) {
  if (slot.is_string()) slot = nlohmann::json::array({slot});
  if (slot.is_array()) {
    slot.push_back(std::move(value));
  } else {
    slot = std::move(value);
  }
}

std::optional<std::string> take_structured_data(std::string_view& rest) {
  if (take(rest, "-")) return "";
  nlohmann::json elements;
  while (take(rest, "[")) {
    nlohmann::json& element = elements[std::string(take_until(rest, " ]"))];
    if (element.is_null()) element = nlohmann::json::object();
    while (take(rest, " ")) {
      const std::string name(take_until(rest, "= ]"));
      std::optional<std::string> value = take(rest, "=\"") ? take_quoted(rest) : std::nullopt;
      if (!value) return std::nullopt;
      add_parameter(element[name], std::move(*value));
    }
    if (!take(rest, "]")) return std::nullopt;
  }
  return elements.is_null() ? std::nullopt : std::optional(elements.dump());
}

bool begins_with_date(std::string_view text) {
  return text.size() > 10 && is_digit(text[0]) && text[4] == '-' && text[10] == 'T';
}

/// Structured data that is malformed stays in the text.
bool parse_rfc5424(std::string_view rest, SyslogMessage& message) {
  if (!take(rest, "1 ") || !(rest.starts_with("- ") || begins_with_date(rest))) return false;
  for (std::string_view* part :
       {&message.time, &message.host, &message.app, &message.pid, &message.id}) {
    *part = take_until(rest, " ");
    if (*part == "-") *part = {};
    take(rest, " ");
  }
  std::string_view after = rest;
  std::optional<std::string> data = take_structured_data(after);
  if (data && (after.empty() || take(after, " "))) {
    message.data = std::move(*data);
    rest = after;
  }
  // A relay that converts from RFC 3164, as rsyslog does, keeps the space after the tag.
  if (!take(rest, kByteOrderMark)) take(rest, " ");
  message.text = rest;
  return true;
}

std::string_view take_time(std::string_view& rest) {
  static const RE2 classic(R"([A-Z][a-z][a-z] +\d\d? (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d+)?)");
  if (begins_with_date(rest)) return take_until(rest, " ");
  re2::StringPiece after(rest.data(), rest.size());
  if (!RE2::Consume(&after, classic)) return {};
  const std::string_view time = rest.substr(0, rest.size() - after.size());
  rest.remove_prefix(time.size());
  return time;
}

/// Such as `sshd[812]:`, which must be the whole of the first word.
bool take_tag(std::string_view& rest, SyslogMessage& message) {
  std::string_view after = rest;
  const std::string_view app = take_until(after, " [:");
  const bool has_pid = take(after, "[");
  const std::string_view pid = has_pid ? take_until(after, "] ") : "";
  if (app.empty() || (has_pid && !take(after, "]")) || !take(after, ":")) return false;
  if (!after.empty() && !take(after, " ") && !has_pid) return false;
  message.app = app;
  message.pid = pid;
  rest = after;
  return true;
}

/// A program that logs on its own machine gives no host.
void parse_rfc3164(std::string_view rest, SyslogMessage& message) {
  message.time = take_time(rest);
  if (!message.time.empty()) take(rest, " ");
  if (!take_tag(rest, message) && !message.time.empty()) {
    message.host = take_until(rest, " ");
    take(rest, " ");
    take_tag(rest, message);
  }
  message.text = rest;
}

}  // namespace

SyslogMessage parse_syslog(std::string_view message) {
  SyslogMessage parts{.priority = take_priority(message)};
  if (!parse_rfc5424(message, parts)) parse_rfc3164(message, parts);
  return parts;
}

}  // namespace whilst
