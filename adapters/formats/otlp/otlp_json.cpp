// OTLP's JSON is made into its protobuf, so that there is one reader of its meaning.

#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>
#include <protozero/pbf_writer.hpp>

#include "adapters/formats/otlp/otlp.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst::otlp {
namespace {

enum class Spelling : std::uint8_t { message, text, id, number, fixed, real };

struct Member {
  std::uint32_t number;
  Spelling spelling;
  /// The type of a message, or the names of an enumeration's values from 1 on.
  std::string_view detail{};
};

/// By the type and the member's name, which is in lower case with no `_`. Others are passed over.
const std::map<std::string, Member>& known_members() {
  using enum Spelling;
  static const std::map<std::string, Member> members = [] {
    std::map<std::string, Member> all = {
        {"Resource.resource", {1, message, "Attributes"}},
        {"Resource.scopespans", {2, message, "Scope"}},
        {"Resource.scopelogs", {2, message, "Scope"}},
        {"Resource.scopemetrics", {2, message, "Scope"}},
        {"Attributes.attributes", {1, message, "Pair"}},
        {"Scope.scope", {1, message, "Metric"}},
        {"Scope.spans", {2, message, "Span"}},
        {"Scope.logrecords", {2, message, "Log"}},
        {"Scope.metrics", {2, message, "Metric"}},
        {"Pair.key", {1, text}},
        {"Pair.value", {2, message, "Value"}},
        {"Value.stringvalue", {1, text}},
        {"Value.bytesvalue", {1, text}},
        {"Value.boolvalue", {2, number}},
        {"Value.intvalue", {3, number}},
        {"Value.doublevalue", {4, real}},
        {"Value.arrayvalue", {5, message, "Values"}},
        {"Value.kvlistvalue", {6, message, "Pairs"}},
        {"Values.values", {1, message, "Value"}},
        {"Pairs.values", {1, message, "Pair"}},
        {"Span.traceid", {1, id}},
        {"Span.spanid", {2, id}},
        {"Span.parentspanid", {4, id}},
        {"Span.name", {5, text}},
        {"Span.kind", {6, number, "INTERNAL SERVER CLIENT PRODUCER CONSUMER"}},
        {"Span.starttimeunixnano", {7, fixed}},
        {"Span.endtimeunixnano", {8, fixed}},
        {"Span.attributes", {9, message, "Pair"}},
        {"Span.events", {11, message, "Event"}},
        {"Span.status", {15, message, "Status"}},
        {"Event.timeunixnano", {1, fixed}},
        {"Event.name", {2, text}},
        {"Event.attributes", {3, message, "Pair"}},
        {"Status.message", {2, text}},
        {"Status.code", {3, number, "OK ERROR"}},
        {"Log.timeunixnano", {1, fixed}},
        {"Log.severitynumber",
         {2, number,
          "TRACE TRACE2 TRACE3 TRACE4 DEBUG DEBUG2 DEBUG3 DEBUG4 INFO INFO2 INFO3 INFO4 WARN WARN2 "
          "WARN3 WARN4 ERROR ERROR2 ERROR3 ERROR4 FATAL FATAL2 FATAL3 FATAL4"}},
        {"Log.severitytext", {3, text}},
        {"Log.body", {5, message, "Value"}},
        {"Log.attributes", {6, message, "Pair"}},
        {"Log.traceid", {9, id}},
        {"Log.spanid", {10, id}},
        {"Log.observedtimeunixnano", {11, fixed}},
        {"Log.eventname", {12, text}},
        {"Metric.name", {1, text}},
        {"Metric.gauge", {5, message, "Numbers"}},
        {"Metric.sum", {7, message, "Numbers"}},
        {"Metric.histogram", {9, message, "Histograms"}},
        {"Metric.exponentialhistogram", {10, message, "Exponentials"}},
        {"Metric.summary", {11, message, "Summaries"}},
        {"Numbers.datapoints", {1, message, "Number"}},
        {"Numbers.ismonotonic", {3, number}},
        {"Histograms.datapoints", {1, message, "Histogram"}},
        {"Exponentials.datapoints", {1, message, "Exponential"}},
        {"Summaries.datapoints", {1, message, "Summary"}},
        {"Number.asdouble", {4, real}},
        {"Number.asint", {6, fixed}},
        {"Histogram.bucketcounts", {6, fixed}},
        {"Histogram.explicitbounds", {7, real}},
        {"Summary.quantilevalues", {6, message, "Quantile"}},
        {"Quantile.quantile", {1, real}},
        {"Quantile.value", {2, real}}};
    for (const std::string list : {"Numbers", "Histograms", "Exponentials"})
      all[list + ".aggregationtemporality"] = {2, number, "DELTA CUMULATIVE"};
    for (const auto& [point, attributes, flags] :
         std::vector<std::tuple<std::string, std::uint32_t, std::uint32_t>>{
             {"Number", 7, 8}, {"Histogram", 9, 10}, {"Exponential", 1, 10}, {"Summary", 7, 8}}) {
      all[point + ".attributes"] = {attributes, message, "Pair"};
      all[point + ".flags"] = {flags, number};
      all[point + ".timeunixnano"] = {3, fixed};
      if (point == "Number") continue;
      all[point + ".count"] = {4, fixed};
      all[point + ".sum"] = {5, real};
    }
    return all;
  }();
  return members;
}

std::string plain_name(std::string_view quoted) {
  std::string name = lower_case(quoted);
  std::erase_if(name, [](char c) { return c == '"' || c == '_'; });
  return name;
}

std::optional<std::int64_t> whole_number_in(const std::string& text, std::string_view names) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (names.empty() || text.find('_') == std::string::npos) return parse_integer(text);
  const std::string all = fmt::format(" {} ", names);
  const std::size_t at = all.find(fmt::format(" {} ", text.substr(text.rfind('_') + 1)));
  return at == std::string::npos ? 0 : std::ranges::count(all.substr(0, at + 1), ' ');
}

/// False if it is not of its type.
bool add_scalar(const Member& member, const std::string& text, protozero::pbf_writer& out) {
  if (member.spelling == Spelling::text) {
    out.add_string(member.number, text);
  } else if (member.spelling == Spelling::id) {
    if (text.size() % 2 == 1 ||
        text.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)
      return false;
    out.add_bytes(member.number, boost::algorithm::unhex(text));
  } else if (member.spelling == Spelling::real) {
    const std::optional<double> value = parse_real(text);
    if (!value) return false;
    out.add_double(member.number, *value);
  } else {
    const std::optional<std::int64_t> value = whole_number_in(text, member.detail);
    if (!value) return false;
    member.spelling == Spelling::fixed ? out.add_sfixed64(member.number, *value)
                                       : out.add_int64(member.number, *value);
  }
  return true;
}

std::string message_of(std::string_view object, std::string_view type);

void add_json(const Member& member, std::string_view name, std::string_view json,
              protozero::pbf_writer& out) {
  if (json == "null") return;
  if (json.starts_with('[')) {
    for (JsonItems items(json); items.next();) add_json(member, name, items.value(), out);
  } else if (member.spelling == Spelling::message && json.starts_with('{')) {
    out.add_message(member.number, message_of(json, member.detail));
  } else if (member.spelling == Spelling::message || json.starts_with('{') ||
             !add_scalar(member, json_unquoted(json), out)) {
    throw RunError(fmt::format(
        "{} is {}, which OTLP does not allow{}", quote(json_unquoted(name)), quote(json),
        member.spelling == Spelling::id ? "; its ids are in hexadecimal" : ""));
  }
}

std::string message_of(std::string_view object, std::string_view type) {
  std::string message;
  protozero::pbf_writer out(message);
  for (JsonItems items(object); items.next();) {
    const auto known = known_members().find(fmt::format("{}.{}", type, plain_name(items.key())));
    if (known != known_members().end()) add_json(known->second, items.key(), items.value(), out);
  }
  return message;
}

}  // namespace

bool translate_json(std::string_view document, std::optional<Time> arrival, Translation& out) {
  constexpr std::array<std::string_view, 3> kRoots = {"resourcespans", "resourcelogs",
                                                      "resourcemetrics"};
  std::string canonical;
  if (const std::string_view why = canonicalize_json(document, canonical); !why.empty())
    throw RunError(fmt::format("it {}", why));
  bool has_signal = false;
  for (JsonItems items(canonical); items.next();) {
    const auto* const root = std::ranges::find(kRoots, plain_name(items.key()));
    if (root == kRoots.end()) continue;
    has_signal = true;
    std::string message;
    protozero::pbf_writer writer(message);
    add_json({1, Spelling::message, "Resource"}, items.key(), items.value(), writer);
    translate_protobuf(message, static_cast<Signal>(root - kRoots.begin()), arrival, out);
  }
  return has_signal || canonical == "{}";
}

}  // namespace whilst::otlp
